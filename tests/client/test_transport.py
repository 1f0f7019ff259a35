"""Both clients against a scripted socket: what the network can do to a request."""

import socket
import threading
from contextlib import contextmanager, suppress

import anyio
import h11
import pytest

from tests.client.drivers import both_clients
from ud_client import AsyncClient, Client, ConnectionFailed, NoAnswer, TimedOut, UnexpectedReply
from ud_client.steps import Call, Emit, Read
from ud_proto.errors import BY_CODE

GUID = "00000000-0000-4000-8000-000000000001"
HANG_UP = object()


def answer(body=b"[]", status=200):
    return b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)


class Scripted:
    """Answers each request with the next item. HANG_UP after an answer closes the connection."""

    def __init__(self, script):
        self.script = list(script)
        self.requests = []
        self.connections = 0
        self.hung_up = threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                self.connections += 1
                with connection, suppress(ConnectionError):
                    self.converse(connection)
                self.hung_up.set()

    def converse(self, connection):
        while request := self.read_request(connection):
            self.requests.append(request)
            connection.sendall(self.script.pop(0))
            if self.script[:1] == [HANG_UP]:
                del self.script[0]
                return

    def read_request(self, connection):
        parser, body = h11.Connection(h11.SERVER), b""
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                parser.receive_data(connection.recv(65536))
            elif isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            else:
                return None
        return head, body


@contextmanager
def scripted(*script):
    server = Scripted(script)
    threading.Thread(target=server.accept, daemon=True).start()
    with server.listener:
        yield server
        server.listener.shutdown(socket.SHUT_RDWR)


@both_clients
def test_a_connection_is_reused_until_the_server_closes_it(connect):
    with scripted(answer(), answer(), HANG_UP, answer(b"", 204)) as server:
        client = connect(server.url + "/mounted/", "secret")
        assert client.morgue() == client.morgue() == []
        assert server.connections == 1
        assert server.hung_up.wait(30)
        client.delete(GUID)
    head, _ = server.requests[-1]
    assert head.target == f"/mounted/api/objects/{GUID}".encode()
    assert (b"authorization", b"Bearer secret") in head.headers


@both_clients
def test_an_unanswered_write_is_not_sent_again(connect):
    with scripted(answer(), b"", HANG_UP, answer(b"", 204)) as server:
        client = connect(server.url)
        client.morgue()
        with pytest.raises(NoAnswer, match="may have been applied"):
            client.delete(GUID)
    assert len(server.requests) == 2


@both_clients
def test_silence_times_out(connect):
    with scripted(b"") as server, pytest.raises(TimedOut):
        connect(server.url, timeout=0.3).morgue()


@both_clients
@pytest.mark.parametrize("reply", [answer(b"[1, 2]")[:-2], b"SSH-2.0\r\n\r\n"])
def test_a_broken_answer_is_no_answer(connect, reply):
    with scripted(reply, HANG_UP) as server, pytest.raises(NoAnswer):
        connect(server.url).morgue()


@both_clients
def test_a_refused_connection_keeps_its_cause(connect):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionFailed) as raised:
            connect(f"http://127.0.0.1:{unheard.getsockname()[1]}").morgue()
    assert isinstance(raised.value.__cause__, OSError)


@both_clients
def test_each_error_code_raises_its_class(connect):
    bodies = [b'{"error": "%s", "message": "why"}' % code.encode() for code in BY_CODE]
    with scripted(*[answer(body, 400) for body in bodies]) as server:
        client = connect(server.url)
        for error in BY_CODE.values():
            with pytest.raises(error, match="why"):
                client.morgue()


@both_clients
@pytest.mark.parametrize(
    "reply",
    [answer(b"<html>", 502), answer(b'{"error": "new", "message": ""}', 409), answer(b"{}")],
)
def test_an_answer_from_outside_the_api_is_unexpected(connect, reply):
    with scripted(reply) as server, pytest.raises(UnexpectedReply):
        connect(server.url).morgue()


@both_clients
def test_bodies_stream_both_ways(connect):
    def relay():
        yield Call("POST", "/up", body=iter([b"one", b"", b"two"]), stream=True)
        while (piece := (yield Read())) is not None:
            yield Emit(piece)

    chunked = b"HTTP/1.1 200 X\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    with scripted(chunked, answer()) as server:
        client = connect(server.url)
        assert list(client.iterate(relay())) == [b"a", b"b"]
        client.morgue()
    assert server.requests[0][1] == b"onetwo"
    assert server.connections == 1


def test_a_cancelled_call_does_not_poison_the_next():
    async def cancel_then_ask(server):
        async with AsyncClient(server.url) as client:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(client.node)
                while not server.requests:
                    await anyio.sleep(0.01)
                tasks.cancel_scope.cancel()
            return await client.morgue()

    with scripted(b"", answer()) as server:
        assert anyio.run(cancel_then_ask, server) == []
    assert server.connections == 2


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("http://directory.invalid", {"token": "t"}, "in clear"),
        ("127.0.0.1:1", {}, "not a URL"),
        ("http://kit:pw@127.0.0.1:1", {}, "no credentials"),
        ("http://127.0.0.1:1", {"token": "t\r\nx: y"}, "printable"),
        ("http://127.0.0.1:1", {"timeout": float("inf")}, "finite"),
    ],
)
def test_unsafe_settings_are_refused_before_any_connection(url, options, message):
    with pytest.raises(ValueError, match=message):
        Client(url, **options)
