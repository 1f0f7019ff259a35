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
    """Pass both to ``ud_client.Client``."""

    url: str
    token: str


@contextmanager
def ephemeral(*, bare: bool = False) -> Iterator[EphemeralServer]:
    """Serve a new domain from memory, on a free loopback port, in a thread of this process.

    ``bare`` leaves out the ``Std`` namespace.
    """
    folder = MemoryFolder()
    new_domain(folder, bare=bare)
    token = read_admin_token(folder)
    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        server = portal.wrap_async_context_manager(_served(folder, token))
        url = server.__enter__()
        try:
            yield EphemeralServer(url, token)
        finally:
            # Told of the caller's exception, the server's task groups would wrap it in theirs.
            server.__exit__(None, None, None)


@asynccontextmanager
async def _served(folder: MemoryFolder, token: str) -> AsyncIterator[str]:
    daemon = Daemon(folder, boot(folder), token)
    async with serving(daemon, Settings(listen=Address("127.0.0.1", 0))) as url:
        yield url
