"""A whole daemon on loopback, in a thread, with its route table at hand."""

from contextlib import asynccontextmanager, contextmanager

from anyio.from_thread import start_blocking_portal

from tests.accounts.company import ADMIN_TOKEN
from ud_client import Client
from ud_server.daemon import Daemon
from ud_server.domain import new_domain
from ud_server.net import Address
from ud_server.serve import serving
from ud_server.settings import Settings
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFolder


@asynccontextmanager
async def _serving():
    folder = MemoryFolder()
    new_domain(folder)
    daemon = Daemon(folder, boot(folder), ADMIN_TOKEN)
    settings = Settings(listen=Address("127.0.0.1", 0), records_anonymous_rate=0)
    async with serving(daemon, settings) as url:
        yield url, daemon.api.router.every_route()


@contextmanager
def served():
    """Gives a client with the admin token, and every route. The node has no fabric."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(_serving()) as (url, routes),
        Client(url, ADMIN_TOKEN) as admin,
    ):
        yield admin, routes
