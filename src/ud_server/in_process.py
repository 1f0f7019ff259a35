"""A durable node inside another program's event loop, which replicates with ``udd``."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from ud_proto.api.http import Request, Response
from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.embedding import signing_in
from ud_proto.embedding.arguments import Target, expect
from ud_proto.embedding.signing_in import SignedIn
from ud_proto.gip.tickets import parse_ticket
from ud_proto.syntax import parse_endpoint
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.fabric.join_note import JOIN_FILE, JoinNote, read_join_note
from ud_server.fabric.joining import Rejoined, begin_join, finish_join, rejoin
from ud_server.fabric.serving import fabric_service
from ud_server.housekeeping import keeping_house
from ud_server.runtime.clock import now
from ud_server.storage.app_storage import AppFolder, Storage
from ud_server.storage.boot import boot
from ud_server.storage.generations import generation_files
from ud_server.storage.task_writes import TaskWrites

_storage_in_use: set[int] = set()  # by identity, since a storage need not be hashable


class EmbeddedNode:
    """Give ``node`` to the functions of ``ud_proto``, from the event loop's thread only."""

    def __init__(self, daemon: Daemon) -> None:
        self.node: Node = daemon.node
        self._daemon = daemon
        self._writes = TaskWrites(daemon.log)
        self._thread = threading.get_ident()
        self._has_stopped = False
        self.node.check_thread = self._check_use

    def _check_use(self) -> None:
        """A node has no locks, and many frameworks run a plain ``def`` handler in a thread.

        A stopped one hears of no revocation, so it would go on letting a disabled person in.
        """
        if self._has_stopped:
            self.node.check_storage()
        if threading.get_ident() != self._thread:
            raise RuntimeError("use an embedded node from its event loop, as in an `async def`")

    def now(self) -> Now:
        return now()

    async def durable(self) -> None:
        """Wait until every write so far is stored. Raises ``StorageFailed``, having undone them."""
        self.node.check_no_transaction("wait")
        await self._writes.durable()

    async def answer(self, request: Request) -> Response:
        """The JSON API's response, once what it acknowledges is stored."""
        self._check_use()
        with self._writes.left_out():
            return await self._daemon.answer(request)

    async def authenticate(
        self,
        login: str,
        password: str,
        *,
        code: str | None = None,
        new_password: str | None = None,
        address: str = "",
    ) -> SignedIn:
        """``ud_proto.authenticate``, with the hashing in a thread."""
        logged = self.node.log_position
        steps = signing_in.authenticating(
            self.node, login, password, code, new_password, address, now
        )
        with self._writes.left_out():
            signed_in = await self._daemon.runner.run(steps)
        if self.node.log_position != logged and (code or new_password):
            await self._daemon.log.durable()
        return signed_in

    async def set_password(
        self,
        entry: Target,
        password: str,
        *,
        current: str | None = None,
        must_change: bool = False,
        as_user: Target | None = None,
        address: str = "",
    ) -> None:
        """``ud_proto.set_password``, with the hashing in a thread. It returns once stored."""
        change = signing_in.password_change(password, current, must_change)
        steps = signing_in.setting_password(self.node, entry, change, as_user, address, now)
        await self._daemon.runner.run(steps)
        await self.durable()


@asynccontextmanager
async def embedded_node(
    storage: Storage,
    *,
    ticket: str | None = None,
    create: bool = False,
    address: str | None = None,
    admin_token: str | None = None,
    history: str | os.PathLike[str] | None = None,
) -> AsyncIterator[EmbeddedNode]:
    """Run the node that ``storage`` holds, in step with its peers, for the length of the block.

    Empty storage is filled by joining with ``ticket``, or with ``create`` by a new domain.
    ``address`` is then the UDP ``host:port`` at which peers dial this node; without one, only it
    dials. ``history`` is a file for the domain's history, which is otherwise held in memory.
    It needs asyncio. Raises ``StartupError``.
    """
    folder = AppFolder(storage, None if history is None else Path(history))
    addresses = _addresses(address)
    note = _join_note(ticket, addresses)
    token = "" if admin_token is None else expect("admin_token", admin_token, str)
    with _using(storage):
        await _fill(folder, note, expect("create", create, bool), addresses)
        daemon = Daemon(folder, boot(folder), token)
        if note and note.ticket.domain != daemon.node.domain_id:
            raise StartupError(f"the ticket is for another domain than the one in {folder}")
        failure = embedded = None
        try:
            async with daemon.running(), keeping_house(daemon), fabric_service(daemon, None):
                await daemon.runner.await_writable()  # until peers say that it is not rolled back
                try:
                    yield (embedded := EmbeddedNode(daemon))
                except asyncio.CancelledError:
                    raise
                except BaseException as error:
                    failure = error  # which the task groups would wrap in theirs
                daemon.stop()
        finally:
            daemon.log.end("the node has stopped: its `embedded_node` block has been left")
            if embedded:
                embedded._has_stopped = True
    if failure:
        raise failure


async def rejoin_embedded_node(
    storage: Storage,
    *,
    source: str | None = None,
    ticket: str | None = None,
    address: str | None = None,
    history: str | os.PathLike[str] | None = None,
) -> Rejoined:
    """Replace the directory in ``storage`` with a peer's, as ``udd rejoin`` does for a folder.

    No node may be running from it. Writes that only it held are first saved in it. ``source`` names
    the machine to copy. One that was retired needs a new ``ticket`` instead, and with it any
    ``address``. ``history`` is as for ``embedded_node``. Raises ``StartupError``.
    """
    folder = AppFolder(storage, None if history is None else Path(history))
    note = _join_note(ticket, _addresses(address))
    if source is not None and expect("source", source, str) and note:
        raise ValueError("source does not go with a ticket, whose issuer is the one copied")
    if address is not None and note is None:
        raise ValueError("address goes with a ticket")
    names = folder.sizes()
    if JOIN_FILE in names or not generation_files(names):
        raise StartupError(f"{folder} has never finished joining: give embedded_node a ticket")
    with _using(storage):
        return await rejoin(folder, note, source, lambda objects, fraction: None)


@contextmanager
def _using(storage: Storage) -> Iterator[None]:
    """A rejoin beneath a running node would delete the log that the node goes on appending to."""
    if id(storage) in _storage_in_use:
        raise StartupError("a node is already running from this storage: leave its block first")
    _storage_in_use.add(id(storage))
    try:
        yield
    finally:
        _storage_in_use.remove(id(storage))


def _addresses(address: str | None) -> list[str]:
    return [] if address is None else [str(parse_endpoint(expect("address", address, str)))]


def _join_note(ticket: str | None, addresses: list[str]) -> JoinNote | None:
    return JoinNote(parse_ticket(expect("ticket", ticket, str)), addresses) if ticket else None


async def _fill(
    folder: AppFolder, note: JoinNote | None, create: bool, addresses: list[str]
) -> None:
    names = folder.sizes()
    files = generation_files(names)
    if JOIN_FILE in names or (note and not files):
        note = note or read_join_note(folder)
        if all(file.kind != "snap" for file in files):  # which beginning writes last
            begin_join(folder, note)
        await finish_join(folder, note)
    elif not files and create:
        new_domain(folder, addresses=addresses)
    elif not files:
        raise StartupError(f"{folder} is empty: give a ticket from `ud invite`, or create=True")
