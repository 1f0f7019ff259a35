"""Both clients against a real server."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from uuid import UUID, uuid4

import anyio
import pytest

import ud_client
from tests.client.drivers import both_clients
from tests.daemons import Udd
from tests.server.certificates import self_signed
from ud_client import AsyncClient, Batch, ConnectionFailed, with_meta
from ud_proto import errors

UNIT = "organizationalUnit"


@both_clients
def test_an_object_is_named_by_path_guid_or_payload(client):
    unit = client.create("/", "R&D 100% ü?#", UNIT)
    kit = client.create(unit, "..", "user")
    for target in ("/r&d 100% Ü?#/..", kit.id.upper(), UUID(kit.id), kit):
        assert client.get(target).id == kit.id
    assert client.get("/").parent is None
    with pytest.raises(errors.BadObjectId, match="starts with /"):
        client.get("Kit")
    with pytest.raises(errors.NameInUse):
        client.create(unit, "..", "group")


@both_clients
def test_native_values_come_back_as_they_went(client):
    moment = datetime(2031, 2, 3, 4, 5, 6, 7, timezone(timedelta(hours=2)))
    values = {"Std-uidNumber": 1001, "Std-disabled": False, "Std-accountExpires": moment}
    kit = client.create("/", "Kit", "user", values | {"email": ("a@x", "b@x")})
    assert client.attributes(kit) == {
        "email": ["a@x", "b@x"],
        **{name: [value] for name, value in values.items()},
    }
    assert client.attributes(kit)["Std-disabled"][0] is False
    with pytest.raises(ValueError, match="time zone"):
        client.set(kit, "Std-accountExpires", datetime(2031, 1, 1))
    for wrong in (1.5, None, b"bytes", {"value": "x"}):
        with pytest.raises(TypeError):
            client.set(kit, "description", wrong)


@both_clients
def test_a_path_is_an_object_only_where_the_attribute_is_a_reference(client):
    kit = client.create("/", "Kit", "user", {"Std-homeDirectory": "/Kit"})
    team = client.create("/", "Team", "group", {"description": "/Kit"})
    client.add(team, "member", with_meta("/Kit", expiry=datetime(2031, 1, 1, tzinfo=UTC)))
    assert client.attributes(team) == {"description": ["/Kit"], "member": [kit.id]}
    assert client.get(team).attributes[1].values[0].meta == {"expiry": ["2031-01-01T00:00:00Z"]}
    client.remove(team, "member", "/Kit")
    client.set(team, "description", [])
    assert client.attributes(team) == {}


@both_clients
def test_a_conditional_write_fails_after_another(client):
    kit, etag = client.get_with_etag(client.create("/", "Kit", "user"))
    client.set(kit, "surname", "One", if_match=etag)
    with pytest.raises(errors.PreconditionFailed):
        client.delete(kit, if_match=etag)


@both_clients
def test_a_batch_is_all_or_nothing(client):
    batch, kit = Batch(), uuid4()
    batch.create("/", "Lab", UNIT)
    batch.create("/Lab", "Kit", "user", id=kit)
    batch.create("/Lab", "Team", "group", {"member": kit})
    batch.set(kit, "Std-uidNumber", 7)
    batch.move(kit, parent="/", name="Kat")
    assert client.batch(batch)[1] == client.resolve("/Kat") == str(kit)
    batch = Batch()
    batch.remove("/Lab/Team", "member", "/Kat")
    batch.delete("/")
    with pytest.raises(errors.RootIsProtected):
        client.batch(batch)
    assert client.get("/Lab/Team").values("member") == [str(kit)]


@both_clients
def test_delete_restore_and_shred(client):
    client.delete(client.create("/", "Lab", "group"))
    lab = client.create("/", "Lab", UNIT)
    client.create(client.create(lab, "Inner", UNIT), "Kit", "user")
    assert [(depth, child.name) for depth, child in client.walk(lab)] == [(1, "Inner"), (2, "Kit")]
    assert len(list(client.walk(lab, depth=1))) == 1
    client.delete("/Lab")
    assert client.restore("/lab", subtree=True).id == lab.id
    assert client.count_subtree(lab).alive == 3
    assert client.shred("/Lab").stage == "shredded"
    assert client.node().morgue_size == len(client.morgue()) == 4


@both_clients
def test_an_attribute_is_defined_extended_and_removed(client):
    guid = client.define_attribute("Acme-floor", "user", syntax="integer")
    assert client.define_attribute("acme-FLOOR", ["user", "group"], syntax="integer") == guid
    team = client.create("/", "Team", "group", {"Acme-floor": 3})
    assert client.attributes(team) == {"Acme-floor": [3]}
    with pytest.raises(errors.NameInUse):
        client.define_attribute("Acme-floor", "user")
    with pytest.raises(errors.FacetHasValues):
        client.undefine_attribute("Acme-floor")
    client.set(team, "Acme-floor", [])
    client.undefine_attribute("Acme-floor")
    client.define_attribute("Acme-floor", "group")
    client.set(team, "Acme-floor", "007")
    assert client.attributes(team) == {"Acme-floor": ["007"]}


@both_clients
def test_tls_needs_a_trusted_certificate(connect, tmp_path):
    certificate, key = self_signed(tmp_path)
    with Udd(None, "--tls-cert", certificate, "--tls-key", key) as daemon:
        with pytest.raises(ConnectionFailed, match="certificate verify failed"):
            connect(daemon.url, daemon.token).get("/")
        client = connect(daemon.url, daemon.token, trust=certificate)
        assert client.get(client.create("/", "Kit", "user")).name == "Kit"


@both_clients
def test_a_body_refused_halfway_still_gets_its_error(client):
    with pytest.raises(errors.TooLarge):
        client.set("/", "description", "x" * (40 << 20))
    assert client.get("/").values("description") == []


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(lambda n: client.create("/", f"u{n}", "user").name, range(100)))
    assert names == [f"u{n}" for n in range(100)]


def test_a_burst_of_tasks_shares_a_client(server):
    async def burst():
        async with AsyncClient(server.url, server.token) as client:
            async with anyio.create_task_group() as tasks:
                for number in range(300):
                    tasks.start_soon(client.create, "/LostAndFound", f"u{number}", "user")
            return await client.children("/LostAndFound")

    assert len(anyio.run(burst)) == 300


def test_every_public_name_loads():
    assert {"AsyncClient", "Batch", "Client", "DirectoryError"} <= set(ud_client.__all__)
    assert all(getattr(ud_client, name).__name__ == name for name in ud_client.__all__)


def test_a_type_checker_sees_each_client_as_it_behaves(tmp_path):
    (tmp_path / "use.py").write_text(
        "from typing import assert_type\n"
        "from ud_client import AsyncClient, Client\n"
        "async def use(blocking: Client, awaited: AsyncClient) -> None:\n"
        "    assert_type(blocking.get('/').name, str)\n"
        "    assert_type((await awaited.get('/')).usn_changed, int)\n"
        "    async for depth, _ in awaited.walk():\n"
        "        assert_type(depth, int)\n"
        "    blocking.get(1)  # type: ignore[arg-type]\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "use.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
