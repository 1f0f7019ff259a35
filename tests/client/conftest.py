from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from tests.client.drivers import Awaited, Command
from ud_client import AsyncClient, Client
from ud_server import ephemeral


@pytest.fixture
def connect(request):
    with ExitStack() as stack:

        def connect(*arguments, **options):
            if getattr(request, "param", "blocking") == "blocking":
                return stack.enter_context(Client(*arguments, **options))
            portal = stack.enter_context(start_blocking_portal())
            client = AsyncClient(*arguments, **options)
            stack.callback(portal.call, client.aclose)
            return Awaited(portal, client)

        yield connect


@pytest.fixture
def server():
    with ephemeral() as running:
        yield running


@pytest.fixture
def client(connect, server):
    return connect(server.url, server.token)


@pytest.fixture
def ud(server, monkeypatch, capsys):
    return Command(server, monkeypatch, capsys)
