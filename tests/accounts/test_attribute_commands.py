"""Attribute rights and the last admin, through both clients and ``ud``, on a real daemon."""

import anyio
import pytest

import ud_server
from tests.accounts.company import SSH_KEY
from tests.accounts.test_commands import admin, ud
from ud_client import AsyncClient, Client
from ud_proto.errors import LastAdmin

__all__ = ["admin", "ud"]

KIT = "/Sales/Kit Marsh"


def test_hiding_opening_and_self_service(ud, admin, monkeypatch):
    ud("schema define Acme-salary --class user --syntax integer --alias salary --hidden")
    ud(f"set '{KIT}' Acme-salary 987654")
    ud("grant read kit /")
    ud("group add oncall kit")
    key = admin.create_key(KIT, "admin").key

    def as_kit(line, **options):
        with monkeypatch.context() as patch:
            patch.setenv("UD_TOKEN", key)
            return ud(line, **options)

    def shown():
        lines = (f"get '{KIT}'", "search (uid=kit)  --json", "export --format ldif -")
        return {"987654" in as_kit(line) for line in lines}

    assert shown() == {False}
    assert "hidden, opened to /oncall until" in ud("schema open salary oncall --for 8h")
    assert shown() == {True}
    assert ud("schema close salary oncall") == "Acme-salary: hidden\n"
    assert shown() == {False}
    assert ud("schema unhide Acme-salary") == "Acme-salary: not hidden\n"
    assert shown() == {True}
    assert "admin of the root" in as_kit("schema hide salary", status=1)
    assert "cannot be hidden" in ud("schema hide uid", status=1)
    assert "no attribute" in ud("schema hide nonsense", status=1)

    as_kit(f"add '{KIT}' Std-sshPublicKey '{SSH_KEY}'")
    ud("schema self-service telephoneNumber")
    as_kit(f"set '{KIT}' Std-telephoneNumber 1")
    ud("schema self-service telephoneNumber --off")
    as_kit(f"set '{KIT}' Std-telephoneNumber 2", status=1)


def test_what_was_hidden_is_hidden_after_an_export_and_an_import(ud, admin, monkeypatch):
    admin.define_attribute("Acme-salary", "user")
    admin.define_attribute("Acme-salary", "user", hidden=True)
    admin.open_attribute("Acme-salary", "/oncall")
    ud("export all.ldif")
    with ud_server.ephemeral() as server, Client(server.url, server.token) as other:
        monkeypatch.setenv("UD_URL", server.url)
        monkeypatch.setenv("UD_TOKEN", server.token)
        ud("import all.ldif")
        assert "Acme-salary" in {one.name for one in other.schema().attributes if one.hidden}


def test_an_import_finds_a_private_key_before_it_writes(ud, admin, tmp_path):
    rows = [f"ann,{SSH_KEY}", "bo,-----BEGIN OPENSSH PRIVATE KEY----- c2VjcmV0"]
    (tmp_path / "keys.csv").write_text("\n".join(["uid,sshPublicKey", *rows]))
    usn = admin.node().usn
    ud("import keys.csv --dry-run", status=1)
    ud("import keys.csv", status=1)
    assert admin.node().usn == usn
    ud("import keys.csv --skip sshPublicKey")


def test_the_last_admin(ud, admin):
    ud("grant admin kit /")
    for line in ("user disable kit", "grant admin kit / --remove", "delete /Sales --yes"):
        assert "--confirm-last-admin" in ud(line, status=1)
    ud("user disable kit --confirm-last-admin")
    ud("user enable kit")

    async def delete():
        async with AsyncClient(admin.url, admin.token) as client:
            confirming = client.confirming_last_admin()
            with pytest.raises(LastAdmin):
                await client.delete(KIT)
            await confirming.delete(KIT)

    anyio.run(delete)
    assert not admin.children("/Sales")
