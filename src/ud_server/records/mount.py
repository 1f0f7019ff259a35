"""Joins the records API to a daemon. A node that never uses it never loads it."""

import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from ud_proto.access.principals import index_handles
from ud_proto.api.dispatch import error_response
from ud_proto.api.http import Request, Response
from ud_proto.api.records import PREFIXES
from ud_proto.errors import RecordsError
from ud_server.daemon import Daemon
from ud_server.errors import StartupError
from ud_server.http import Body, Router, StreamedResponse
from ud_server.records.settings import FOLDER_NAME, RecordsSettings
from ud_server.settings import Settings
from ud_server.storage.folder import DiskFolder

if TYPE_CHECKING:
    from ud_server.records.gateway import Gateway
    from ud_server.records.store.sql_store import SqlRecordsStore

log = logging.getLogger(__name__)

_TARGETS = rf"({'|'.join(PREFIXES)})([/?]|$)"


@asynccontextmanager
async def serving_records(
    daemon: Daemon, settings: Settings, router: Router
) -> AsyncIterator[None]:
    mount = _Mount(daemon, settings)
    try:
        if settings.records_db or settings.records_files:
            await mount.open()  # a wrong URL should stop the start
        daemon.api.router.defer(mount.gateway)
        router.mount(_TARGETS, mount.handle)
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
        self._is_open = False
        self._opening = anyio.Lock()

    async def handle(self, request: Request, body: Body) -> Response | StreamedResponse:
        if not self._is_open:
            try:
                await self.open()
            except (StartupError, OSError) as error:
                log.error("cannot serve records: %s", error)
                why = error.strerror if isinstance(error, OSError) else error
                return error_response(RecordsError(503, f"Records are unavailable: {why}"))
        return await self.gateway()(request, body)

    async def open(self) -> None:
        async with self._opening:
            if not self._is_open:
                await self._daemon.runner.run(index_handles(self._daemon.node.store))
                store = await to_thread.run_sync(self._open_store)
                self.gateway().store = store
                self._is_open = True

    def gateway(self) -> "Gateway":
        """The first call adds the routes to the daemon's table. It opens no store."""
        if self._gateway is None:
            from ud_proto.api.records.serving import RecordsApi, RecordsOptions
            from ud_server.records.directory import DirectoryOrganisations
            from ud_server.records.gateway import Gateway

            given, api = self._settings, self._daemon.api
            scheme = "https" if given.tls_cert else "http"
            options = RecordsOptions(given.records_anonymous_rate, given.records_rate, scheme)
            self._gateway = Gateway(self._daemon.answer)
            RecordsApi(self._gateway, DirectoryOrganisations(api.accounts), options).add_to(
                api.router
            )
        return self._gateway

    def _open_store(self) -> "SqlRecordsStore":
        from ud_server.records.store.sql_store import SqlRecordsStore

        import_module("ud_proto.api.records.serving")  # here, so that the event loop need not
        given = self._settings
        store = SqlRecordsStore(
            RecordsSettings(self._data_dir() / FOLDER_NAME, given.records_db, given.records_files)
        )
        self.resources.callback(store.close)
        return store

    def _data_dir(self) -> Path:
        if isinstance(self._daemon.folder, DiskFolder):
            return self._daemon.folder.path
        return Path(self.resources.enter_context(TemporaryDirectory(prefix="ud-records-")))
