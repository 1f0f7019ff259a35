"""What was hidden stays hidden through an export and an import."""

from datetime import UTC, datetime

import pytest

from ud_client import Client
from ud_server import ephemeral

PHONE, SALARY, SSH = "Std-telephoneNumber", "Acme-salary", "Std-sshPublicKey"


def rights(client):
    return {one.name: one for one in client.schema().attributes}


def seen_by_a_reader(client):
    reader = client.create("/", "reader", "user")
    client.grant("reader", reader, "/")
    with Client(client.url, client.create_key(reader, "read").key) as theirs:
        return repr([*theirs.search("(objectClass=user)")])


@pytest.fixture
def source(client):
    client.define_attribute(SALARY, "user", hidden=True)
    client.hide_attribute(PHONE)
    client.set_self_service(SSH, False)
    client.create(
        "/", "Kit", "user", {PHONE: "555 0100", SALARY: "98765 pounds", "surname": "Marsh"}
    )
    payroll = client.create("/", "payroll", "group")
    client.open_attribute(SALARY, payroll)
    client.open_attribute(PHONE, payroll, expiry=datetime(2099, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("name", "options"), [("a.ldif", ()), ("a.ldif", ["--new-ids"]), ("a.csv", ())]
)
def test_a_new_domain_hides_the_same(ud, source, tmp_path, name, options):
    ud("export", path := tmp_path / name)
    with ephemeral() as ud.server, Client(ud.server.url, ud.server.token) as copy:
        ud("import", path, *options)
        assert ["98765 pounds"] in copy.attributes("/Kit").values()
        seen = seen_by_a_reader(copy)
        assert "Marsh" in seen and "555 0100" not in seen and "98765 pounds" not in seen
        if name.endswith("ldif"):
            found = rights(copy)
            assert [(one.path, one.expiry) for one in found[SALARY].opened_to] == [
                ("/payroll", None)
            ]
            assert found[PHONE].opened_to[0].expiry.startswith("2099")
            assert not found[SSH].self_service
        usn = copy.node().usn
        assert ud.json("import", path, *options)["defined"] == [] and copy.node().usn == usn


def test_importing_again_takes_back_no_decision(ud, client, source, tmp_path):
    ud("export", path := tmp_path / "all.ldif")
    client.close_attribute(SALARY, "/payroll")
    client.unhide_attribute(PHONE)
    notes = str(ud.json("import", path)["notes"])
    assert not rights(client)[SALARY].opened_to and not rights(client)[PHONE].hidden
    assert "is not opened to" in notes and "decided otherwise" in notes


def test_spare_values_and_those_with_an_option_are_hidden_too(load, client):
    client.hide_attribute("displayName")
    values = "displayName: Secret 1\ndisplayName: Secret 2\ndisplayName;lang-fr: Secret 3\n"
    load("dn: cn=Kit,dc=x\nobjectClass: person\nsn: Marsh\n" + values)
    assert repr(client.attributes("/Kit")).count("Secret") == 3
    assert "Secret" not in seen_by_a_reader(client)


def test_a_heading_hides_its_column_under_whatever_name(load, client):
    load("login,Pay band;hidden\nkit,Secret\n", "--format", "csv", "--map", "Pay band=grade")
    assert client.attributes("/kit")["Imported-grade"] == ["Secret"]
    assert "Secret" not in seen_by_a_reader(client)
