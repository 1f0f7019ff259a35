"""Each limit of the JSON API, at its stated value and one past it. The figures are the docs'."""

import socket
from urllib.parse import quote

import orjson
import pytest

from benchmarks import http_wire
from tests.limits.capped import KIB, MIB, connect, sized
from ud_client import Batch, Client
from ud_proto.errors import DirectoryError


def refusal(operation, *arguments, **options):
    with pytest.raises(DirectoryError) as caught:
        operation(*arguments, **options)
    return f"{caught.value.code}: {caught.value}"


def test_a_request_head(daemon):
    def status(size):
        build = lambda n: http_wire.request("GET", f"root?{'x' * n}", daemon.token)  # noqa: E731
        return daemon.raw_status(sized(build, size))

    assert (status(64 * KIB), status(64 * KIB + 8)) == (200, 431)


def test_a_body(daemon):
    body = b'{"operations": []}'.ljust(32 * MIB)
    assert daemon.raw_status(daemon.head("POST", "batch", len(body)) + body) == 200
    assert daemon.raw_status(daemon.head("POST", "batch", len(body) + 1)) == 413


def test_a_body_without_a_token(daemon):
    def status(size):
        body = b'{"login": "writer", "password": "plum tractor vinyl"}'.ljust(size)
        return daemon.raw_status(daemon.head("POST", "login", size, token="") + body)

    assert (status(16 * KIB), status(16 * KIB + 1)) == (200, 401)


def test_json_nesting(daemon):
    def is_too_deep(depth):
        return b"nested" in daemon.post("batch", b"[" * depth + b"]" * depth)[1]

    assert list(map(is_too_deep, (254, 255, 1_000_000))) == [False, True, True]


def test_json_items(daemon):
    def answer(item, count):
        return daemon.post("batch", b'{"operations": [%b]}' % b",".join([item] * count))

    status, body = answer(b"1", 1_999_999)
    assert status == 400 and b"operations[0]" in body
    assert answer(b"1", 2_000_000)[0] == answer(b"{}", 10_000_000)[0] == 413
    assert answer(b'"\\\\\\"%b\\\\"' % (b",[{" * 300_000), 3)[0] == 400


def test_a_name(daemon):
    assert daemon.admin.create("/", "é" * 127 + "e", "user")
    assert "255" in refusal(daemon.admin.create, "/", "é" * 128, "user")


def test_a_value(daemon):
    user = daemon.admin.create("/", "verbose", "user", {"description": "é" * (MIB // 2)})
    assert refusal(daemon.admin.add, user, "description", "é" * (MIB // 2) + "e").startswith(
        "syntax-violation"
    )
    assert daemon.admin.get(user).values("description") == ["é" * (MIB // 2)]


def test_a_batch(daemon):
    batch = Batch()
    for number in range(1000):
        batch.create("/", f"one of many {number}", "user")
    operations = [{"op": "delete", "id": "/writer"}] * 1001
    assert daemon.status("POST", "batch", {"operations": operations}) == 413
    assert len(daemon.admin.batch(batch)) == 1000


def test_the_deepest_tree_of_the_longest_names(daemon):
    admin, parent = daemon.admin, daemon.deepest("d" * 255)
    assert "256" in refusal(admin.create, parent, "deeper", "user")
    assert "256" in refusal(admin.move, "/writer", parent=parent)
    assert "256" in refusal(admin.move, "/" + "d" * 255, parent="/LostAndFound")
    (found,) = admin.search(base=parent, scope="base")
    assert len(found.path) == 256 * 256
    admin.delete("/" + "d" * 255)
    admin.restore("/" + "d" * 255, subtree=True)
    assert admin.get(parent).path == found.path
    admin.shred("/" + "d" * 255)


def test_a_filter(daemon):
    def status(text):
        return daemon.status("GET", f"search?limit=1&filter={quote(text, safe='()=!|')}")

    assert [status("(!" * n + "(sn=x)" + ")" * n) for n in (63, 64, 10_000)] == [200, 400, 400]
    assert [status("(|" + "(sn=x)" * n + ")") for n in (9_999, 10_000)] == [200, 400]


def test_a_page_of_a_search(daemon):
    unit = daemon.admin.create("/", "Wide", "organizationalUnit").id
    for start in range(0, 10_000, 1000):
        batch = Batch()
        for number in range(start, start + 1000):
            batch.create(unit, str(number), "user")
        daemon.admin.batch(batch)

    def page(query):
        found = orjson.loads(daemon.admin.request("GET", f"/api/search?base={unit}&{query}").body)
        return len(found["objects"]), found["next"] is not None

    assert page("limit=10000&scope=one") == (10_000, False)
    assert page("limit=10001") == (10_000, True)
    for number in range(10):
        daemon.admin.set(f"/Wide/{number}", "description", "x" * MIB)
    assert page("filter=(description=*)") == (8, True)


def test_a_password(daemon):
    user = daemon.admin.create("/", "wordy", "user", {"Std-uid": "wordy"})
    password = "plum tractor vinyl".ljust(1024, "\x01")  # most take six bytes in JSON
    daemon.admin.set_password(user, password)
    assert "1024" in refusal(daemon.admin.set_password, user, password + "x")
    with Client(daemon.url) as client:
        assert refusal(client.login, "wordy", password + "x").startswith("unauthorized")
        assert client.login("wordy", password)


@pytest.mark.parametrize(
    ("template", "highest", "too_high"),
    [
        ("{CRYPT}$2b$%d$" + "." * 53, 14, 15),
        ("{CRYPT}$6$rounds=%d$salt$" + "." * 86, 1_000_000, 1_000_001),
        ("{ARGON2}$argon2id$v=19$m=%d,t=4,p=1$c2FsdHNhbHQ$" + "A" * 43, 256 * KIB, 256 * KIB + 1),
    ],
)
def test_the_cost_of_a_ready_made_hash(daemon, template, highest, too_high):
    user = daemon.admin.create("/", str(highest), "user")
    daemon.admin.set(user, "Std-password", template % highest)
    refused = refusal(daemon.admin.set, user, "Std-password", template % too_high)
    assert refused.startswith("syntax-violation")


def test_keys(daemon):
    keys = f"objects/{daemon.admin.create('/', 'keeper', 'user').id}/keys"

    def status(**terms):
        return daemon.status("POST", keys, {"scope": "read", **terms})

    assert [status(name="n" * n) for n in (200, 201)] == [201, 422]
    assert [status(collections=list(map(str, range(n)))) for n in (1000, 1001)] == [201, 413]
    with connect(daemon.http_port) as client, client.makefile("rb") as replies:
        client.sendall(http_wire.request("POST", keys, daemon.token, {"scope": "read"}) * 998)
        client.shutdown(socket.SHUT_WR)
        assert replies.read().count(b"HTTP/1.1 201") == 998
    assert status() == 413
