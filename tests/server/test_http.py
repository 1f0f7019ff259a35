import asyncio
import http.client
import json
import socket
import ssl
import threading
import time
from contextlib import ExitStack
from ipaddress import ip_network
from itertools import groupby

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.targets import http_requests
from tests.server.certificates import self_signed
from tests.server.serving import RawClient, serving
from ud_proto.api.http import Response
from ud_proto.errors import Forbidden, Unauthorized
from ud_server.http import Guard, Limits, Router, StreamedResponse, json_response
from ud_server.http.limits import MIB
from ud_server.net import tls_context

GET = b"GET /echo HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /echo HTTP/1.1\r\nHost: localhost\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"


async def pieces(*items):
    for item in items:
        if isinstance(item, Exception):
            raise item
        yield item


async def app(request, body):
    match request.target:
        case "/refuse":
            raise Unauthorized("no token")
        case "/bug":
            raise KeyError("secret")
        case "/split":
            return Response(200, [("location", "/a\r\nset-cookie: x")])
        case "/empty":
            return Response(204)
        case "/large":
            return Response(200, (), bytes(16 * MIB))
        case "/stream":
            return StreamedResponse(200, (), pieces(b"one", b"", b"two"))
        case "/broken-stream":
            return StreamedResponse(200, (), pieces(b"one", OSError("disk")))
        case "/count":
            return json_response(sum([len(piece) async for piece in body.chunks(64 * MIB)]))
    text = (await body.read(1000)).decode()
    return json_response({"target": request.target, "body": text, "client": request.client})


def get(target):
    return GET.replace(b"/echo", target)


@pytest.fixture(scope="module")
def address():
    with serving(app) as address:
        yield address


@pytest.fixture
def client(address):
    with RawClient(address) as client:
        yield client


def test_pipelined_requests_are_answered_in_order(client):
    client.send(
        get(b"/a%20b")
        + (POST + b"Content-Length: 2\r\n\r\nhi\r\n")
        + (CHUNKED + b"1;x=y\r\na\r\n2\r\nbc\r\n0\r\nTrailer: 1\r\n\r\n")
        + get(b"http://localhost/whole?url")
    )
    seen = [json.loads(client.reply()[2]) for _ in range(4)]
    assert [(reply["target"], reply["body"]) for reply in seen] == [
        ("/a%20b", ""),
        ("/echo", "hi"),
        ("/echo", "abc"),
        ("/whole?url", ""),
    ]


def test_a_client_that_pipelines_lets_other_tasks_run_between_its_requests():
    passes = []

    async def note_passes(request, body):
        passes.append(request.target)
        asyncio.get_running_loop().call_soon(passes.append, "others")
        return Response(204)

    with serving(note_passes) as address, RawClient(address) as client:
        client.send(GET * 200)
        assert [client.reply()[0] for _ in range(200)] == [204] * 200
    assert max(len([*run]) for who, run in groupby(passes) if who != "others") <= 2


def test_head_has_the_length_of_get_and_no_body(client):
    client.send(GET.replace(b"GET", b"HEAD") + get(b"/empty") + GET)
    head = client.reply(body=False)
    empty = client.reply()
    assert (empty[0], empty[1]["content-length"]) == (204, None)
    assert int(head[1]["content-length"]) == len(client.reply()[2]) > 0


def test_continue_is_sent_only_when_the_body_is_wanted(client):
    asking = POST + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n"
    for _ in range(2):
        assert client.ask(asking)[0] == 100
        assert json.loads(client.ask(b"hi")[2])["body"] == "hi"
    status, headers, _ = client.ask(asking.replace(b"/echo", b"/refuse"))
    assert (status, headers["connection"]) == (401, "close")


def test_an_unread_body_is_never_taken_for_a_request(client):
    refused = POST.replace(b"/echo", b"/refuse") + b"Content-Length: %d\r\n\r\n" % len(GET) + GET
    assert client.ask(refused)[0] == 401
    assert json.loads(client.ask(get(b"/next"))[2])["target"] == "/next"


@pytest.mark.parametrize(
    "request_bytes",
    [b"GET /echo HTTP/1.0\r\n\r\n", b"GET /echo HTTP/1.1\nHost: x\nConnection: Close\n\n"],
)
def test_the_connection_closes_when_the_client_expects_that(client, request_bytes):
    assert client.ask(request_bytes)[0] == 200
    assert client.rest() == b""


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (POST + b"Content-Length: 1000\r\n\r\n" + b"x" * 1000, 200),
        (POST + b"Content-Length: 1001\r\n\r\n" + b"x" * 1001, 413),
        (POST + b"Content-Length: 99999999999\r\n\r\n", 413),
        (POST + b"Content-Length: 5000000\r\n\r\n" + bytes(5_000_000), 413),
        (CHUNKED + b"3e9\r\n" + b"x" * 1001 + b"\r\n0\r\n\r\n", 413),
        (get(b"/" + b"a" * 65_000), 200),
        (get(b"/" + b"a" * 66_000), 431),
        (b"nonsense\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00", 400),
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (b"PRI * HTTP/2.0\r\n\r\n", 505),
        (get(b"*"), 400),
        (get(b"http://["), 400),
        (get("/é".encode()), 400),
        (POST + b"Content-Length: -1\r\n\r\n", 400),
        (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (POST + b"Transfer-Encoding: gzip\r\n\r\n", 501),
        (POST + b"Authorization : Bearer secret\r\n\r\n", 400),
        (CHUNKED + b"zz\r\n", 400),
    ],
    ids=lambda value: repr(value)[:70],
)
def test_limits_and_malformed_requests(client, request_bytes, status):
    answer, _, body = client.ask(request_bytes)
    assert answer == status
    assert status == 200 or set(json.loads(body)) == {"error", "message"}
    assert b"secret" not in body


def test_a_bug_answers_500_without_its_details(client):
    status, _, body = client.ask(get(b"/bug"))
    assert status == 500 and b"secret" not in body
    assert client.ask(GET)[0] == 200


def test_a_header_cannot_be_split(client):
    client.send(get(b"/split"))
    assert client.rest() == b""


def test_bodies_stream_both_ways(address):
    connection = http.client.HTTPConnection(*address, timeout=30)
    connection.request("POST", "/count", (bytes(MIB) for _ in range(40)))
    assert json.load(connection.getresponse()) == 40 * MIB
    connection.request("HEAD", "/stream")
    assert connection.getresponse().read() == b""
    connection.request("GET", "/stream")
    assert connection.getresponse().read() == b"onetwo"
    connection.request("GET", "/broken-stream")
    with pytest.raises(http.client.IncompleteRead):
        connection.getresponse().read()
    connection.close()


def test_a_body_cut_short_never_reaches_its_handler(client):
    client.send(POST + b"Content-Length: 10\r\n\r\nhalf")
    client.socket.shutdown(socket.SHUT_WR)
    assert client.rest() == b""


def test_mounts_come_before_the_default():
    async def mounted(request, body):
        return json_response("mounted")

    router = Router(app)
    router.mount(r"/files([/?]|$)", mounted)
    with serving(router) as address, RawClient(address) as client:
        assert client.ask(get(b"/files/a"))[2] == b'"mounted"'
        assert b"mounted" not in client.ask(get(b"/filesystem"))[2]


@pytest.mark.parametrize("sent", [b"", b"GET / HT", POST + b"Content-Length: 9\r\n\r\nslow"])
def test_a_silent_client_is_dropped(sent):
    with (
        serving(app, limits=Limits(idle_s=0.1, stall_s=0.1)) as address,
        RawClient(address) as slow,
    ):
        slow.send(sent)
        assert slow.rest() == b""


def test_a_full_server_drops_its_slowest_client_for_a_new_one():
    with serving(app, limits=Limits(connections=4)) as address, ExitStack() as stack:
        clients = []
        for _ in range(6):
            clients.append(stack.enter_context(RawClient(address)))
            assert clients[-1].ask(GET)[0] == 200
            clients[-1].send(b"GET /never-finished")
        assert clients[0].rest() == clients[1].rest() == b""
        assert clients[2].ask(b" HTTP/1.1\r\nHost: x\r\n\r\n")[0] == 200


def test_clients_that_do_not_read_cannot_fill_memory():
    limits = Limits(buffered_bytes=20 * MIB)
    with serving(app, limits=limits) as address, RawClient(address) as a, RawClient(address) as b:
        for client in (a, b):
            client.send(get(b"/large"))
            client.reply(body=False)
        time.sleep(1)
        with RawClient(address) as other:
            assert other.ask(GET)[0] == 200
        assert len(a.reader.read(16 * MIB)) < 16 * MIB
        assert len(b.reader.read(16 * MIB)) == 16 * MIB


def test_stopping_lets_a_request_finish():
    started = threading.Event()

    async def slow(request, body):
        started.set()
        await anyio.sleep(0.3)
        return json_response("done")

    with ExitStack() as stack:
        with serving(slow) as address:
            idle, busy = (stack.enter_context(RawClient(address)) for _ in range(2))
            busy.send(GET)
            assert started.wait(30)
        assert busy.reply()[2] == b'"done"'
        assert idle.rest() == b""


def test_tls_outlives_failed_handshakes(tmp_path):
    certificate, key = self_signed(tmp_path)
    with serving(app, tls=tls_context(certificate, key)) as address:
        with RawClient(address) as plain:
            plain.send(GET)
            assert b"200" not in plain.rest()
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection(*address, context=trust, timeout=30)
        connection.request("GET", "/large")
        assert len(connection.getresponse().read()) == 16 * MIB
        connection.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (b"Host: 127.0.0.1:5389", 200),
        (b"Host: [::1]:5389", 200),
        (b"Host: LOCALHOST:5389\r\nOrigin: http://localhost:5389", 200),
        (b"Host: rebound.example", 403),
        (b"Host: localhost.example", 403),
        (b"Host: [", 403),
        (b"Host: localhost:5389\r\nOrigin: http://localhost:8000", 403),
        (b"Host: localhost:5389\r\nOrigin: null", 403),
    ],
)
def test_without_authentication_web_pages_are_refused(headers, status):
    with serving(app, guard=Guard(no_auth=True)) as address, RawClient(address) as client:
        assert client.ask(b"GET / HTTP/1.1\r\n%b\r\n\r\n" % headers)[0] == status


def test_forwarded_addresses_count_only_from_the_proxy():
    guard = Guard(proxies=(ip_network("192.0.2.0/28"),))
    forwarded = {"x-forwarded-for": "203.0.113.1, 198.51.100.7, 192.0.2.2"}
    assert guard.admit("192.0.2.1", forwarded) == "198.51.100.7"
    assert guard.admit("192.0.2.1", {"x-forwarded-for": "unknown"}) == "192.0.2.1"
    assert guard.admit("127.0.0.1", forwarded) == "127.0.0.1"
    assert Guard(tls=True).admit("198.51.100.9", forwarded) == "198.51.100.9"
    with pytest.raises(Forbidden, match="no TLS"):
        guard.admit("198.51.100.9", forwarded)
    with pytest.raises(Forbidden, match="without TLS"):
        guard.admit("192.0.2.1", {"x-forwarded-proto": "http"})


FRAGMENTS = [GET, get(b"/b"), POST, CHUNKED, b"Content-Length: 3\r\n\r\n", b"\r\n", b"0\r\n\r\n"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=10))
def test_parsing_depends_on_neither_splitting_nor_remembered_headers(fragments):
    http_requests.check(b"".join(fragments))


def test_a_client_that_hangs_up_on_its_refusal_leaves_nothing_in_the_log(caplog):
    with serving(app) as address:
        for _ in range(50):
            with socket.create_connection(address, timeout=30) as rude:
                rude.sendall(GET + b"{}")
                rude.shutdown(socket.SHUT_WR)
                rude.recv(10)
    assert not caplog.records
