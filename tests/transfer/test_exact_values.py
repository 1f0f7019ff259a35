"""Values in which letter case or a space decides who gets in."""

import pytest

from tests.transfer.files import change, entry, members, reasons, signs_in, ssha

PASSWORD = " Tulip Zebra 93 "


def wheel(*logins):
    lines = (f"memberUid: {login}" for login in logins)
    return entry("cn=wheel", "gidNumber: 10", *lines, kind="posixGroup")


@pytest.mark.parametrize("options", [[], ["--sync", "--yes"]])
def test_a_member_uid_in_another_case_is_no_member(load, client, options):
    cat = entry("uid=cat", "uid: cat")
    for _ in range(2):
        assert "memberUid Cat" in reasons(load(cat + wheel("Cat"), *options)["leftOut"])
        assert client.attributes("/wheel").keys().isdisjoint(["member", "Std-localMember"])
    load(change("cn=wheel", "modify", "add: memberUid", "memberUid: CAT"))
    assert members(client, "/wheel") == []
    load(cat + wheel("Cat", "cat"), *options)
    assert members(client, "/wheel") == ["/cat"]
    load(cat + wheel("Cat"), "--sync", "--yes")
    assert members(client, "/wheel") == []


def test_a_member_uid_that_finds_a_user_from_elsewhere_names_them(load, client):
    client.create("/", "Bea Ackup", "user", {"Std-uid": "backup"})
    text = entry("uid=cat", "uid: cat") + wheel("cat", "backup")
    notes = reasons(load(text)["notes"])
    assert "/Bea Ackup" in notes and "/cat" not in notes
    assert "/Bea Ackup" not in reasons(load(text)["notes"])


@pytest.mark.parametrize(
    ("text", "password"),
    [
        (f"Login,Password\nkit,{PASSWORD}\n", PASSWORD),
        (f"Password;Login\n{PASSWORD}; kit\n", PASSWORD),
        (f'Login,Password\nkit, "{PASSWORD}"\n', PASSWORD),
        ("Login, Password\nkit, Tulip Zebra 93\n", "Tulip Zebra 93"),
        (f"Login,Password\nkit, {ssha(PASSWORD)} \n", PASSWORD),
    ],
)
def test_a_password_keeps_its_spaces(load, client, text, password):
    load(text)
    assert signs_in(client, "kit", password)


def test_a_lock_mark_with_spaces_is_no_password(load):
    assert load("Login,Password\nkit, * \n")["passwords"] == 0
