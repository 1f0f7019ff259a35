"""A clear password that its user could not choose here is kept, and the report names the user."""

import json

import pytest

from tests.transfer.files import entry, group, signs_in, ssha

SYNC = ("--sync", "--yes", "--source", "old")
GOOD, OTHER = "Tulip Zebra 93 oak", "Quartz Heron 41 elm"
KIT, LONG = "member: cn=Kit,dc=x", "Std-minPasswordLength: 30"


def kit(password):
    return entry("cn=Kit", "uid: kit", "sn: Vandersloot", f"userPassword: {password}")


def named(report):
    return [one["entry"] for one in report["notes"] if "could not choose" in one["reason"]]


@pytest.mark.parametrize("password", ["Xq7#pL", "password123456", "Vandersloot1990"])
def test_a_weak_password_works_and_is_named(load, client, password):
    report = load(kit(password), *SYNC)
    assert named(report) == ["cn=Kit,dc=x"] and password not in json.dumps(report)
    assert signs_in(client, "kit", password)
    assert not named(load(kit(password), *SYNC))


@pytest.mark.parametrize("password", [GOOD, ssha("short")])
def test_a_good_password_or_a_hash_is_not(load, password):
    assert not named(load(kit(password)))


@pytest.mark.parametrize(
    ("before", "after", "is_named"),
    [
        ("", f"dn: dc=x\nobjectClass: domain\n{LONG}\n\n", True),
        ("", group("cn=A", KIT) + group("cn=B", "member: cn=A,dc=x", LONG), True),
        (group("cn=A", KIT, LONG), group("cn=A", KIT, LONG), True),
        (group("cn=A", KIT, LONG), group("cn=A", LONG), False),
        (group("cn=A", KIT, LONG), group("cn=A", KIT), False),
        (group("cn=A", KIT, LONG), "", False),
    ],
    ids=["domain", "joins", "stays", "leaves", "rule-dropped", "group-deleted"],
)
def test_the_policy_is_the_one_after_the_import(load, before, after, is_named):
    load(kit(GOOD) + before, *SYNC)
    assert bool(named(load(kit(OTHER) + after, *SYNC, "--dry-run"))) == is_named
