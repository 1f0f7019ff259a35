"""A sync converts one of the users who are alike, and misses nothing about the others."""

import pytest

from tests.transfer.files import entry, members, signs_in, ssha
from tests.transfer.test_import_laws import state
from ud_client.transfer import Options, plan_import, send_plan
from ud_client.transfer.conversion import Converter

NAMES = [f"u{number}" for number in range(6)]
FILES = {
    "ldif": "".join(
        entry(f"cn={one}", f"cn: {one}", f"uid: {one}", "title: Clerk", "l: Oslo") for one in NAMES
    )
    + entry("cn=boss", "sn: Roe"),
    "csv": "name,login,title,l,status,sn,groups\n"
    + "".join(f"{one},{one},Clerk,Oslo,active,,G\n" for one in NAMES)
    + "boss,,,,active,Roe,\n",
}
EDITS = [
    ("Std-title", ["Boss"]),
    ("Std-title", ["clerk"]),
    ("Std-title", []),
    ("Std-l", ["Rome"]),
    ("surname", ["Poe"]),
    ("Std-cn", ["Another"]),
    ("Std-rdnType", ["uid"]),
    ("Std-objectClass", ["posixAccount"]),
]


def sync(client, text, format_="csv"):
    plan = plan_import(client, text.encode(), Options(format=format_, sync=True))
    send_plan(client, plan)
    return plan.report


@pytest.mark.parametrize("format_", FILES)
def test_edits_made_here_are_taken_back(load, client, format_, monkeypatch):
    client.create("/", "G", "group")
    sync(client, FILES[format_], format_)
    fresh = state(client)
    # A spreadsheet says nothing of the last three.
    for name, values in EDITS if format_ == "ldif" else EDITS[:-3]:
        for edited in (NAMES[:1], NAMES[3:5]):
            for one in edited:
                client.set(f"/{one}", name, values)
            sync(client, FILES[format_], format_)
            if name != "Std-objectClass":
                assert state(client) == fresh, (name, edited)
            for one in edited:
                assert not values or client.attributes(f"/{one}").get(name) != values
    converted, convert = [], Converter.values
    monkeypatch.setattr(
        Converter, "values", lambda self, one: converted.append(one.name) or convert(self, one)
    )
    assert sync(client, FILES[format_], format_).unchanged == len(NAMES) + 1
    assert set(NAMES).intersection(converted) == {"u0"}


def test_of_users_with_hashes_only_those_whose_secrets_differ_are_converted(
    load, client, monkeypatch
):
    def dump(**passwords):
        return "".join(
            entry(
                f"uid={one}", *(f"userPassword: {ssha(text)}" for text in passwords.get(one, [one]))
            )
            for one in (*NAMES, "n0", "n1", "n2")
        )

    bare = {"n0": [], "n1": [], "n2": []}
    sync(client, dump(**bare), "ldif")
    for one in ("u3", "n2"):
        client.set_password(f"/{one}", "chosen by its user")
    converted, convert = [], Converter.values
    monkeypatch.setattr(
        Converter, "values", lambda self, one: converted.append(one.name) or convert(self, one)
    )
    report = sync(client, dump(u1=["new"], u2=[], **bare), "ldif")
    assert {"u4", "u5", "n1"}.isdisjoint(converted)
    assert signs_in(client, "u1", "new") and not signs_in(client, "u2", "u2")
    named = [note.entry.partition(",")[0] for note in report.notes]
    assert named == ["uid=u2", "uid=u3", "uid=n2"]


def test_what_a_file_takes_away_it_takes_from_all(load, client):
    def sheet(headings, cells):
        return f"login,{headings}\n" + "".join(f"{one},{cells}\n" for one in NAMES)

    client.create("/", "G", "group")
    password = "a long enough password"
    sync(client, sheet("title,groups,password", f"Clerk,G,{ssha(password)}"))
    sync(client, sheet("title,groups,password", "Clerk,G,"))
    assert not any(signs_in(client, one, password) for one in NAMES)
    sync(client, sheet("title,groups,End date", "Clerk,G,2999-01-01"))
    client.set("/u4", "Std-accountExpires", "3000-01-01T00:00:00Z")
    assert sync(client, sheet("title,groups,End date", "Clerk,G,2999-01-01")).changed == 1
    sync(client, sheet("title,groups", "Clerk,G"))
    assert sync(client, sheet("groups", "G")).changed == len(NAMES)
    assert not [*client.search("(Std-title=*)")]
    sync(client, sheet("groups,status", ",active").replace("u4,,active", "u4,,suspended"))
    assert members(client, "/G") == []
    assert [hit.path for hit in client.search("(Std-disabled=true)")] == ["/u4"]
    sync(client, sheet("status", "active"))
    assert not [*client.search("(Std-disabled=true)")]
