"""A department that is named like a group, a user or a computer is not that object."""

import pytest

from tests.transfer.files import entry, members, reasons

SYNC = ("--sync", "--yes")
STAFF = "login,parent\nkit,IT\nal,IT/Desk\n"


def users(client):
    return sorted(one.path for one in client.search() if one.class_ == "user")


@pytest.mark.parametrize("mode", [(), ("--update",), SYNC])
@pytest.mark.parametrize("kind", ["group", "user", "computer"])
def test_a_department_gets_an_ou_of_its_own(load, client, kind, mode):
    client.create("/", "IT", kind)
    assert f"/IT (ou), since /IT is a {kind}" in reasons(load(STAFF, *mode)["renamed"])
    assert load(STAFF, *mode)["changes"] == []
    client.delete("/IT")
    assert load(STAFF, *mode)["changes"] == []
    assert users(client) == ["/IT (ou)/Desk/al", "/IT (ou)/kit"]


def test_the_groups_cell_still_means_the_group(load, client):
    client.create("/", "IT", "group")
    client.create("/", "IT (ou)", "group")
    file = "login,parent,groups\nkit,IT,IT\nal,IT (2 ou),\n"
    load(file, *SYNC)
    assert members(client, "/IT") == ["/IT (3 ou)/kit"]
    assert load(file, *SYNC)["changes"] == []


@pytest.mark.parametrize("mode", [("--update",), (*SYNC, "--adopt")])
@pytest.mark.parametrize("heading", ["login", "name"])
def test_those_who_are_under_the_group_move_out(load, client, heading, mode):
    client.create("/", "IT", "group")
    load(f"{heading},parent\nkit,\nal,Desk\n", "--into", "/IT")
    kit, file = client.resolve("/IT/kit"), STAFF.replace("login", heading)
    load(file, *mode)
    assert users(client) == ["/IT (ou)/Desk/al", "/IT (ou)/kit"]
    assert client.resolve("/IT (ou)/kit") == kit and load(file, *mode)["changes"] == []


def test_a_file_can_give_the_group_as_the_parent(load, client):
    report = load("path,class\n/IT,group\n/IT/kit,user\n")
    assert users(client) == ["/IT/kit"] and "with rows under it" in reasons(report["notes"])


def test_our_export_leaves_a_groups_children_where_they_are(load, client, ud, tmp_path):
    client.create("/", "IT", "group")
    client.create("/IT", "kit", "user")
    load("login,parent\nal,IT\n")
    ud("export", tmp_path / "out.csv", "--filter", "(name=kit)")
    assert load((tmp_path / "out.csv").read_bytes(), "--update")["changes"] == []
    assert users(client) == ["/IT (ou)/al", "/IT/kit"]


@pytest.mark.parametrize("mode", [(), SYNC])
def test_a_dn_means_the_group_only_by_its_own_rdn(load, client, mode):
    client.create("/", "IT", "group")
    client.create("/", "Ops", "group")
    file = entry("uid=kit,ou=IT") + entry("uid=al,cn=Ops")
    load(file, *mode)
    assert users(client) == ["/IT (ou)/kit", "/Ops/al"]
    assert load(file, *mode)["changes"] == []
