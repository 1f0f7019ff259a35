"""The records API: a push against a plain script, and a large collection against a small one."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter

import orjson
import rfc8785

from benchmarks import http_wire
from benchmarks.load import check
from benchmarks.rows import Row
from benchmarks.udd import Udd
from ud_client.records import RecordsClient
from ud_client.records.payloads import Committed
from ud_proto.records import parse_record, sha256_hex

COLLECTION = "bench/papers"
RECORD_BYTES = 500
BATCH_LINES = 10_000
SMALL_RECORDS, SMALL_VERSIONS = 10_000, 10
CHANGED_RECORDS = 10
SAMPLES = 41
PUSH_ROUNDS = 5

_TEXT = {"type": "string"}
SCHEMAS = {
    "Paper": {
        "type": "object",
        "required": ["title", "year", "authors"],
        "properties": {
            **{"title": _TEXT, "abstract": _TEXT, "doi": _TEXT | {"pattern": r"^10\.\d+/\S+$"}},
            **{"year": {"type": "integer", "minimum": 1600}, "score": {"type": "number"}},
            "open": {"type": "boolean"},
            "authors": {"type": "array", "items": {"properties": {"name": _TEXT}}},
        },
    }
}


def line(number: int, edition: int = 0) -> bytes:
    """Ids are scattered, as hashes and DOIs are."""
    id_ = hashlib.md5(b"%d" % number).hexdigest()[:16]
    data = {
        "title": f"Paper {number}, edition {edition}",
        "doi": f"10.1000/{id_}",
        "year": 1900 + number % 125,
        "score": number % 997 / 10,
        "open": number % 3 == 0,
        "authors": [{"name": f"Author {number % 5000}"}, {"name": f"Zoë {number % 77}"}],
        "abstract": "",
    }
    record = {"id": id_, "type": "Paper", "data": data}
    data["abstract"] = (f"{id_} " * 30)[: RECORD_BYTES - len(orjson.dumps(record))]
    return orjson.dumps(record)


def plain_script(path: Path, lines: list[bytes]) -> None:
    def rows() -> Iterator[tuple[str, str, str, bytes]]:
        for each in lines:
            record = json.loads(each)
            text = rfc8785.dumps(record)
            yield record["type"], record["id"], hashlib.sha256(text).hexdigest(), text

    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE records (type, id, hash PRIMARY KEY, text)")
        database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows())


def push(client: RecordsClient, lines: Iterable[bytes]) -> Committed:
    session, remaining = client.open_push(COLLECTION, schemas=SCHEMAS), iter(lines)
    while batch := list(islice(remaining, BATCH_LINES)):
        client.send_records(session, batch)
    return client.commit(session)


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


@contextmanager
def node(folder: Path) -> Iterator[tuple[Udd, RecordsClient]]:
    with Udd(folder) as udd:
        udd.create_domain()
        udd.start()
        udd.create("/", "Bench", "group", **{"Std-handle": ["bench"]})
        with RecordsClient(udd.url, udd.token) as client:
            client.create_collection(COLLECTION, public=True)
            yield udd, client


class History:
    """A collection that changes by ten records at a time. Records below 1,000 never change."""

    def __init__(self, udd: Udd, client: RecordsClient, records: int, versions: int) -> None:
        self.udd, self.client, self.records = udd, client, records
        self.edition, self.random = 0, Random(1)
        assert push(client, map(line, range(records))).record_count == records
        for _ in range(versions - 1):
            self.change()

    def change(self) -> float:
        self.edition += 1
        numbers = self.random.sample(range(1000, self.records), CHANGED_RECORDS)
        lines = [line(number, self.edition) for number in numbers]
        start = perf_counter()
        assert push(self.client, lines).changes.updated == CHANGED_RECORDS
        return perf_counter() - start

    def look_up(self, route: str) -> float:
        """For records that every version holds, which is provenance's worst case."""
        hashes = [
            sha256_hex(parse_record(line(n)).text) for n in self.random.sample(range(1000), 100)
        ]
        if route == "batch":
            request = http_wire.request("POST", "records/batch", self.udd.token, {"hashes": hashes})
        else:
            request = http_wire.request("GET", f"records/{hashes[-1]}/{route}", self.udd.token)
        with self.udd.http.connect() as connection:
            start = perf_counter()
            answer = connection.ask(request)
            elapsed = perf_counter() - start
        check(answer, hashes[-1].encode())
        return elapsed


def _push_rates(folder: Path, lines: list[bytes]) -> tuple[float, float]:
    """Records a second into a new node, and through the script."""
    with node(folder) as (_, client):
        script_s = seconds(partial(plain_script, folder / "script.sqlite", lines))
        client.abandon(client.open_push(COLLECTION))  # imports are not timed, on either side
        push_s = seconds(partial(push, client, lines))
        assert client.version(COLLECTION).record_count == len(lines)
    return len(lines) / push_s, len(lines) / script_s


def rows(folder: Path, users: int) -> Iterator[Row]:
    """``users`` sets the scale: that many records are pushed, and ten times as many are held."""
    lines = [line(number) for number in range(users)]
    rounds = [_push_rates(folder / f"push{turn}", lines) for turn in range(PUSH_ROUNDS)]
    rate, script_rate = map(median, zip(*rounds, strict=True))
    yield Row(f"Push and commit {users:,} records", rate, script_rate, "/s", 2, "script")

    records, versions = users * 10, max(users // 100, SMALL_VERSIONS)
    with node(folder / "small") as small_node, node(folder / "large") as large_node:
        small = History(*small_node, SMALL_RECORDS, SMALL_VERSIONS)
        large = History(*large_node, records, versions)

        def compared(workload: str, measure: Callable[[History], float], slower: float) -> Row:
            pairs = [(measure(large), measure(small)) for _ in range(SAMPLES)]
            ours, peer = (median(times) * 1000 for times in zip(*pairs, strict=True))
            return Row(workload, ours, peer, "ms", 1 / slower, f"at {SMALL_RECORDS:,}")

        for route in "batch", "provenance", "first":
            workload = f"Records {route}, {records:,} records and {versions:,} versions"
            yield compared(workload, partial(History.look_up, route=route), 2)
        yield compared(
            f"Commit {CHANGED_RECORDS} changes to {records:,} records", History.change, 3
        )
