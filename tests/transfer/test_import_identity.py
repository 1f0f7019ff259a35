"""Which row is which user: keys, namesakes, renames and moves."""

import pytest

from tests.transfer.files import entry, given_values, members, reasons, signs_in, ssha, unit

AL = "Name,Login,Email,Employee number,Groups\nAl Poe,al,al@x,7,Admins\n"


def users(client):
    found = client.search("(&(objectClass=user)(uid=*))")
    return {hit.path: hit.attributes["Std-uid"][0] for hit in found}


@pytest.mark.parametrize("options", [(), ["--update"], ["--sync", "--absent", "keep"]])
@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("Name,Login\nAl Poe,apoe2\n", "Al Poe (apoe2)"),
        ("Name,Email\nAl Poe,apoe2@x\n", "Al Poe (apoe2@x)"),
        ("Name,Email,Employee number\nAl Poe,al@x,8\n", "Al Poe (8)"),
    ],
)
def test_a_namesake_gets_an_account_of_its_own(load, client, row, name, options):
    client.create("/", "Admins", "group")
    load(AL)
    before = client.attributes("/Al Poe")
    assert f"becomes /{name}" in reasons(load(row, *options)["renamed"])
    assert client.attributes("/Al Poe") == before and members(client, "/Admins") == ["/Al Poe"]
    assert load(row, *options)["changes"] == []


def test_namesakes_in_one_file_keep_their_accounts_in_any_order(load, client):
    head, al, other = "Name,Login,Manager\n", "Al Poe,al,\n", "Al Poe,apoe2,\n"
    report = load(head + al + other + "Kit,kit,Al Poe\n")
    assert "manager Al Poe: no one" in reasons(report["leftOut"])
    expected = {"/Al Poe": "al", "/Al Poe (apoe2)": "apoe2", "/Kit": "kit"}
    assert users(client) == expected
    assert load(head + other + al, "--update")["changes"] == []
    assert users(client) == expected


def test_ldif_cannot_give_a_namesake_the_same_dn(load, client):
    load(entry("cn=Al Poe", "uid: al", "mail: al@x"))
    newcomer = entry("cn=Al Poe", "uid: apoe2")
    assert "--key dn" in reasons(load(newcomer, "--update", status=1)["problems"])
    load(entry("cn=Al Poe", "uid: alan", "mail: al@x"), "--update")
    load(entry("cn=Al Poe", "mail: new@x"), "--update")
    load(newcomer, "--update", "--key", "dn")
    assert users(client) == {"/Al Poe": "apoe2"}


def test_a_changed_login_name_or_parent_is_a_rename_or_a_move(load, client):
    head = "Name,Login,Employee number,Parent,Password\n"
    load(f"{head}Al Poe,al,7,Sales,{ssha('old secret')}\n")
    al, row = (
        client.resolve("/Sales/Al Poe"),
        "Name,Login,Employee number,Parent\nAl Roe,aroe,7,IT\n",
    )
    assert "is at /Sales/Al Poe by now" in reasons(load(row)["notes"])
    load(row, "--update")
    assert client.resolve("/IT/Al Roe") == al and signs_in(client, "aroe", "old secret")


def test_a_file_with_no_names_or_parents_moves_nobody(load, client):
    load("Name,Login,Employee number,Parent\nAl Poe,al,7,Sales\n,kit,8,Sales\n")
    load("Login,Employee number\napoe,7\nkat,8\n", "--update")
    assert users(client) == {"/Sales/Al Poe": "apoe", "/Sales/kat": "kat"}


def test_ldif_entries_move_by_their_keys(load, client):
    guid = "67cdfcea-eafa-1039-8831-152569770969"
    load(unit("ou=a", f"entryUUID: {guid}") + entry("cn=k,ou=a") + entry("cn=m", "mail: m@x"))
    ids = [client.resolve(path) for path in ("/a/k", "/m")]
    after = (
        unit("ou=b", f"entryUUID: {guid}") + entry("cn=k,ou=b") + entry("cn=n,ou=b", "mail: m@x")
    )
    load(after, "--update")
    assert [client.resolve(path) for path in ("/b/k", "/b/n")] == ids


def test_a_mail_address_that_changes_hands_takes_no_account_along(load, client):
    load(entry("cn=a", "mail: boss@x", "title: old"))
    load(entry("cn=b", "mail: boss@x") + entry("cn=a", "mail: a@x"), "--update")
    assert "Std-title" in client.attributes("/a") and "Std-title" not in client.attributes("/b")


def test_two_users_swap_names_and_logins(load, client):
    load("Name,Login,Employee number\nA,a,1\nB,b,2\n")
    first = client.resolve("/A")
    load("Name,Login,Employee number\nB,b,1\nA,a,2\n", "--update")
    assert client.resolve("/B") == first and users(client) == {"/A": "a", "/B": "b"}


def test_a_value_that_rows_share_is_no_key(load, client):
    load("Name,Login,Employee number\nKit,kit,n/a\n")
    load("Name,Login,Employee number\nKit,kat,n/a\nAnn,ann,n/a\n", "--update")
    assert users(client) == {"/Kit": "kit", "/Kit (kat)": "kat", "/Ann": "ann"}


def test_another_systems_number_alone_takes_over_nothing(load, client):
    load("id,Name,Login\n17,Kit,kit\n")
    other = "id,Name,Login\n17,Ann,ann\n", "--update", "--source", "crm"
    assert "nothing else in common" in reasons(load(*other, status=1)["problems"])
    load(*other, "--key", "id")
    assert users(client) == {"/Ann": "ann"}


def test_key_names_the_column_that_decides(load, client):
    load("Login,Badge\nkit,B1\nann,B2\n")
    load("Login,Badge\nkat,B1\n", "--update", "--key", "Badge")
    assert given_values(client, "/kat") == {"Std-uid": ["kat"], "Imported-Badge": ["B1"]}
    assert len(users(client)) == 2
    for text, key, reason in [
        ("Login,Badge\nal,\nbo,B3\n", "Badge", "it has no Badge"),
        ("Login,Badge\nal,B3\nbo,b3\n", "Badge", "so it is no --key"),
        ("Login,Badge\nal,B3\n", "Bdge", "no values of 'Bdge'"),
    ]:
        assert reason in reasons(load(text, "--key", key, status=1)["problems"])
