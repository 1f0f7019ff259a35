"""Listens, and bounds what clients can hold."""

import asyncio
import logging
import socket
import ssl
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING, Final

import anyio
from attrs import frozen

from ud_proto.api.routes.monitoring import Sample
from ud_proto.auth.remembered_passwords import RememberedPasswords
from ud_proto.ldap import responses
from ud_proto.mapping.results import Result
from ud_server.daemon import Daemon
from ud_server.errors import StartupError
from ud_server.ldap.outbox import Outbox
from ud_server.net import Address
from ud_server.runtime.buffers import BufferBudget
from ud_server.runtime.descriptors import ConnectionLimits
from ud_server.runtime.ended_input import with_ended_input

if TYPE_CHECKING:
    from ud_server.ldap.protocol import LdapProtocol

log = logging.getLogger(__name__)

_BACKLOG: Final = 1024
_ACCEPT_RETRY_S: Final = 0.1
# This share of the connections is kept for those that have yet to bind, as every new one has.
_UNBOUND_SHARE: Final = 16


@frozen
class Limits:
    # Past this a client is dropped to make room.
    connections: int = ConnectionLimits().ldap
    # LDAPS connections that have yet to finish theirs. Past this the oldest goes.
    handshakes: int = ConnectionLimits().ldap_handshakes
    # Unfinished requests and unread answers, together. Past this the longest held goes.
    buffered_bytes: int = 128 << 20
    # The same before a bind. It is apart, so that strangers cannot push anyone else out.
    anonymous_buffered_bytes: int = 16 << 20
    # For a TLS handshake, and for each further piece of a message that has begun.
    stall_s: float = 30.0
    # For a client to read on in an answer. A sync job may work on each entry as it comes.
    unread_s: float = 600.0
    # For operations in flight when the server is told to stop.
    grace_s: float = 5.0


@cache
def _protocol() -> type["LdapProtocol"]:
    """Imported for the first client, or else just after the start, which it would lengthen."""
    from ud_server.ldap.protocol import LdapProtocol

    return LdapProtocol


def _abort(client: "LdapProtocol") -> None:
    client.abort()


class LdapServer:
    def __init__(self, daemon: Daemon, tls: ssl.SSLContext | None, limits: Limits) -> None:
        self.runner = daemon.runner
        self.accounts = daemon.api.accounts
        self.tls = tls
        self.limits = limits
        self.loop = asyncio.get_running_loop()
        self.outbox = Outbox(self.loop)
        self.buffers = BufferBudget(limits.buffered_bytes, _abort)
        self.anonymous_buffers = BufferBudget(limits.anonymous_buffered_bytes, _abort)
        self.results: defaultdict[tuple[int, int], int] = defaultdict(int)
        self._clients: set[LdapProtocol] = set()
        self._opening: dict[asyncio.Task[None], None] = {}  # oldest first

    async def accept_plain(self, listener: socket.socket) -> None:
        server = await self.loop.create_server(
            lambda: _protocol()(self, tls_first=False), sock=listener, backlog=_BACKLOG
        )
        try:
            await anyio.sleep_forever()
        finally:
            server.close()

    async def accept_tls(self, listener: socket.socket) -> None:
        """Not ``create_server``, which would hide the handshakes from every limit."""
        while True:
            try:
                accepted, _ = await self.loop.sock_accept(listener)
            except OSError as error:
                log.warning("cannot accept an LDAP connection: %s", error)
                await anyio.sleep(_ACCEPT_RETRY_S)
                continue
            if len(self._opening) >= self.limits.handshakes:
                oldest = next(iter(self._opening))
                self._opening.pop(oldest)
                oldest.cancel()
            opening = self.loop.create_task(self._shake_hands(accepted))
            self._opening[opening] = None
            opening.add_done_callback(lambda done: self._opening.pop(done, None))

    async def _shake_hands(self, accepted: socket.socket) -> None:
        with suppress(OSError):
            await self.loop.connect_accepted_socket(
                lambda: _protocol()(self, tls_first=True),
                accepted,
                ssl=self.tls,
                ssl_handshake_timeout=self.limits.stall_s,
            )

    def admit(self, client: "LdapProtocol") -> None:
        if len(self._clients) >= self.limits.connections:
            self._least_deserving().abort()
        self._clients.add(client)

    def _least_deserving(self) -> "LdapProtocol":
        """The longest idle of the network that holds the most, and unbound before bound."""
        unbound = [client for client in self._clients if not client.is_bound]
        many = len(unbound) > self.limits.connections // _UNBOUND_SHARE
        candidates = unbound if many else self._clients
        held = Counter(client.network for client in candidates)
        return min(candidates, key=lambda c: (-held[c.network], not c.is_bound, c.active_s))

    def samples(self) -> Iterator[Sample]:
        yield Sample("ud_ldap_connections", "Open LDAP connections.", len(self._clients))
        for (tag, code), count in sorted(self.results.items()):
            labels = {"operation": responses.OPERATION_NAMES[tag], "code": str(code)}
            yield Sample("ud_ldap_responses_total", "Results of LDAP operations.", count, labels)

    def forget(self, client: "LdapProtocol") -> None:
        self._clients.discard(client)

    async def watch(self) -> None:
        while True:
            await anyio.sleep(min(1.0, self.limits.stall_s / 2))
            _protocol()
            now_s = monotonic()
            self.accounts.node.store.derived(RememberedPasswords).forget_old(int(now_s * 1e6))
            for client in [client for client in self._clients if client.deadline_s < now_s]:
                client.abort()
            unread = {d: c for c in self._clients if (d := c.unwatched_descriptor) is not None}
            for descriptor in with_ended_input(unread):
                unread[descriptor].abort()

    async def drain(self) -> None:
        for opening in self._opening:
            opening.cancel()
        with anyio.move_on_after(self.limits.grace_s, shield=True):
            while self._clients:
                for client in [client for client in self._clients if not client.is_busy]:
                    client.hang_up(Result.UNAVAILABLE, "the server is stopping")
                await anyio.sleep(0.01)
        for client in list(self._clients):
            client.abort()


@asynccontextmanager
async def serving_ldap(
    daemon: Daemon,
    plain: Address | None,
    secure: Address | None,
    tls: ssl.SSLContext | None,
    limits: Limits | None = None,
) -> AsyncIterator[list[str]]:
    """Serve for the length of the block, which is given the URL of each listener."""
    server, listeners, urls = LdapServer(daemon, tls, limits or Limits()), [], []
    daemon.api.monitor.sources.append(server.samples)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(server.drain)
        for scheme, address in (("ldap", plain), ("ldaps", secure)):
            if address is not None:
                listener = stack.enter_context(_listen(address))
                accept = server.accept_tls if scheme == "ldaps" else server.accept_plain
                listeners.append((accept, listener))
                urls.append(f"{scheme}://{Address(*listener.getsockname()[:2])}")
        tasks = await stack.enter_async_context(anyio.create_task_group())
        stack.callback(tasks.cancel_scope.cancel)
        tasks.start_soon(server.watch)
        for accept, listener in listeners:
            tasks.start_soon(accept, listener)
        yield urls


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server(
            address, family=family, backlog=_BACKLOG, dualstack_ipv6=address.host == "::"
        )
    except OSError as error:
        raise StartupError(f"cannot listen on {address}: {error.strerror or error}") from error
    # Each connection inherits both. A bound one may idle for good, so the kernel has to notice a
    # dead host.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    return listener
