"""Replicating servers that keep nothing, for users' tests to stop, cut apart and heal."""

import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import Final, TypeVar

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal

from ud_proto.api.converters import decode_response, encode
from ud_proto.api.http import Request
from ud_proto.api.payloads.fabric import InviteReply, InviteRequest, SyncReply
from ud_proto.gip.tickets import parse_ticket
from ud_proto.syntax import Endpoint, parse_endpoint
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.fabric import udp
from ud_server.fabric.host import FabricHost
from ud_server.fabric.join_note import JoinNote
from ud_server.fabric.joining import begin_join, finish_join
from ud_server.fabric.serving import fabric_service
from ud_server.net import Address
from ud_server.serve import serving
from ud_server.settings import Settings
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder

T = TypeVar("T")

_LOOPBACK: Final = "127.0.0.1"
_SYNC_LIMIT_S: Final = 60


class _CuttableSocket(udp.UdpSocket):
    def __init__(self, bind: Endpoint, unreachable_ports: set[int]) -> None:
        super().__init__(bind)
        self._unreachable_ports = unreachable_ports

    def send(self, datagram: bytes, address: udp.Address) -> OSError | None:
        return None if address[1] in self._unreachable_ports else super().send(datagram, address)


class EphemeralNode:
    """One of a fleet. Pass ``url`` and ``token`` to ``ud_client.Client``."""

    def __init__(self, name: str, token: str, portal: BlockingPortal) -> None:
        self.name, self.token, self.url = name, token, ""
        self._portal = portal
        self._folder = MemoryFolder()
        self._http_port = self._gip_port = 0
        self._unreachable_ports: set[int] = set()
        self._served: AbstractContextManager[None] | None = None
        self._daemon: Daemon
        self._host: FabricHost

    def __repr__(self) -> str:
        return f"<EphemeralNode {self.name} at {self.url}>"

    @property
    def is_running(self) -> bool:
        return self._served is not None

    def start(self) -> None:
        """Start again after ``stop``, with the same data and the same URL."""
        if self._served is None:
            served = self._portal.wrap_async_context_manager(self._serving())
            served.__enter__()
            self._served = served

    def stop(self) -> None:
        """Stop cleanly. Connections to ``url`` are then refused."""
        if (served := self._served) is not None:
            self._served = None
            served.__exit__(None, None, None)

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        self._daemon = Daemon(self._folder, boot(self._folder), self.token)
        listen, gip_bind = Address(_LOOPBACK, self._http_port), Address(_LOOPBACK, self._gip_port)
        settings = Settings(listen=listen, gip_bind=gip_bind)
        async with serving(self._daemon, settings, fabric=self._fabric) as self.url:
            self._http_port = int(self.url.rpartition(":")[2])
            yield

    @asynccontextmanager
    async def _fabric(self, daemon: Daemon, gip_bind: Address | None) -> AsyncIterator[None]:
        bind = partial(_CuttableSocket, unreachable_ports=self._unreachable_ports)
        async with fabric_service(daemon, gip_bind, bind) as host:
            assert host is not None
            self._host, self._gip_port = host, parse_endpoint(host.bind).port
            yield

    async def _post(self, target: str, payload: object, reply: type[T]) -> T:
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        body = b"" if payload is None else encode(payload)
        response = await self._daemon.answer(Request("POST", target, headers, body))
        if response.status >= 300:
            raise RuntimeError(f"{self.name} refused {target}: {response.body.decode()}")
        return decode_response(response.body, reply)

    def _cut_from(self, others: list["EphemeralNode"]) -> None:
        """The links are closed too, or each end would take its time to notice."""
        self._unreachable_ports.update(other._gip_port for other in others)
        if self.is_running:
            fabric = self._host.member.fabric
            for other in others:
                peer = fabric.peers.get(other._daemon.node.machine_id)
                for link in filter(None, [peer.link, *peer.dials] if peer else []):
                    fabric.close(link, "cut apart")
            self._host.wake()

    def _reconnect(self) -> None:
        if self.is_running:
            fabric = self._host.member.fabric
            for guid, peer in fabric.peers.items():
                for link in [*peer.dials]:  # which would back off before trying again
                    fabric.close(link, "healed")
                fabric.redial(guid)
            self._host.wake()


class EphemeralFleet:
    """``token`` is the admin token of every one of ``nodes``."""

    def __init__(self, nodes: list[EphemeralNode], token: str, portal: BlockingPortal) -> None:
        self.nodes, self.token = nodes, token
        self._portal = portal

    @property
    def urls(self) -> list[str]:
        return [node.url for node in self.nodes]

    def cut(self, *side: EphemeralNode) -> None:
        """Keep these nodes from replicating with the rest. Clients still reach them all."""
        if not side or any(node not in self.nodes for node in side):
            raise ValueError("cut takes one or more of this fleet's nodes")
        rest = [node for node in self.nodes if node not in side]

        def cut_both_ways() -> None:
            for node in self.nodes:
                node._cut_from(rest if node in side else [*side])

        self._portal.call(cut_both_ways)

    def heal(self) -> None:
        """End every cut, and ``sync``."""

        def reconnect() -> None:
            for node in self.nodes:
                node._unreachable_ports.clear()
                node._reconnect()

        self._portal.call(reconnect)
        self.sync()

    def sync(self) -> None:
        """Wait until each running node has the writes of all that it can reach.

        Raises ``TimeoutError`` if that takes a minute.
        """
        self._portal.call(self._sync)

    async def _sync(self) -> None:
        running = [node for node in self.nodes if node.is_running]
        with anyio.fail_after(_SYNC_LIMIT_S):
            for node in running:
                reachable = {
                    other._daemon.node.machine_id
                    for other in running
                    if other is not node and other._gip_port not in node._unreachable_ports
                }
                while True:
                    reply = await node._post("/api/sync?dial=false", None, SyncReply)
                    if reachable <= {p.guid for p in reply.peers if p.outcome == "synced"}:
                        break
                    fabric = node._host.member.fabric
                    for guid in reachable.intersection(fabric.peers):
                        if fabric.peers[guid].state == "backoff":
                            fabric.redial(guid)
                    node._host.wake()
                    await anyio.sleep(0.02)


@contextmanager
def ephemeral_fleet(size: int = 3, *, bare: bool = False) -> Iterator[EphemeralFleet]:
    """Serve a new domain from ``size`` nodes in memory, on free loopback ports, in one thread.

    They replicate over GIP, as ``udd`` does. ``bare`` leaves out the ``Std`` namespace.
    """
    if type(size) is not int or size < 1:
        raise ValueError(f"a fleet has one node or more, not {size!r}")
    token = secrets.token_hex(32)
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal(backend_options={"use_uvloop": True}))
        nodes = [EphemeralNode(f"node{n + 1}", token, portal) for n in range(size)]
        first = nodes[0]
        new_domain(first._folder, name=first.name, bare=bare)
        for node in nodes:
            if node is not first:
                request = InviteRequest(node.name)
                invited = portal.call(first._post, "/api/machines/invite", request, InviteReply)
                note = JoinNote(parse_ticket(invited.ticket), [])
                begin_join(node._folder, note)
                portal.call(finish_join, node._folder, note)
            node.start()
            stack.callback(node.stop)
        fleet = EphemeralFleet(nodes, token, portal)
        fleet.sync()
        yield fleet
