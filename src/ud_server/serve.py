"""Puts a daemon's listeners and background work together."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial

import anyio

from ud_server import housekeeping
from ud_server.backup.route import add_backup_route
from ud_server.console import add_console
from ud_server.daemon import Daemon
from ud_server.errors import StartupError
from ud_server.fabric.serving import fabric_service
from ud_server.http import Guard, HttpServer, Router
from ud_server.http.limits import Limits
from ud_server.net import Address, listen, local_address
from ud_server.records.mount import serving_records
from ud_server.runtime.certificate import ServedCertificate
from ud_server.runtime.descriptors import connection_limits
from ud_server.settings import Settings
from ud_server.storage.folder import DiskFolder
from ud_server.storage_routes import add_storage_routes
from ud_server.url_note import note_certificate, noted_url

logger = logging.getLogger(__name__)


@asynccontextmanager
async def serving(
    daemon: Daemon,
    settings: Settings,
    on_reload: list[Callable[[], None]] | None = None,
    *,
    fabric: Callable[
        [Daemon, Address | None], AbstractAsyncContextManager[object]
    ] = fabric_service,
) -> AsyncIterator[str]:
    """Serve for the length of the block, which is given the URL, and then stop cleanly.

    It adds to ``on_reload`` what to call when the files that ``settings`` names have changed.
    """
    if settings.event_log:
        from ud_server.storage.event_log import check_event_log, writing_event_log

        check_event_log(settings.event_log)
    tls = pem = None
    if settings.tls_cert and settings.tls_key:
        certificate = ServedCertificate(settings.tls_cert, settings.tls_key)
        tls, pem = certificate.context, certificate.pem
        daemon.api.monitor.sources.append(certificate.samples)
        if on_reload is not None:
            on_reload.append(partial(_reload_certificate, daemon, certificate))
    connections = connection_limits(settings.serves_ldap)
    daemon.runner.long_polls.fit(connections.http)
    router = Router(daemon.handle_http)
    guard = Guard(tls is not None, settings.no_auth, tuple(settings.trusted_proxy))
    # The stack unwinds in reverse, so HTTP stops first and storage last.
    async with AsyncExitStack() as stack:
        listener = await stack.enter_async_context(await listen(settings.listen))
        await stack.enter_async_context(daemon.running())
        if settings.event_log:
            event_log = writing_event_log(daemon.node, daemon.history, settings.event_log)
            await stack.enter_async_context(event_log)
        await stack.enter_async_context(housekeeping.keeping_house(daemon))
        add_storage_routes(daemon)
        await stack.enter_async_context(fabric(daemon, settings.gip_bind))
        add_backup_route(daemon, router)
        add_console(router)
        await stack.enter_async_context(serving_records(daemon, settings, router))
        if settings.serves_ldap:
            from ud_server.ldap.server import Limits as LdapLimits
            from ud_server.ldap.server import serving_ldap

            limits = LdapLimits(connections.ldap, connections.ldap_handshakes)
            ldap = serving_ldap(daemon, settings.ldap_listen, settings.ldaps_listen, tls, limits)
            daemon.ldap_urls = await stack.enter_async_context(ldap)

        http = await stack.enter_async_context(anyio.create_task_group())
        server = HttpServer(router, guard, tls, Limits(connections.http))
        http.start_soon(server.serve, listener, daemon.stopping)
        stack.callback(daemon.stop)
        url = f"{'https' if tls else 'http'}://{local_address(listener)}"
        if isinstance(daemon.folder, DiskFolder):
            stack.enter_context(noted_url(daemon.folder, url, pem))
        yield url


def _reload_certificate(daemon: Daemon, certificate: ServedCertificate) -> None:
    try:
        certificate.reload()
    except (StartupError, OSError) as error:
        logger.error("%s. The certificate that was being served stays in use.", error)
        return
    if isinstance(daemon.folder, DiskFolder):
        try:
            note_certificate(daemon.folder, certificate.pem)
        except OSError as error:
            logger.warning("cannot note the new certificate, so `ud` needs --url: %s", error)
    logger.warning("reloaded the certificate")
