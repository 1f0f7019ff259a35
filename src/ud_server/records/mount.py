"""Joins the records API to a daemon. A node that never uses it never loads it."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from ud_proto.access.principals import index_handles
from ud_proto.api.http import Request, Response
from ud_server.daemon import Daemon
from ud_server.http import Body, Router, StreamedResponse
from ud_server.records.settings import FOLDER_NAME, RecordsSettings
from ud_server.settings import Settings
from ud_server.storage.folder import DiskFolder

if TYPE_CHECKING:
    from ud_server.records.gateway import Gateway

PATHS = r"/api/(records|schemas|collections|accounts|blobs|admin/denylist)([/?]|$)"


@asynccontextmanager
async def serving_records(
    daemon: Daemon, settings: Settings, router: Router
) -> AsyncIterator[None]:
    mount = _Mount(daemon, settings)
    try:
        if settings.records_db or settings.records_files:
            await mount.open()  # a wrong URL should stop the start
        router.mount(PATHS, mount.handle)
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(mount.resources.close)


class _Mount:
    def __init__(self, daemon: Daemon, settings: Settings) -> None:
        self.resources = ExitStack()
        self._daemon = daemon
        self._settings = settings
        self._gateway: Gateway | None = None
        self._opening = anyio.Lock()

    async def handle(self, request: Request, body: Body) -> Response | StreamedResponse:
        return await (self._gateway or await self.open())(request, body)

    async def open(self) -> "Gateway":
        async with self._opening:
            if self._gateway is None:
                await self._daemon.run_steps(index_handles(self._daemon.node.store))
                self._gateway = await to_thread.run_sync(self._load)
        return self._gateway

    def _load(self) -> "Gateway":
        from ud_server.records.directory import DirectoryCallers, DirectoryOrganisations
        from ud_server.records.gateway import Gateway
        from ud_server.records.store.store import Store

        given, accounts = self._settings, self._daemon.api.accounts
        settings = RecordsSettings(
            self._data_dir() / FOLDER_NAME,
            given.records_db,
            given.records_files,
            given.records_anonymous_rate,
            given.records_rate,
        )
        store = Store(settings)
        self.resources.callback(store.close)
        scheme = "https" if given.tls_cert else "http"
        return Gateway(
            settings, store, DirectoryCallers(accounts), DirectoryOrganisations(accounts), scheme
        )

    def _data_dir(self) -> Path:
        if isinstance(self._daemon.folder, DiskFolder):
            return self._daemon.folder.path
        return Path(self.resources.enter_context(TemporaryDirectory(prefix="ud-records-")))
