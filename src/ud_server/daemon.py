"""A running node with its storage: what every listener is built on."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from ud_proto.api.dispatch import MAX_ANONYMOUS_BODY_BYTES, Api, bearer_token
from ud_proto.api.http import Request, Response
from ud_proto.api.routes.table import add_routes
from ud_proto.errors import StorageFailed, Unauthorized
from ud_server.http import Body
from ud_server.http.limits import MAX_BODY_BYTES
from ud_server.runtime.clock import now
from ud_server.runtime.runner import Runner
from ud_server.storage.boot import Booted
from ud_server.storage.compactor import Compactor
from ud_server.storage.folder import Folder
from ud_server.storage.history_keeper import HistoryKeeper
from ud_server.storage.log import Log

logger = logging.getLogger(__name__)

# A sign-in does not wait for the disk, so a crash forgets about this much of them.
_SIGN_INS_INTERVAL_S = 1.0


class Daemon:
    """Everything here belongs to one event loop. ``node.store`` is replaced if storage fails."""

    def __init__(self, folder: Folder, booted: Booted, admin_token: str | None) -> None:
        self.folder = folder
        self.node = booted.node
        self.machine_keys = booted.keys
        self.boot_report = booted.report
        self.api = Api(self.node, admin_token=admin_token, await_durable=True)
        self.api.accounts.throttle.on_report = logger.warning
        self.log = Log(self.node, folder, booted.extent)
        self.runner = Runner(self.log)
        self.history = self.api.monitor.history = HistoryKeeper(self.log, folder)
        add_routes(self.api.router, self.history)
        self.api.accounts.sign_in_observers.append(lambda one: self.history.sign_ins.note(*one))
        self.compactor = Compactor(self.log, folder, self.history.catch_up)
        self.stopping = anyio.Event()
        self.ldap_urls: list[str] = []  # of the listeners, once they are bound

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep storage going around the block, and leave everything durable after it."""
        finished = anyio.Event()
        async with anyio.create_task_group() as writing:
            writing.start_soon(self.log.run)
            writing.start_soon(self.history.run)
            writing.start_soon(self._write_sign_ins)
            async with anyio.create_task_group() as compacting:
                compacting.start_soon(self.compactor.run, finished)
                yield
                self.api.accounts.lockout.write_locks(now())
                self.history.sign_ins.write(now(), stopping=True)
                finished.set()
                self.compactor.request_rebuild()
            await self.history.finish()
            self.node.record_running_time(now())
            with suppress(StorageFailed):
                await self.log.durable()
            writing.cancel_scope.cancel()

    async def _write_sign_ins(self) -> None:
        while True:
            await anyio.sleep(_SIGN_INS_INTERVAL_S)
            self.api.accounts.lockout.write_locks(now())
            self.history.sign_ins.write(now())

    def stop(self) -> None:
        self.stopping.set()
        self.runner.stop()

    async def handle_http(self, request: Request, body: Body) -> Response:
        if body.length != 0:
            request.body = await body.read(self._body_limit(request, body))
        return await self.runner.handle(self.api, request)

    def _body_limit(self, request: Request, body: Body) -> int:
        if body.length is not None and body.length <= MAX_ANONYMOUS_BODY_BYTES:
            return MAX_ANONYMOUS_BODY_BYTES
        try:
            self.api.accounts.authenticate(bearer_token(request) or "", now())
        except Unauthorized:
            if body.length is not None:
                raise
            return MAX_ANONYMOUS_BODY_BYTES
        return MAX_BODY_BYTES

    async def answer(self, request: Request) -> Response:
        """The directory API's response, once what it acknowledges is durable."""
        return await self.runner.handle(self.api, request)
