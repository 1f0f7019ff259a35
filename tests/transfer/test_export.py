import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.transfer.files import binary, contents, entry, members, signs_in
from ud_client import Client, with_meta
from ud_client.transfer.csv_cells import from_cell, to_cell
from ud_client.transfer.excerpt import take_excerpt
from ud_server import ephemeral

SAMPLES = Path(__file__).parents[3] / "shared" / "ldif"
SCHEMA = "/Configuration/Schema"


def copied(ud, path):
    """What a new domain holds once it has imported an export."""
    ud("export", path)
    original = ud.server
    with ephemeral() as ud.server, Client(ud.server.url, ud.server.token) as copy:
        ud("import", path)
        assert ud.json("import", path)["changed"] == 0
        found = contents(copy)
    ud.server = original
    return found


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample dumps are kept outside the project")
@pytest.mark.parametrize(
    ("sample", "created", "team", "size"),
    [
        ("openldap-test.ldif", 18, "/Groups/All Staff", 11),
        ("389ds-example_com.slapcat.ldif", 13, "/Groups/group4", 5),
    ],
)
def test_other_servers_dumps_import_and_round_trip(
    ud, client, tmp_path, sample, created, team, size
):
    assert ud.json("import", SAMPLES / sample)["created"] == created
    assert len(members(client, team)) == size
    assert signs_in(client, "bjensen", "bjensen") == sample.startswith("openldap")
    assert copied(ud, tmp_path / "copy.ldif") == contents(client)


@pytest.mark.parametrize("ending", ["ldif", "csv"])
def test_a_directory_round_trips(ud, load, client, tmp_path, ending):
    load(entry("uid=ann", binary("jpegPhoto", b"\xff\x00"), "cn;lang-de: Änne", "cn: Ann A"))
    sales = client.create("/", "Sales, =North", "organizationalUnit")
    texts = ["=1+1", " padded ", "two\nlines", "'quoted", ":colon", "+1 555", "007", ""]
    values = {"description": texts, "Std-uidNumber": 7, "Std-disabled": True, "Std-manager": "/ann"}
    kit = client.create(sales, "#Kit <ø>", "user", values)
    until = datetime(2099, 1, 1, tzinfo=UTC)
    team = client.create(
        "/LostAndFound", "Team", "group", {"member": [with_meta(kit, expiry=until), "/ann"]}
    )
    client.add(sales, "Std-readers", with_meta(team, expiry=until))
    client.create("/", "laptop", "computer")
    assert copied(ud, tmp_path / f"copy.{ending}") == contents(client)
    assert (tmp_path / f"copy.{ending}").stat().st_mode & 0o777 == 0o600


def test_ldif_carries_the_directorys_own_definitions(ud, client, tmp_path):
    client.define_attribute("com.acme-floor", "group", syntax="integer")
    facet = f"{SCHEMA}/com.acme/floorFacet"
    client.create(
        f"{SCHEMA}/com.acme", "printer", "classDefinition", {"facets": facet, "dnPrefix": "CN"}
    )
    client.create("/", "Laser", "com.acme-printer", {"com.acme-floor": 2})
    client.create("/", "Kit", "user", {"attachedFacets": facet, "com.acme-floor": 3})
    assert copied(ud, tmp_path / "copy.ldif") == contents(client)


def test_a_formula_is_exported_as_text(ud, client):
    client.create("/", "Kit", "user", {"displayName": "=HYPERLINK(A1)"})
    (row,) = csv.DictReader(ud("export", "--format", "csv", "--base", "/Kit").splitlines())
    assert row["displayName"] == "'=HYPERLINK(A1)"


@given(st.text("'=+-@ \t\ra1") | st.text())
def test_a_cell_is_never_a_formula_and_reads_back(value):
    assert not to_cell(value).lstrip().startswith(("=", "+", "-", "@"))
    assert from_cell(to_cell(value)) == value


def test_json_lines_of_what_matches(ud, client):
    kit = client.create("/", "Kit", "user", {"surname": "Roe"})
    client.create("/", "Team", "group")
    lines = ud("export", "--format", "jsonl", "--filter", "(objectClass=user)").splitlines()
    assert [json.loads(line) for line in lines] == [
        {"id": kit.id, "path": "/Kit", "class": "user", "attributes": {"surname": ["Roe"]}}
    ]


def test_a_part_is_spelled_as_the_whole_is_and_reads_no_more_than_it_names(ud, client):
    client.set("/Configuration", "Std-ldapSuffix", "dc=x")
    client.create("/", "Acme", "organizationalUnit", {"Std-rdnType": "o"})
    client.create("/Acme", "kit", "user", {"Std-rdnType": "uid", "Std-uid": "kit"})
    unrelated = client.create("/Acme", "ann", "user")
    client.create("/", "Teams", "organizationalUnit", {"Std-rdnType": "ou"})
    team = client.create("/Teams", "Ops", "group", {"member": "/Acme/kit"})
    part = ud("export", "--base", "/Teams/Ops")
    assert "dn: CN=Ops,ou=Teams,dc=x\n" in part
    assert "member: uid=kit,o=Acme,dc=x\n" in part
    assert part in ud("export")
    chosen, snapshot = client.run(take_excerpt(team.id, None))
    assert [found.id for found in chosen] == [team.id]
    assert unrelated.id not in snapshot.objects
