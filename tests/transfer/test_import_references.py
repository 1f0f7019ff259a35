"""A reference means what it would in a first import of the file."""

from uuid import uuid4

import pytest

from tests.transfer.files import entry, group, members, reasons, unit

SYNC = ("--sync", "--yes")


def manager(client, path):
    held = [one for one in client.get(path).attributes if one.name.endswith("manager")]
    return [value.ref_path for one in held for value in one.values]


@pytest.mark.parametrize("new", ["cn=Ivy,ou=Former", "cn=Eve,ou=People"])
def test_an_old_dn_names_nobody(load, client, new):
    old = "cn=Ivy,ou=People,dc=x"
    rest = entry("cn=Al,ou=People", f"manager: {old}") + group("cn=admins", f"member: {old}")
    load(entry("cn=Ivy,ou=People", "uid: ivy") + rest, *SYNC)
    load(entry(new, "uid: ivy") + rest, *SYNC)
    assert members(client, "/admins") == manager(client, "/People/Al") == []
    assert load(entry(new, "uid: ivy") + rest, *SYNC)["changes"] == []


def test_an_old_dn_names_the_newcomer_who_has_it(load, client):
    admins = group("cn=admins", "member: cn=Ivy,ou=People,dc=x")
    load(entry("cn=Ivy,ou=People", "uid: ivy") + admins, *SYNC)
    load(
        entry("cn=Ivy,ou=Former", "uid: ivy") + entry("cn=Ivy,ou=People", "uid: i2") + admins, *SYNC
    )
    assert members(client, "/admins") == ["/People/Ivy"]


@pytest.mark.parametrize(("listed", "expected"), [("Old", []), ("New", ["/New/Bo"])])
def test_an_object_from_elsewhere_moves_with_its_parent(load, client, listed, expected):
    guid = f"entryUUID: {uuid4()}"
    load(unit("ou=Old", guid) + group("cn=admins"), *SYNC)
    client.create("/Old", "Bo", "user")
    renamed = unit("ou=New", guid) + group("cn=admins", f"member: cn=Bo,ou={listed},dc=x")
    load(renamed, *SYNC)
    assert members(client, "/admins") == expected
    assert load(renamed, *SYNC)["changes"] == []


def test_an_old_path_names_nobody(load, client):
    for parent, expected in (("Sales", ["/Sales/kit"]), ("IT", [])):
        load(f"login,parent,manager\nkit,{parent},\nal,,/Sales/kit\n", *SYNC)
        assert manager(client, "/al") == expected


@pytest.mark.parametrize("heading", ["Manager", "Manager ID", "Supervisor employee number"])
@pytest.mark.parametrize("key", ["Employee number", "Badge"])
def test_a_manager_by_number(load, client, heading, key):
    file, options = f"{key},login,{heading}\n2,bo,1\n1,al,\n", (*SYNC, "--key", key)
    load(file, *options)
    assert manager(client, "/bo") == ["/al"]
    assert load(file, *options)["changes"] == []


def test_a_number_means_only_someone_of_the_same_source(load, client):
    load("employeeNumber,login\n1,al\n", "--source", "hr")
    load("employeeNumber,login,Manager,Manager ID\n2,bo,Mr Poe,1\n", "--source", "hr")
    load("employeeNumber,login,Manager ID\n3,cy,1\n", "--source", "shop")
    assert (manager(client, "/bo"), manager(client, "/cy")) == (["/al"], [])
    assert client.attributes("/bo")["Imported-managerName"] == ["Mr Poe"]


@pytest.mark.parametrize(
    ("heading", "name"),
    [("Desk", "al"), ("id", "?"), ("Employee ID", "?"), ("employeeNumber", "?")],
)
def test_a_managers_name_counts_where_the_file_has_no_numbers(load, client, heading, name):
    file = f"{heading},login,Manager,Manager ID\n1,al,,\n2,bo,{name},1\n"
    for options in ((), ("--update",)):
        load(file, *options)
        assert manager(client, "/bo") == ["/al"]


@pytest.mark.parametrize(("key", "boss"), [("Badge", "/al"), ("login", "/kit")])
def test_a_managers_number_counts_where_it_is_the_chosen_key(load, client, key, boss):
    file = "Badge,login,Manager,Manager ID\n1,al,,\n2,kit,,\n3,bo,Kit,1\n"
    for options in ((), ("--update",)):
        load(file, "--key", key, *options)
        assert manager(client, "/bo") == [boss]


@pytest.mark.parametrize("absent", ["disable", "delete"])
@pytest.mark.parametrize("cell", ["1", "al", "Al Poe", "/Al Poe"])
def test_a_manager_who_has_left_is_reported_as_such(load, client, cell, absent):
    file = f"employeeNumber,name,login,manager\n2,Bo,bo,{cell}\n"
    load(file + "1,Al Poe,al,\n", *SYNC)
    report = load(file, *SYNC, "--absent", absent)
    assert "/Al Poe is no longer in the file" in reasons(report["leftOut"])
    assert manager(client, "/Bo") == []


@pytest.mark.parametrize("class_", ["user", "group"])
def test_nothing_from_elsewhere_stands_in_for_a_number(load, client, class_):
    file = "class,employeeNumber,name,members\nuser,100,Kit,\ngroup,,Ops,100\n"
    load(file, *SYNC)
    assert members(client, "/Ops") == ["/Kit"]
    client.create("/", "100", class_, {"Std-uid": "100"} if class_ == "user" else {})
    assert "member 100: no one" in reasons(load(file, *SYNC)["leftOut"])
    assert members(client, "/Ops") == []


def test_a_name_that_fits_two_says_so(load):
    file = "login,name,parent,manager\na,Ann Wu,A,\nb,Ann Wu,B,\nc,Cy,A,Ann Wu\n"
    assert "it fits /A/Ann Wu and /B/Ann Wu" in reasons(load(file)["leftOut"])
