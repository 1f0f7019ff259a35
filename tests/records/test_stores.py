"""Stores as they are found: other defaults, old versions, and servers that stop answering."""

import io
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import func, select

from tests.daemons import Udd, eventually, new_domain
from tests.records import services
from tests.records.harness import ANY, Api, record, record_hash, reference, service
from tests.records.test_migrations import sql
from ud_client.records import RecordsClient, RecordsError, pull_folder
from ud_proto.records import sha256_hex
from ud_server.errors import StartupError
from ud_server.records import blobs
from ud_server.records.settings import RecordsSettings
from ud_server.records.store import postgresql
from ud_server.records.store.database import Database

NOTES = {"Note": ANY}
DANISH = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'da-DK'"
OLD_SQLITE = Path("/opt/sqlite-3.34/lib/libsqlite3.so")


def content_hashed(prefix):
    return next(text for n in count() if sha256_hex(text := b"%d" % n).startswith(prefix))


# In Danish, "aa" is the last letter.
CONTENTS = [content_hashed(prefix) for prefix in ("0", "aa", "ab", "f")]


@pytest.fixture(scope="module")
def new_database():
    with services.postgresql() as new:
        yield new


def on(url, tmp_path):
    return service(RecordsSettings(tmp_path / "records", url, str(tmp_path / "files")))


def push_files(api, c):
    hashes = [api.upload(c, content) for content in CONTENTS]
    lines = [record(f"Å😀{n}", reference(content)) for n, content in enumerate(CONTENTS)]
    return api.push(c, lines, schemas=NOTES, files={"add": hashes}, message="Å😀")


def pulled(api, folder):
    with RecordsClient(api.url, api.writer) as client:
        return pull_folder(client, "acme/notes", folder)


@pytest.mark.parametrize(
    "options",
    [DANISH, *(f"TEMPLATE template0 LOCALE 'C' ENCODING {e}" for e in ("SQL_ASCII", "LATIN1"))],
)
def test_any_collation_and_encoding_gives_a_version_that_verifies(new_database, tmp_path, options):
    with on(new_database(options), tmp_path) as api:
        c = api.create(name="acme/notes", description="Å😀")
        push_files(api, c)
        assert pulled(api, tmp_path / "out").files == 4
        assert len(api.read("collections?q=%F0%9F%98%80")["collections"]) == 1
        assert api.get(f"{c}/versions/ulv2:%F0%9F%98%80").status == 404


def test_the_push_after_an_upgrade_mends_a_tree_that_was_signed_out_of_order(
    new_database, tmp_path
):
    url = new_database(DANISH)
    with on(url, tmp_path) as api:
        sql(url, 'ALTER TABLE staged_files ALTER hash TYPE text COLLATE "default"')
        push_files(api, c := api.create())
        with pytest.raises(RecordsError, match="unavailable"):
            pulled(api, tmp_path / "out")
    for undone in (
        "DROP TABLE records_revision, file_uploads, unchecked_file_trees",
        "ALTER TABLE entries DROP names",
        "ALTER TABLE staged_files DROP names",
    ):
        sql(url, undone)
    with on(url, tmp_path) as api:
        assert api.push(c)["semver"] == "v1.0.1"
        assert pulled(api, tmp_path / "out").files == 4
        assert api.commit(api.stage(c)).refusal == (409, "No changes detected")


def test_racing_commits_give_409_whatever_the_defaults(new_database, tmp_path):
    url = new_database()
    for default in (
        "default_transaction_isolation = 'repeatable read'",
        "lock_timeout = 1",
        "statement_timeout = 200",
        "idle_in_transaction_session_timeout = 1",
    ):
        sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {default}")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    patient = f"{url}?options=-cidle_in_transaction_session_timeout%3D0%20-cstatement_timeout%3D0"
    with on(url, tmp_path) as api, ThreadPoolExecutor(2) as pool:
        c = api.create()
        sessions = [api.stage(c, [record(id_)], schemas=NOTES) for id_ in "ab"]
        with psycopg.connect(patient) as starting_gate:
            starting_gate.execute("SELECT * FROM collections FOR UPDATE")
            answers = pool.map(api.commit, sessions)
            eventually(lambda: sql(patient, waiting) == [(2,)], 10)
        assert sorted(answer.status for answer in answers) == [201, 409]


@contextmanager
def frozen(new_database, url):
    children = [pid for (pid,) in sql(url, "SELECT pid FROM pg_stat_activity WHERE datname > ''")]
    stopped = []
    try:
        for pid in new_database.pid, *children:
            try:
                os.kill(pid, signal.SIGSTOP)
            except ProcessLookupError:
                continue
            stopped.append(pid)
        yield
    finally:
        for pid in reversed(stopped):  # the parent last, or it may reap a child that had ended
            os.kill(pid, signal.SIGCONT)


def test_a_frozen_postgresql_gives_503_and_loses_nothing(new_database, tmp_path, monkeypatch):
    monkeypatch.setattr(postgresql, "QUIET_S", 0.2)
    url = f"{new_database()}?connect_timeout=2"
    with on(url, tmp_path) as api, ThreadPoolExecutor(12) as pool:
        push_files(api, c := api.create())
        session = api.stage(c, [record("b")])
        with frozen(new_database, url):
            answers = [
                pool.submit(api.commit, session),
                *(pool.submit(api.get, c) for _ in "x" * 11),
            ]
            assert {answer.result().status for answer in answers} == {503}
        eventually(lambda: api.get(c).status == 200)
        assert api.commit(session).status == 201
        assert pulled(api, tmp_path / "out").files == 4


def test_a_slow_statement_is_not_taken_for_a_frozen_server(new_database, monkeypatch):
    monkeypatch.setattr(postgresql, "QUIET_S", 0.1)
    with closing(Database(new_database())) as database:
        assert len(database.rows(select(func.pg_sleep(0.5)))) == 1


@pytest.mark.skipif(not OLD_SQLITE.exists(), reason="SQLite 3.34 is not installed")
def test_sqlite_3_34(tmp_path, monkeypatch):
    # Python's module may name newer functions, which it never calls here.
    script = """
import os, sys
sys.setdlopenflags(os.RTLD_LAZY)
import sqlite3
assert sqlite3.sqlite_version.startswith("3.34.")
from ud_server.cli import main
sys.exit(main())
"""
    monkeypatch.setenv("LD_PRELOAD", str(OLD_SQLITE))
    with Udd(program=[sys.executable, "-c", script]) as node:
        node.client().create("/", "Acme", "group", {"Std-handle": "acme"})
        api = Api(node.url, node.token)
        push_files(api, c := api.create())
        assert api.ask("DELETE", api.stage(c, [record("b")]), None, api.writer).status == 200
        assert api.push(c, [record("b")])["semver"] == "v1.1.0"
        assert pulled(api, tmp_path / "out").records == 5
        assert len(api.read("schemas?q=note")) == 1


def test_an_embedded_store_that_cannot_be_opened_says_why(tmp_path):
    location = new_domain(tmp_path / "node") / "records" / "records.sqlite"
    location.parent.mkdir()
    Database(location).close()
    sql(location, "UPDATE settings SET value = '3' WHERE name = 'format'")
    with Udd(tmp_path / "node") as node:
        status, message = Api(node.url).get("schemas").refusal
        assert status == 503 and "has format 3" in message and "upgrade udd" in message
        sql(location, "UPDATE settings SET value = '2' WHERE name = 'format'")
        assert Api(node.url).read("schemas") == []
        assert "Traceback" not in node.output


def test_a_blocked_record_must_fit_a_changed_schema(api):
    c, bad = api.create(), record("bad", {"n": "the blocked text"})
    api.push(c, [record("good", {"n": 1}), bad], schemas=NOTES)
    api.block(record_hash(bad))
    numbers = {"Note": {"properties": {"n": {"type": "integer"}}}}
    refused = api.commit(api.stage(c, schemas=numbers))
    assert refused.refusal == (422, "Schema validation failed")
    assert refused.json["validationErrors"][0]["recordId"] == "bad"
    assert b"the blocked text" not in refused.body
    assert api.push(c, deletes=[("Note", "bad")], schemas=numbers)["recordCount"] == 1


def test_a_reader_of_s3_may_take_longer_than_one_request_may(shared_store, monkeypatch):
    url, content = shared_store()[1], os.urandom(24 << 20)
    for name, each in ("large", content), ("empty", b""):
        blobs.S3Blobs(url).put("c", name, io.BytesIO(each), "text/plain")
    monkeypatch.setenv("AWS_TIMEOUT", "2s")
    store = blobs.S3Blobs(url)
    pieces = store.read("c", "large")
    first = next(pieces)
    time.sleep(2.2)
    assert first + b"".join(pieces) == content
    assert b"".join(store.read("c", "empty")) == b""


@pytest.mark.parametrize(
    ("environment", "given"),
    [
        ({}, False),
        ({"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": ""}, False),
        ({"AWS_ROLE_ARN": "a", "AWS_PROFILE": "b", "AWS_EC2_METADATA_DISABLED": "true"}, False),
        ({"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}, True),
        ({"AWS_ROLE_ARN": "a", "AWS_WEB_IDENTITY_TOKEN_FILE": "b"}, True),
        ({"AWS_EC2_METADATA_DISABLED": "false"}, True),
    ],
)
def test_s3_looks_for_keys_only_where_it_is_told_to(monkeypatch, environment, given):
    class Reached(Exception):
        pass

    class Absent:
        def from_url(*arguments, **options):
            raise Reached

    monkeypatch.setattr("obstore.store.S3Store", Absent)
    monkeypatch.setattr(os, "environ", environment)
    with pytest.raises(Reached) if given else pytest.raises(StartupError, match="no keys"):
        blobs.S3Blobs("s3://bucket")
