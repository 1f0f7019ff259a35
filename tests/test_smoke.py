"""A short walk through every library that we depend on, for ``.ci/check-lowest-versions``."""

import json

import anyio
import ldap3
import pytest

import ud_server
from tests.fabric.fleet import Fleet, converged, has
from tests.stored.write_folder import FILE, client_of, write_records
from ud_client import AsyncClient
from ud_client.cli import main as ud
from ud_client.records import pull_folder
from ud_proto.records import RecordsError


@pytest.fixture
def server():
    with ud_server.ephemeral(ldap=True) as server:
        yield server


def test_two_nodes_replicate_and_restart(tmp_path):
    with Fleet(tmp_path) as fleet:
        first = fleet.found()
        second = fleet.join(first, "dc2")
        for node, name in (first, "Ada"), (second, "Bo"):
            with node.client() as client:
                client.create("/", name, "user")
        converged(first, second)
        first.stop()
        assert has(first.start(), "/Bo") and has(second, "/Ada")
        assert "Traceback" not in first.output + second.output


def test_records_are_pushed_checked_and_pulled(server, tmp_path):
    with client_of(server) as client:
        write_records(client)
        fields = {"code": {"type": "string", "pattern": "^\\d+$"}, "size": {"type": "number"}}
        schema = {"type": "object", "properties": fields}
        session = client.open_push(
            "library/papers", schemas={"Paper": {"type": "object"}, "Part": schema}
        )
        # As people write it, which is not the canonical form that the quick path expects.
        valid = b'{"data": {"code": "7", "size": 1e-7}, "type": "Part", "id": "valid"}'
        client.send_records(session, [valid])
        invalid = json.dumps({"id": "invalid", "type": "Part", "data": {"code": "x"}}).encode()
        for line in invalid, b"{":
            with pytest.raises(RecordsError) as refused:
                client.send_records(session, [line])
            assert refused.value.status in (400, 422)
        client.commit(session)
        pull_folder(client, "library/papers", tmp_path / "papers")
        assert len(list(client.records("library/papers"))) == 4
    assert [path.read_bytes() for path in (tmp_path / "papers" / "files").iterdir()] == [FILE]


def test_imported_and_new_passwords_bind_over_ldap(server, tmp_path, monkeypatch):
    hashes = {
        "ada": "$2b$04$MlY5ItcD6rVqpo2WanRhMOeN.2WLDGwFoLAAHrhpOlwpx4Cuzh5zW",
        "bo": "$1$oem/q6vt$zo2utQ8en/29QyVrga4Yp.",
    }
    (tmp_path / "people.ldif").write_text(
        "dn: dc=example\nobjectClass: domain\n\n"
        + "".join(
            f"dn: uid={uid},dc=example\nobjectClass: inetOrgPerson\nuid: {uid}\ncn: {uid}\n"
            f"userPassword: {{CRYPT}}{hash_}\n\n"
            for uid, hash_ in hashes.items()
        )
    )
    monkeypatch.setenv("UD_URL", server.url)
    monkeypatch.setenv("UD_TOKEN", server.token)
    assert ud(["import", str(tmp_path / "people.ldif")]) == 0
    with client_of(server) as client:
        client.set_password(
            client.create("/", "Cy", "user", {"Std-uid": "cy"}), "sesame heron quilt"
        )
    passwords = dict.fromkeys(hashes, "open sesame") | {"cy": "sesame heron quilt"}
    for uid, password in passwords.items():
        with ldap3.Connection(server.ldap_url, uid, password, auto_bind=True) as connection:
            dn = connection.extend.standard.who_am_i().removeprefix("dn:")
            assert connection.search(dn, f"(uid={uid})", ldap3.BASE)


def test_the_async_client_reads_what_it_wrote(server):
    async def write_and_read():
        async with AsyncClient(server.url, server.token) as client:
            await client.create("/", "Kit", "user", {"email": "kit@example.org"})
            return await client.attributes("/Kit")

    assert anyio.run(write_and_read)["email"] == ["kit@example.org"]


def test_the_conformance_kit_passes(server, monkeypatch):
    monkeypatch.setenv("UD_TOKEN", server.token)
    assert ud(["conformance", server.url, "--seed", "1", "--sequences", "1"]) == 0
