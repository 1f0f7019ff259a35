"""Records in a real daemon: the directory's callers, durability, and nodes that share a store."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

import ud_server
from tests.daemons import Udd, free_port, new_domain, udd
from tests.records.harness import ANY, Api, fetch, record, reference
from tests.server.serving import RawClient
from ud_client import Client
from ud_client.records import RecordsClient, pull_folder
from ud_server.records.backup import check_embedded_store, copy_embedded_store

NOTES = {"Note": ANY}


def organisation(client, parent="/", handle="acme"):
    return client.create(parent, handle.title(), "group", {"Std-handle": handle}).id


def key(client, holder, scope="admin", **terms):
    reply = client.request("POST", f"/api/objects/{holder}/keys", {"scope": scope, **terms})
    return json.loads(reply.body)["key"]


@pytest.fixture
def directory():
    with ud_server.ephemeral() as server, Client(server.url, server.token) as client:
        yield client, Api(server.url, server.token)


def test_members_admins_and_stewards_come_from_the_directory(directory):
    client, api = directory
    unit = client.create("/", "Unit", "organizationalUnit").id
    acme, team = organisation(client, unit), client.create("/", "Team", "group").id
    names = "member", "admin", "unit-admin", "steward", "stranger"
    users = {name: client.create("/", name, "user").id for name in names}
    client.add(acme, "member", team)
    client.add(team, "member", users["member"])
    for holder, name in (acme, "admin"), (unit, "unit-admin"), ("/", "steward"):
        client.add(holder, "Std-admins", users[name])
    keys = {name: key(client, user) for name, user in users.items()}
    c = api.create(public=False)

    def statuses(method, path, body=None):
        return [api.ask(method, path, body, keys[name]).status for name in names]

    assert statuses("POST", f"{c}/push") == [200, 200, 200, 404, 404]
    assert statuses("GET", "admin/denylist") == [403, 403, 403, 200, 403]
    roles = [[o["role"] for o in api.read("accounts/me", keys[name])["orgs"]] for name in names]
    assert roles == [["member"], ["admin"], ["admin"], [], []]
    client.remove(team, "member", users["member"])
    client.set(users["admin"], "Std-disabled", True)
    assert statuses("GET", c) == [404, 401, 200, 404, 404]
    assert api.get(f"{c}?token={keys['unit-admin']}").status == 200
    assert api.get(f"{c}?token={api.writer}").status == 401


def test_keys_held_by_an_organisation_or_confined(directory):
    client, api = directory
    acme, rival = organisation(client), organisation(client, handle="rival")
    client.add(rival, "member", acme)
    mine, other, theirs = (api.create(name, False) for name in ("acme/aa", "acme/bb", "rival/cc"))
    held = key(client, acme, "write")
    confined = key(client, acme, collections=[api.read(mine, held)["id"]])
    assert [api.get(c, held).status for c in (mine, other, theirs)] == [200, 200, 404]
    assert [api.get(c, confined).status for c in (mine, other, theirs)] == [200, 404, 404]
    assert Api(api.url, confined).push(mine, [record("a")], schemas=NOTES)["recordCount"] == 1
    assert api.ask("POST", f"{mine}/push", {}, key(client, acme, "read")).status == 403


def test_a_collection_follows_its_group_and_not_the_handle(directory):
    client, api = directory
    acme = organisation(client)
    api.create()
    client.set(acme, "Std-handle", "renamed")
    client.create("/", "Newcomer", "group", {"Std-handle": "acme"})
    assert api.get("collections/acme/notes", api.writer).status == 404
    assert api.read("collections/renamed/notes")["owner"]["id"] == acme
    client.delete(acme)
    assert api.read("collections")["collections"][0]["ownerSlug"] == acme
    assert api.ask("DELETE", f"collections/{acme}/notes", None, api.writer).status == 200


def test_a_killed_daemon_keeps_whole_commits_and_nothing_of_others(tmp_path):
    with Udd(new_domain(tmp_path / "node")) as node:
        assert not (node.data_dir / "records").exists()
        organisation(node.client())
        api = Api(node.url, node.token)
        c = api.create()
        hash_ = api.upload(c, b"file")
        api.push(c, [record("a", reference(b"file"))], schemas=NOTES)
        session = api.stage(c, [record(f"r{n}") for n in range(20_000)])
        copy_embedded_store(node.data_dir, tmp_path / "copy")
        assert api.ask("POST", f"{session}/commit?async=true", None, node.token).status == 202
        node.kill()
        api = Api(node.start().url, node.token)
        assert api.read(f"{c}/versions/latest")["recordCount"] in (1, 20_001)
        assert fetch(api.get(f"{c}/files/{hash_}").headers["location"]).body == b"file"
        assert api.commit(session).json["recordCount"] == 20_001
        with RecordsClient(node.url) as anyone:
            assert len(anyone.log("acme/notes").entries) == 2
        node.stop()
    assert check_embedded_store(tmp_path / "copy") == 2


def test_two_nodes_share_one_store_and_one_signing_key(tmp_path, shared_store):
    database, files = shared_store()
    options = "--records-db", database, "--records-files", files
    with Udd(new_domain(tmp_path / "a"), *options) as a, Udd(None, *options) as b:
        organisation(a.client())
        here, there = Api(a.url, a.token), Api(b.url, b.token)
        c = f"collections/_/{here.read(here.create())['id']}"
        hash_ = there.upload(c, b"file")
        there.commit(here.stage(c, [record("a", reference(b"file"))], schemas=NOTES))
        assert fetch(here.get(f"{c}/files/{hash_}").headers["location"]).body == b"file"
        sessions = [api.stage(c, [record(api.url)]) for api in (here, there)]
        with ThreadPoolExecutor(2) as pool:
            answers = pool.map(Api.commit, (here, there), sessions)
            assert sorted(answer.status for answer in answers) == [201, 409]
        here.push(c, [record("b")])
        with RecordsClient(a.url) as anyone:
            assert len(anyone.log("acme/notes").entries) == 3
            assert pull_folder(anyone, "acme/notes", tmp_path / "pulled").files == 1


def test_a_wrong_store_stops_the_start_and_keeps_its_password(tmp_path):
    url = f"postgresql://ud:hunter2@127.0.0.1:{free_port()}/records"
    start = "--ephemeral", "--listen", "127.0.0.1:0", "--records-db", url
    assert "needs --records-files" in udd(*start, check=False).stderr
    failed = udd(*start, "--records-files", tmp_path, check=False)
    assert failed.stderr.startswith("udd: cannot open the records database")
    assert "hunter2" not in failed.stderr


def test_a_daemon_starts_and_describes_its_routes_without_the_records_libraries():
    script = """
import sys, ud_client, ud_server
with ud_server.ephemeral() as server, ud_client.Client(server.url, server.token) as client:
    assert "ud_proto.records" not in sys.modules
    assert b"/api/records/batch" in client.request("GET", "/api/openapi.json").body
    print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ud_server.records.mount" in loaded
    assert not {"sqlalchemy", "jsonschema_rs", "obstore", "psycopg"} & set(loaded)


def test_a_key_revoked_while_its_body_is_on_the_way_changes_nothing(directory):
    client, api = directory
    acme = organisation(client)
    made, body = client.create_key(acme, "write"), b'{"slug": "late"}'
    url = urlsplit(api.url)
    with RawClient((url.hostname, url.port)) as raw:
        head = (
            f"POST /api/accounts/acme/collections HTTP/1.1\r\nhost: {url.netloc}\r\n"
            f"authorization: Bearer {made.key}\r\ncontent-length: {len(body)}\r\n"
            "expect: 100-continue\r\n\r\n"
        )
        assert raw.ask(head.encode())[0] == 100
        client.revoke_key(acme, made.id)
        assert raw.ask(body)[0] == 401
    assert api.read("accounts/acme/collections", api.writer) == []


def test_names_that_are_also_words_of_a_route_reach_their_own(directory):
    client, api = directory
    organisation(client)
    c = api.create()
    api.push(c, [record("history"), record("a/history")], schemas=NOTES)
    for id_ in "history", "a/history":
        assert api.read(f"{c}/records/Note/{id_}/history")["id"] == id_
        assert api.read(f"{c}/versions/latest/records/Note/{id_}")["id"] == id_
    assert api.get("records/batch/provenance").refusal == (404, "Record not found")
    for method, path in ("PUT", "schemas"), ("GET", "schemas/"), ("GET", "collections//notes"):
        assert api.ask(method, path).refusal == (404, "Not found")
    assert api.get("schemas/%ff").refusal == (404, "Schema not found")
