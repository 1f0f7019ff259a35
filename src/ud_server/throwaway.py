"""A server that keeps nothing, for users' own tests."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from anyio.from_thread import start_blocking_portal
from attrs import frozen

from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.net import Address
from ud_server.serve import serving
from ud_server.settings import Settings
from ud_server.storage.boot import boot
from ud_server.storage.credentials import read_admin_token
from ud_server.storage.memory import MemoryFolder


@frozen
class EphemeralServer:
    """Pass ``url`` and ``token`` to ``ud_client.Client``."""

    url: str
    token: str
    ldap_url: str | None = None


@contextmanager
def ephemeral(*, bare: bool = False, ldap: bool = False) -> Iterator[EphemeralServer]:
    """Serve a new domain from memory, on a free loopback port, in a thread of this process.

    ``bare`` leaves out the ``Std`` namespace. ``ldap`` serves LDAP too, at ``ldap_url``.
    """
    folder = MemoryFolder()
    new_domain(folder, bare=bare)
    token = read_admin_token(folder)
    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        server = portal.wrap_async_context_manager(_served(folder, token, ldap))
        started = server.__enter__()
        try:
            yield started
        finally:
            # Told of the caller's exception, the server's task groups would wrap it in theirs.
            server.__exit__(None, None, None)


@asynccontextmanager
async def _served(folder: MemoryFolder, token: str, ldap: bool) -> AsyncIterator[EphemeralServer]:
    daemon = Daemon(folder, boot(folder), token)
    anywhere = Address("127.0.0.1", 0)
    settings = Settings(listen=anywhere, ldap_listen=anywhere if ldap else None)
    async with serving(daemon, settings) as url:
        yield EphemeralServer(url, token, *daemon.ldap_urls)
