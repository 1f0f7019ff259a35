import pytest

import ud_server
from tests.console.browser import Console, chromium
from ud_client import Client


# Playwright runs an event loop in this thread, so it must end before any other module's tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(browser):
    tabs = []

    def open_tab(**options):
        tabs.append(Console(browser, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def client():
    with ud_server.ephemeral() as server, Client(server.url, server.token) as connected:
        yield connected


@pytest.fixture
def ui(client, open_tab):
    """Signed in as the admin."""
    return open_tab().follow_link(client)
