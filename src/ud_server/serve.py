"""Puts a daemon's listeners and background work together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from ud_proto.access.uniqueness import index_claims_in_use
from ud_server import housekeeping
from ud_server.backup.route import add_backup_route
from ud_server.console import add_console
from ud_server.daemon import Daemon
from ud_server.fabric.serving import fabric_service
from ud_server.http import Guard, HttpServer, Router
from ud_server.net import listen, local_address, tls_context
from ud_server.records.mount import serving_records
from ud_server.settings import Settings
from ud_server.storage.folder import DiskFolder
from ud_server.storage_routes import add_storage_routes
from ud_server.url_note import noted_url


@asynccontextmanager
async def serving(daemon: Daemon, settings: Settings) -> AsyncIterator[str]:
    """Serve for the length of the block, which is given the URL, and then stop cleanly."""
    tls = None
    if settings.tls_cert and settings.tls_key:
        tls = tls_context(settings.tls_cert, settings.tls_key)
    router = Router(daemon.handle_http)
    guard = Guard(tls is not None, settings.no_auth, tuple(settings.trusted_proxy))
    # The stack unwinds in reverse, so HTTP stops first and storage last.
    async with AsyncExitStack() as stack:
        listener = await stack.enter_async_context(await listen(settings.listen))
        await stack.enter_async_context(daemon.running())
        background = await stack.enter_async_context(anyio.create_task_group())
        stack.callback(background.cancel_scope.cancel)
        background.start_soon(housekeeping.collect_garbage, daemon)
        background.start_soon(housekeeping.record_running_time, daemon.node)
        background.start_soon(daemon.runner.run, index_claims_in_use(daemon.node.store))
        add_storage_routes(daemon)
        await stack.enter_async_context(fabric_service(daemon, settings.gip_bind))
        add_backup_route(daemon, router)
        add_console(router)
        await stack.enter_async_context(serving_records(daemon, settings, router))
        if settings.ldap_listen or settings.ldaps_listen:
            from ud_server.ldap import serving_ldap

            ldap = serving_ldap(daemon, settings.ldap_listen, settings.ldaps_listen, tls)
            daemon.ldap_urls = await stack.enter_async_context(ldap)

        http = await stack.enter_async_context(anyio.create_task_group())
        http.start_soon(HttpServer(router, guard, tls).serve, listener, daemon.stopping)
        stack.callback(daemon.stop)
        url = f"{'https' if tls else 'http'}://{local_address(listener)}"
        if isinstance(daemon.folder, DiskFolder):
            stack.enter_context(noted_url(daemon.folder, url, settings.tls_cert))
        yield url
