import shlex
from base64 import b64encode
from uuid import UUID

import pytest

from tests.transfer.files import (
    binary,
    change,
    entry,
    given_values,
    group,
    members,
    reasons,
    signs_in,
    ssha,
    unit,
)
from ud_client import NoAnswer
from ud_client.transfer import sending

GUID = "67cdfcea-eafa-1039-8831-152569770969"


def test_one_bad_value_stops_the_whole_file(ud, client, tmp_path):
    path = tmp_path / "three.ldif"
    path.write_text(entry("uid=a", "shoe: 9") + entry("uid=b", "uidNumber: abc") + entry("uid=c"))
    before = client.node().usn
    complaint = ud("import", path, status=1)
    assert "line 7: uid=b,dc=x: uidNumber: 'abc' is not an integer" in complaint
    assert client.node().usn == before


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (entry("cn=a") + entry("CN=A"), "line 1 has this entry already"),
        (entry("cn=a", "uid: kit") + entry("cn=b", "uid: KIT"), "line 1 has the uid 'KIT'"),
        (entry("cn=a", "uid: ａdmin"), "look-alike"),
        (entry("cn=a", f"entryUUID: {GUID}") + entry("cn=b", f"entryUUID: {GUID}"), "same UUID"),
        (entry("cn=a", "entryUUID: 7"), "not a UUID"),
        (entry("cn=a", "jpegPhoto:< file:///a.jpg"), "jpegPhoto is given as a URL"),
        (entry("cn=a", binary("jpegPhoto", b"\xff" * 800_000)), "over 1 MiB"),
        (entry("cn=a", binary("sn", b"\xff")), "not UTF-8"),
        (entry("cn=a", "sn: \xe9").encode("cp1252"), "--encoding"),
        (entry("nonsense"), "is not a DN"),
        (entry("cn=LostAndFound"), "with the class organizationalUnit"),
        (entry("cn=a,ou=Schema,cn=Configuration"), "nothing can go under"),
        (change("cn=a", "modify", "add: sn", "sn: a"), "no such entry"),
        (change("ou=LostAndFound", "delete"), "system object"),
        (group("cn=g", 'udMeta: {"attribute": "member", "value": "cn=a", "meta": {}}'), "udMeta"),
        ("# nothing\n", "no entries"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_invalid_file_writes_nothing(load, client, text, reason):
    before = client.node().usn
    assert reason in reasons(load(text, "--format", "ldif", status=1)["problems"])
    assert client.node().usn == before


def test_a_dry_run_reports_the_same_and_writes_nothing(load, client):
    text, before = entry("cn=a/b", "shoe: 9"), client.node().usn
    rehearsed = load(text, "--dry-run")
    assert client.node().usn == before
    report = load(text)
    assert report.pop("unit") and rehearsed == report  # only a real run can be undone


def test_order_does_not_matter_and_a_missing_member_is_reported(load, client):
    report = load(
        group("cn=All", "member: cn=Kit,ou=A,ou=B,dc=x", "member: cn=Gone,dc=x", "member:")
        + entry("cn=Kit,ou=a,ou=B")
        + unit("ou=A,ou=B")
    )
    assert members(client, "/All") == ["/B/A/Kit"]
    assert "line 1: cn=All,dc=x: member cn=Gone,dc=x" in reasons(report["leftOut"])
    assert "ou=B,dc=x: is only a parent in the file" in reasons(report["notes"])


def test_every_spelling_of_a_member_is_one_link(load, client):
    report = load(
        entry(r"cn=Unit\, Test,ou=Staff", "uid: unit")
        + group(
            "cn=g",
            r"member: CN=unit\2C test, OU=staff, DC=X",
            """uniqueMember: cn="Unit, Test",ou=Staff,dc=x#'01'B""",
            "memberUid: unit",
        )
    )
    assert (members(client, "/g"), report["links"]) == (["/Staff/Unit, Test"], 1)
    assert report["leftOut"] == []


def test_a_dangling_member_does_not_become_a_namesake(load, client):
    load(entry("cn=kit") + group("cn=g", "member: uid=kit,dc=x", "memberUid: kit", "member: kit"))
    assert members(client, "/g") == []


def test_renames_are_reported_and_followed(load, client):
    text = (
        unit("ou=Plan/Build", "ou: Plan/Build")
        + unit("ou=Plan-Build")
        + entry("cn=Kit,ou=Plan/Build")
        + unit("ou=Ops")
        + group("cn=Ops", "member: cn=Kit,ou=Plan/Build,dc=x", "member: uid=a+cn=b,dc=x")
        + entry("cn=b+uid=a")
        + unit("ou=Configuration")
    )
    report = load(text)
    assert members(client, "/Ops (cn)") == ["/Plan-Build (ou)/Kit", "/b"]
    assert [found["line"] for found in report["renamed"]] == [1, 14, 19, 22]
    assert "becomes /Plan-Build (ou): a name cannot contain '/'" in reasons(report["renamed"])
    assert load(text)["unchanged"] == 7


def test_uuid_dn_and_password_survive(load, client, ud):
    load(entry("uid=u1,ou=People", f"entryUUID: {GUID}", f"userPassword: {ssha('old secret')}"))
    assert client.resolve("/People/u1") == GUID
    found = client.search("(entryDN=uid=u1,ou=People,dc=x)", attributes=["Std-rdnType"])
    assert [hit.attributes for hit in found] == [{"Std-rdnType": ["uid"]}]
    assert signs_in(client, "u1", "old secret")
    assert not signs_in(client, "u1", ssha("old secret"))


def test_active_directory(load, client):
    sid = bytes([1, 2, 0, 0, 0, 0, 0, 5, 32, 0, 0, 0, 32, 2, 0, 0])
    text = entry(
        "CN=Kit",
        "objectClass: user",
        binary("objectGUID", UUID(GUID).bytes_le),
        "sAMAccountName: kit",
        "userAccountControl: 514",
        "accountExpires: 132223104000000000",
        kind="person",
    ) + entry("CN=Big", binary("objectSid", sid), "member;range=0-1: CN=Kit,DC=x", kind="group")
    text += entry("CN=Whole", "member;range=0-*: CN=Kit,DC=x", kind="group")
    report = load(text.encode("utf-16"))
    kit = client.get(GUID)
    assert kit.values("Std-uid") == ["kit"]
    assert kit.values("Std-disabled") == ["true"]
    assert kit.values("Std-accountExpires") == ["2020-01-01T00:00:00Z"]
    assert client.get("/Big").values("sid") == ["S-1-5-32-544"]
    assert members(client, "/Big") == members(client, "/Whole") == ["/Kit"]
    assert reasons(report["leftOut"]).count("the file stops at member;range=0-1") == 1


def test_what_the_schema_lacks_is_defined(load, client):
    load(
        entry(
            "cn=Kit",
            "cn;lang-ja: キット",
            binary("badgePhoto", b"\xff\xd8\x00"),
            "desk: 007",
            "token: a",
            "token: A",
            "team: cn=Team,dc=x",
            "givenName: Kit",
            "gn: Katherine",
        )
        + group("cn=Team", "mail: team@x")
    )
    assert given_values(client, "/Kit") == {
        "givenName": ["Kit"],
        "Imported-extraGivenName": ["Katherine"],
        "Imported-cnLangJa": ["キット"],
        "Imported-badgePhoto": [b64encode(b"\xff\xd8\x00").decode()],
        "Imported-desk": ["007"],
        "Imported-team": [client.resolve("/Team")],
        "Imported-token": ["A", "a"],
        "Std-rdnType": ["cn"],
    }
    assert [hit.path for hit in client.search("(|(cn;lang-ja=キット)(mail=team@x))", base="/Kit")]
    assert client.get("/Team").values("email") == ["team@x"]


def test_secrets_never_become_readable(load, client, ud):
    report = load(
        entry("uid=clear", "userPassword;x-old: plain secret", "sambaNTPassword: 8846secret")
        + entry("uid=odd", "userPassword: {SASL}secret@realm")
        + entry("uid=locked", "userPassword: !")
        + entry("uid=off", "userPassword: off secret", "nsAccountLock: TRUE")
        + group("cn=g", "userPassword: secret")
        + entry("cn=host", f"machineKey: x25519:{'ab' * 32}", kind="device")
    )
    assert signs_in(client, "clear", "plain secret")
    assert not signs_in(client, "locked", "!")
    assert not signs_in(client, "off", "off secret")
    left_out = reasons(report["leftOut"])
    assert "uid=odd,dc=x: a password: the password scheme {SASL}" in left_out
    assert all(name in left_out for name in ("sambaNTPassword", "uid=locked", "cn=g", "machineKey"))
    assert "secret@" not in left_out
    assert "secret" not in ud("export", "--format", "jsonl")
    assert client.get("/host").values("machineKey") == []


def test_the_report_prints_a_grant_that_works(load, client, ud):
    report = load(
        entry("cn=wiki bind", "userPassword: s3cret words", kind="organizationalRole")
        + entry("uid=kit", "sn: Doe", "userPassword: s3cret words")
    )
    (command,) = report["grants"]
    ud(*shlex.split(command)[1:])
    assert client.get("/").values("Std-readers") == [client.resolve("/wiki bind")]


def test_a_second_run_keeps_later_changes_unless_told_to_update(load, client):
    text = entry(
        "uid=kit", f"entryUUID: {GUID}", "sn: Old", "mail: a@x", "userPassword: old secret"
    )
    load(text)
    before = client.node().usn
    assert load(text)["unchanged"] == 1
    assert client.node().usn == before
    client.move(GUID, name="Kat")
    client.set(GUID, "surname", "New")
    client.add(GUID, "email", "b@x")
    client.request("PUT", f"/api/objects/{GUID}/password", {"password": "plum tractor vinyl"})
    assert "the directory has 'New'" in reasons(load(text)["leftOut"])
    assert signs_in(client, "kit", "plum tractor vinyl")
    load(text, "--update")
    assert (client.get("/kit").values("surname"), client.get(GUID).values("email")) == (
        ["Old"],
        ["a@x"],
    )
    assert signs_in(client, "kit", "old secret")


def test_a_uuid_that_is_taken_or_differs_needs_new_ids(load, client):
    text = entry("cn=kit", f"entryUUID: {GUID}")
    load(text)
    client.delete(GUID)
    assert "--new-ids" in reasons(load(text, status=1)["problems"])
    assert load(text, "--new-ids")["created"] == 1
    assert "another UUID" in reasons(load(text.replace("67cd", "77cd"), status=1)["problems"])


@pytest.mark.parametrize("batches", range(4))
def test_an_interrupted_import_is_finished_by_running_it_again(load, client, monkeypatch, batches):
    text = (
        unit("ou=a") + entry("cn=k,ou=a", "shoe: 9") + group("cn=g,ou=a", "member: cn=k,ou=a,dc=x")
    )
    allowed, exchange = iter(range(batches)), sending.exchange

    def lose_an_answer(call):
        reply = yield from exchange(call)
        if next(allowed, None) is None:
            raise NoAnswer("cut off")
        return reply

    with monkeypatch.context() as patched:
        patched.setattr(sending, "exchange", lose_an_answer)
        assert "run it again" in load(text, status=1)["message"]
    load(text)
    assert members(client, "/a/g") == ["/a/k"]
    assert client.get("/a/k").values("Imported-shoe") == ["9"]


def test_change_records(load, client):
    load(
        unit("ou=Old")
        + entry("uid=kit,ou=Old", "mail: a@x", "mail: b@x", "sn: One")
        + entry("uid=gone,ou=Old")
        + group("cn=g", "member: uid=gone,ou=Old,dc=x")
    )
    kit = client.resolve("/Old/kit")
    changes = (
        change(
            "uid=kit,ou=Old", "modify", "delete: mail", "mail: A@X", "-", "replace: sn", "sn: Two"
        )
        + unit("ou=New")
        + change(
            "uid=kit,ou=Old",
            "modrdn",
            "newrdn: uid=kat",
            "deleteoldrdn: 1",
            "newsuperior: ou=New,dc=x",
        )
        + change(
            "cn=g",
            "modify",
            "delete: member",
            "member: uid=gone,ou=Old,dc=x",
            "-",
            "add: memberUid",
            "memberUid: kat",
        )
        + change("uid=gone,ou=Old", "delete")
        + change("ou=Old", "delete")
        + entry("uid=gone,ou=New")
        + change("uid=gone,ou=New", "modify", "add: mail", "mail: new@x")
    )
    assert load(changes)["deleted"] == 2
    moved = client.get("/New/kat")
    assert moved.id == kit
    assert [moved.values(name) for name in ("email", "surname", "Std-uid")] == [
        ["b@x"],
        ["Two"],
        ["kat"],
    ]
    assert members(client, "/g") == ["/New/kat"]
    assert client.get("/New/gone").values("email") == ["new@x"]
    before = client.node().usn
    load(changes)
    assert client.node().usn == before


def test_a_delete_takes_no_children_along(load, client):
    load(entry("cn=kit,ou=a"))
    assert "while it has /a/kit" in reasons(load(change("ou=a", "delete"), status=1)["problems"])


def test_the_suffix_can_go_under_another_object(load, client):
    client.create("/", "Acquired", "organizationalUnit")
    text = "dn: o=Other,c=NO\ndescription: theirs\n\ndn: cn=kit,o=Other,c=NO\nobjectClass: person\n"
    load(text, "--into", "/Acquired")
    assert client.get("/Acquired").values("description") == ["theirs"]
    assert client.get("/Acquired/kit").class_ == "user"
    outside = load(text + "\n" + entry("cn=a"), "--suffix", "o=Other,c=NO", status=1)
    assert "outside the suffix" in reasons(outside["problems"])


def test_many_batches_and_a_large_group(load, client):
    users = [f"cn=u{number},ou=o{number % 3}" for number in range(2500)]
    text = group("cn=all", *(f"member: {dn},dc=x" for dn in users)) + "".join(map(entry, users))
    assert load(text)["created"] == 2504
    assert len(client.get("/all").values("member")) == 2500


def test_a_user_who_has_no_password_yet_gets_the_files(load, client):
    load(entry("uid=kit"))
    load(entry("uid=kit", f"userPassword: {ssha('late secret')}"))
    assert signs_in(client, "kit", "late secret")
