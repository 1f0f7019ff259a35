"""Each limit of the records API, at its stated value and one past it."""

import hashlib
from itertools import count

import orjson
import pytest

from tests.limits.capped import KIB, MIB, Capped, sized
from ud_client.records import RecordsClient
from ud_proto.records import RecordsError

_SLUGS = count()


@pytest.fixture(scope="module")
def daemon():
    with Capped() as capped:
        capped.admin.create("/", "Library", "group", {"Std-handle": "library"})
        yield capped


@pytest.fixture
def collection(daemon):
    name = f"library/c{next(_SLUGS)}"
    daemon.admin.create_collection(name)
    yield name
    daemon.admin.delete_collection(name)


def status(operation, *arguments, **options):
    try:
        operation(*arguments, **options)
    except RecordsError as refusal:
        return refusal.status
    return 200


def line(id_="a", type_="T", data=""):
    return orjson.dumps({"id": id_, "type": type_, "data": data})


def test_a_record(daemon, collection):
    session = daemon.admin.open_push(collection, schemas={"T": {}, "t" * 128: {}})

    def statuses(*lines):
        return [status(daemon.admin.send_records, session, [each]) for each in lines]

    def nested(depth):
        return line().replace(b'""', b"[" * depth + b"]" * depth)

    def of_size(size):
        return sized(lambda n: line(data="x" * n), size)

    assert statuses(of_size(8 * MIB), of_size(8 * MIB + 1)) == [200, 422]
    assert statuses(line("é" * 512), line("é" * 512 + "e")) == [200, 422]
    assert statuses(line(type_="t" * 128), line(type_="t" * 129)) == [200, 422]
    assert statuses(nested(64), nested(65), nested(1_000_000)) == [200, 422, 422]
    assert statuses(line(data=2**53 - 1), line(data=2**53)) == [200, 422]
    assert daemon.admin.commit(session)


def test_a_batch(daemon, collection):
    session = daemon.admin.open_push(collection, schemas={"T": {}})
    lines = [line(str(number)) for number in range(10_001)]
    assert status(daemon.admin.send_records, session, lines) == 413
    daemon.admin.send_records(session, lines[1:])
    halves = [sized(lambda n: line(data="x" * n), 8 * MIB - less) for less in (0, 1)]
    daemon.admin.send_records(session, halves)
    target = f"collections/{collection}/push/{session.id}/records"
    assert daemon.raw_status(daemon.head("POST", target, 16 * MIB + 1)) == 413


def test_an_opening(daemon, collection):
    def opened(**opening):
        return status(daemon.admin.open_push, collection, **opening)

    def schema(size):
        return {"T": orjson.loads(sized(lambda n: orjson.dumps({"title": "x" * n}), size))}

    assert [opened(schemas=schema(256 * KIB + n)) for n in (0, 1)] == [200, 422]
    assert [opened(schemas={"T": {"pattern": "x" * n}}) for n in (256, 257)] == [200, 422]
    assert [opened(schemas={f"T{i}": {} for i in range(n)}) for n in (1000, 1001)] == [200, 413]
    assert [opened(message="x" * n) for n in (65_536, 65_537)] == [200, 413]
    target = f"collections/{collection}/push"
    assert daemon.post(target, b"{}".ljust(8 * MIB))[0] < 300
    assert daemon.raw_status(daemon.head("POST", target, 8 * MIB + 1)) == 413


def test_open_sessions(daemon, collection):
    assert [status(daemon.admin.open_push, collection) for _ in range(21)] == [200] * 20 + [429]


def test_a_file(daemon, collection):
    hash_ = daemon.admin.upload_file(collection, bytes(32 * MIB))
    target = f"collections/{collection}/files/{hash_}"
    assert daemon.raw_status(daemon.head("PUT", target, 32 * MIB + 1)) == 413


def test_a_look_up(daemon):
    hashes = [hashlib.sha256(b"%d" % number).hexdigest() for number in range(101)]
    asked = [{"hashes": hashes[:n]} for n in (100, 101)]
    assert [daemon.status("POST", "records/batch", each) for each in asked] == [200, 400]
    body = orjson.dumps(asked[0])
    assert [daemon.post("records/batch", body.ljust(256 * KIB + n))[0] for n in (0, 1)] == [
        200,
        413,
    ]


def test_the_rate_of_anonymous_requests(daemon):
    with RecordsClient(daemon.url) as stranger:
        answers = [stranger.request("GET", "/api/schemas").status for _ in range(121)]
    # The minute may turn once on the way.
    assert answers[:60] == [200] * 60 and 429 in answers
    assert daemon.status("GET", "schemas") == 200
