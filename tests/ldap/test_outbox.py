"""Answers that wait to be sent with others' must still come whole, in order, and before the end."""

import anyio
import pytest

from tests.ldap import wire
from tests.ldap.company import ADMIN, PASSWORD
from tests.ldap.test_listeners import anyio_backend, served  # noqa: F401
from ud_proto.mapping.results import Result
from ud_server.ldap.protocol import LdapProtocol
from ud_server.ldap.server import LdapServer, Limits

pytestmark = pytest.mark.anyio


class Transport:
    def __init__(self):
        self.sent, self.closed = b"", False

    def write(self, data):
        assert not self.closed
        self.sent += data

    def close(self):
        self.closed = True

    abort = close

    def is_closing(self):
        return self.closed

    def get_extra_info(self, name):
        return "127.0.0.1", 1


def look_up(number):
    return wire.search(ADMIN, scope=0, number=number)


def numbers(transport):
    return [number for number, *_ in wire.responses(transport.sent)]


@pytest.fixture
async def clients():
    """Twenty, each bound, and with a plan for ``look_up``."""
    async with served() as (daemon, _):
        server, made = LdapServer(daemon, None, Limits()), []
        for _ in range(20):
            client, transport = LdapProtocol(server, tls_first=False), Transport()
            client.connection_made(transport)
            client.data_received(wire.bind(ADMIN, PASSWORD) + look_up(2))
            while client.is_busy:
                await anyio.sleep(0.001)
            transport.sent = b""
            made.append((client, transport))
        server.runner.turns.marked.clear()  # or a slow moment above would have them queue
        yield made


async def test_each_of_many_clients_gets_its_own_answer(clients):
    for number, (client, _) in enumerate(clients, 3):
        client.data_received(look_up(number))
    await anyio.sleep(0.01)
    assert [numbers(transport) for _, transport in clients] == [[n, n] for n in range(3, 23)]


async def test_a_later_answer_does_not_overtake_one_that_waits(clients):
    client, transport = clients[0]
    client.data_received(look_up(3))
    assert not transport.sent
    client.data_received(wire.search("", scope=0, number=4))
    await anyio.sleep(0.01)
    assert numbers(transport) == [3, 3, 4, 4]


async def test_it_leaves_before_the_connection_ends(clients):
    (ending, ended), (stopping, stopped), (dropping, dropped) = clients[:3]
    for client in ending, stopping, dropping:
        client.data_received(look_up(3))
    ending.eof_received()
    ended.close()
    stopping.hang_up(Result.UNAVAILABLE, "the server is stopping")
    dropping.abort()
    await anyio.sleep(0.01)
    assert (numbers(ended), numbers(stopped), numbers(dropped)) == ([3, 3], [3, 3, 0], [])
