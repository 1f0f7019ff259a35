from urllib.parse import urlencode

import pytest

from tests.core.harness import SCHEMA, Directory, refusal
from ud_proto.search.read_view import ReadView

SUFFIX = "dc=ud,dc=internal"
SOON = "2027-01-15T09:00:00Z"  # an hour after the harness's clock starts


def page(directory, route="search", **query):
    return directory.call("GET", f"{route}?{urlencode(query)}")


def names(directory, filter_="", route="search", **query):
    found = page(directory, route, filter=filter_, **query)["objects"]
    return " ".join(sorted(hit["path"].rpartition("/")[2] for hit in found))


def company():
    d = Directory()
    d.create("/Staff", "organizationalUnit")
    d.create("/Staff/Lab", "organizationalUnit")
    kit = d.create(
        "/Staff/kit",
        surname="Straße",
        email=["Kit@example.org", "k@example.org"],
        Std_uid="kit",
        Std_uidNumber="900",
        Std_loginShell="/bin/Zsh",
        Std_telephoneNumber="+1 555-0100",
    )
    ada = d.create(
        "/Staff/Lab/ada",
        surname="José  Marsh",
        Std_uid="ada",
        Std_uidNumber="1000",
        Std_manager=kit,
        Std_accountExpires=SOON,
    )
    bob = d.create("/Staff/Lab/bob", Std_disabled="true")
    temporary = {"value": bob, "meta": {"expiry": [SOON]}}
    lab = d.create("/Staff/lab-team", "group", member=[ada, temporary], Std_gidNumber="50")
    d.create("/Staff/all", "group", member=[kit, lab])
    return d


@pytest.fixture(scope="module")
def shared():
    return company()


@pytest.mark.parametrize(
    ("filter_", "expected"),
    [
        ("(mail=KIT@example.org)", "kit"),
        ("(EMAIL=k@example.org)", "kit"),
        ("(0.9.2342.19200300.100.1.3=k@*)", "kit"),
        ("(sn=STRASSE)", "kit"),
        ("(sn= jose\u0301 marsh )", "ada"),
        ("(sn=jose*)", ""),
        ("(sn=*É M*h)", "ada"),
        ("(sn=stra*asse)", ""),
        ("(loginShell=/bin/zsh)", ""),
        ("(loginShell=/bin/Z*)", "kit"),
        ("(loginShell:caseIgnoreMatch:=/bin/zsh)", "kit"),
        ("(sn:2.5.13.5:=straße)", ""),
        ("(telephoneNumber=+15550100)", "kit"),
        ("(uidNumber=0900)", "kit"),
        ("(uidNumber>=999)", "ada"),
        ("(uidNumber<=999)", "kit"),
        ("(Std-disabled=TRUE)", "bob"),
        ("(Std-accountExpires=2027-01-15T10:00:00+01:00)", "ada"),
        ("(Std-accountExpires<=2027011509.5Z)", "ada"),
        ("(cn=KIT)", "kit"),
        ("(ou=lab)", "Lab"),
        ("(cn=lab)", ""),
        ("(name=lab*)", "Lab lab-team"),
        ("(&(objectClass=user)(ou:dn:=lab))", "ada bob"),
        ("(objectClass=PERSON)", "ada bob kit"),
        ("(objectClass=posixAccount)", "ada kit"),
        ("(objectClass=posixGroup)", "lab-team"),
        ("(manager=/staff/KIT)", "ada"),
        (f"(member=cn=Kit, OU=staff,{SUFFIX})", "all"),
        ("(memberOf=/Staff/all)", "kit lab-team"),
        ("(memberOf:1.2.840.113556.1.4.1941:=/Staff/all)", "ada bob kit lab-team"),
        ("(member:1.2.840.113556.1.4.1941:=/Staff/Lab/ada)", "all lab-team"),
        ("(memberUid=ada)", "lab-team"),
        ("(|(uid=kit)(uid=ada)(cn=bob))", "ada bob kit"),
        ("(&(objectClass=user)(!(mail=*)))", "ada bob"),
        ("(&(objectClass=group)(!(member=/nobody)))", "all lab-team"),
        ("(nsAccountLock=TRUE)", "bob"),
        ("(userAccountControl:1.2.840.113556.1.4.803:=2)", "bob"),
        ("(|)", ""),
        ("(&(|(&))(uid=kit))", "kit"),
    ],
)
def test_matching(shared, filter_, expected):
    assert names(shared, filter_, base="/Staff") == expected


@pytest.mark.parametrize(
    "undefined",
    [
        "(nope=1)",
        "(nope=*)",
        "(uidNumber=abc)",
        "(uidNumber=1*)",
        "(member=junk)",
        "(cn:nope:=a)",
        "(Std-disabled>=true)",
        "(userPassword=*)",
        "(Std-apiKey=a)",
    ],
)
def test_undefined_spreads_unless_another_term_decides(shared, undefined):
    assert names(shared, undefined) == names(shared, f"(!{undefined})") == ""
    assert names(shared, f"(|{undefined}(uid=kit))") == "kit"
    assert names(shared, f"(!(|{undefined}(uid=kit)))") == ""
    assert names(shared, f"(!(&{undefined}(uid=ada)))", base="/Staff/Lab") == "Lab bob"


def test_scopes(shared):
    expected = {"base": "Lab", "one": "ada bob", "sub": "Lab ada bob", "children": "ada bob"}
    assert {scope: names(shared, base="/Staff/Lab", scope=scope) for scope in expected} == expected
    assert names(shared, "(objectClass=user)", base="/Staff", scope="one") == "kit"


def test_chosen_attributes_come_under_their_wire_names(shared):
    (hit,) = page(shared, filter="uid=kit", attributes="mail, memberOf,nope")["objects"]
    assert hit == {
        "id": shared.id("/Staff/kit"),
        "path": "/Staff/kit",
        "class": "user",
        "attributes": {
            "email": ["Kit@example.org", "k@example.org"],
            "memberOf": [shared.id("/Staff/all")],
        },
    }
    assert page(shared, filter="cn=bob")["objects"][0]["attributes"] == {"Std-disabled": ["true"]}
    assert page(shared, filter="cn=bob", attributes="")["objects"][0]["attributes"] == {}


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ({"filter": "(a=b"}, "bad-request"),
        ({"scope": "all"}, "bad-request"),
        ({"limit": "0"}, "bad-request"),
        ({"limit": "²"}, "bad-request"),
        ({"cursor": "junk"}, "bad-request"),
        ({"base": "/nope"}, "no-such-object"),
    ],
)
def test_bad_parameters(shared, query, code):
    assert refusal(page, shared, **query).code == code


def test_nesting_survives_loops_and_drops_expired_and_deleted_links():
    d = company()
    everyone, lab, bob = d.id("/Staff/all"), d.id("/Staff/lab-team"), d.id("/Staff/Lab/bob")
    d.edit(lab, "member", add=[everyone])
    assert names(d, route=f"objects/{bob}/groups") == "all lab-team"
    assert names(d, route=f"objects/{everyone}/members") == "ada bob kit lab-team"
    d.wait(3600)
    assert names(d, route=f"objects/{bob}/groups") == names(d, f"member={bob}") == ""
    assert names(d, route=f"objects/{everyone}/members") == "ada kit lab-team"
    assert names(d, "(nsAccountLock=TRUE)") == "ada bob"
    d.delete(lab)
    assert names(d, route=f"objects/{everyone}/members") == "kit"
    assert refusal(page, d, f"objects/{lab}/members").code == "no-such-object"
    d.restore(lab)
    assert names(d, "objectClass=user", f"objects/{everyone}/members") == "ada kit"


def test_two_values_with_one_key_are_indexed_apart():
    d = company()
    assert names(d, "(description=a b)") == ""
    d.put("/Staff/kit", "description", ["a b", "a  b"])
    d.edit("/Staff/kit", "description", remove=["a b"])
    assert names(d, "(description=a b)") == "kit"


def test_an_attribute_defined_at_run_time_is_searchable_by_all_its_names():
    d = company()
    d.create(f"{SCHEMA}/com.acme", "schemaNamespace")
    badge = d.define("com.acme/badge", aliases=["title;lang-de"])
    facet = d.create(f"{SCHEMA}/com.acme/badging", "facetDefinition", attributes=badge)
    d.put("/Staff/kit", "attachedFacets", facet)
    d.put("/Staff/kit", "com.acme-badge", "Blau")
    for name in ("com.acme-badge", "com-acme-badge", "title;LANG-de", "title"):
        assert names(d, f"({name}=blau)") == "kit"


def test_equality_reads_only_the_matches(monkeypatch):
    d = company()
    for number in range(200):
        d.create(f"/Staff/u{number}", Std_loginShell=f"/bin/{number}")
    read, subject = [], ReadView.subject
    monkeypatch.setattr(ReadView, "subject", lambda s, e: read.append(e.name) or subject(s, e))
    assert names(d, "(&(objectClass=person)(|(loginShell=/bin/7)(cn=u9)))") == "u7 u9"
    assert sorted(read) == ["u7", "u9"]


@pytest.mark.parametrize("filter_", ["(description=steady)", "(description=stead*)"])
@pytest.mark.parametrize("limit", [1, 7])
def test_pages_have_no_gap_and_no_repeat_during_writes_and_restarts(filter_, limit):
    d = company()
    steady = [d.create(f"/Staff/u{number}", description="steady") for number in range(120)]
    seen, cursor = [], ""
    for turn in range(1000):
        found = page(d, filter=filter_, limit=limit, cursor=cursor)
        seen += [hit["id"] for hit in found["objects"]]
        if (cursor := found["next"]) is None:
            break
        d.move(steady[turn % 120], f"renamed{turn}", "/Staff/Lab")
        if cursor not in steady:
            d.shred(cursor)
        if turn % 3 == 0:
            d.create(f"/Staff/new{turn}", description="steady")
        if turn == 5:
            d.restart()
    assert cursor is None
    assert len(seen) == len(set(seen)) and set(steady) <= set(seen)
