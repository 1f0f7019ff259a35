"""One LDIF goes into OpenLDAP and into us, and generated searches must find the same entries."""

from base64 import b64encode
from pathlib import Path
from random import Random

import ldap3
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import data
from benchmarks.slapd import ADMIN_DN, REPAIR_REFERENCES, Slapd
from tests.ldap.company import entries, tool
from ud_proto.search import escape_filter_value

BASE = f"ou=Firm,{data.SUFFIX}"
UNITS = [BASE, f"ou=Lab,{BASE}", f"ou=Night\\, Shift,ou=Lab,{BASE}"]
WORDS = ["Ann", "anna", "Ann Lee", "ann  lee x", "José", "JOSE", "Øre", "a*b", "(x)", "b\\c", "Lee"]
PHONES = ["+1 555 0100", "+1-555-0101", "5550100"]
LOGINS = [f"user{number}" for number in range(30)]
USERS = [f"uid={login},{UNITS[number % 3]}" for number, login in enumerate(LOGINS)]
GROUPS = [f"cn=team{number},{UNITS[number % 3]}" for number in range(5)]
CLASSES = [
    "top",
    "person",
    "INETORGPERSON",
    "account",
    "posixAccount",
    "groupOfNames",
    "organizationalUnit",
]
SHOWN = [
    "cn",
    "sn",
    "uid",
    "ou",
    "mail",
    "description",
    "telephoneNumber",
    "uidNumber",
    "member",
    "memberOf",
    "manager",
    "hasSubordinates",
]


def records():
    random = Random(5)
    for dn, name in zip(UNITS, ("Firm", "Lab", "Night, Shift"), strict=True):
        yield dn, {"objectClass": ["organizationalUnit"], "ou": [name]}
    for number, (dn, login) in enumerate(zip(USERS, LOGINS, strict=True)):
        record = {"uid": [login], "cn": random.sample(WORDS, random.randint(1, 2))}
        record["description"] = random.sample(WORDS, random.randint(0, 2))
        record["objectClass"] = ["account" if number % 10 == 0 else "inetOrgPerson"]
        if number % 10:
            record["sn"] = [random.choice(WORDS)]
            record["mail"] = [f"{login}@Example.org"] * random.randint(0, 1)
            record["telephoneNumber"] = random.sample(PHONES, random.randint(0, 2))
            record["manager"] = random.sample(USERS[:number], random.randint(0, 1))
        if number % 2 == 0:
            record["objectClass"].append("posixAccount")
            record |= {"uidNumber": [str(number * 45)], "gidNumber": ["100"]}
            record["homeDirectory"] = [random.choice(["/home/a", "/home/A"])]
        yield dn, record
    for number, dn in enumerate(GROUPS):
        members = random.sample(USERS, 6) + GROUPS[:number][-1:]
        yield dn, {"objectClass": ["groupOfNames"], "cn": [f"team{number}"], "member": members}


def ldif():
    return "\n".join(
        f"dn: {dn}\n"
        + "".join(
            f"{name}:: {b64encode(v.encode()).decode()}\n"
            for name, values in record.items()
            for v in values
        )
        for dn, record in records()
    )


@pytest.fixture(scope="module")
def servers(company, tmp_path_factory):
    if not Path("/usr/sbin/slapd").exists():
        pytest.skip("needs slapd")
    company.client.set("/Configuration", "Std-ldapSuffix", data.SUFFIX)
    admin = f"cn=admin,{data.SUFFIX}"
    assert company.tool("ldapadd", dn=admin, input=ldif()).stderr == ""
    with Slapd(tmp_path_factory.mktemp("peer") / "slapd") as slapd:
        slapd.top, slapd.database = ["include /etc/ldap/schema/nis.schema"], REPAIR_REFERENCES
        slapd.start()
        top = f"dn: {data.SUFFIX}\nobjectClass: domain\n\n"
        assert (
            tool(
                "ldapadd", slapd.url, "-D", ADMIN_DN, "-w", data.PASSWORD, input=top + ldif()
            ).stderr
            == ""
        )
        with ldap3.Connection(
            ldap3.Server(slapd.url, get_info=ldap3.NONE),
            ADMIN_DN,
            data.PASSWORD,
            auto_escape=False,
            check_names=False,
            return_empty_attributes=False,
        ) as peer:
            yield company.reader, peer


def assertions(attributes, operators, values):
    parts = st.sampled_from(attributes), st.sampled_from(operators), values
    return st.tuples(*parts).map(lambda parts: "({}{}{})".format(*parts))


def spelled(values):
    cases = st.sampled_from([str, str.upper, str.lower, lambda text: f"{text} "])
    return st.builds(
        lambda case, value: escape_filter_value(case(value)), cases, st.sampled_from(values)
    )


def patterns(values):
    pieces = sorted(
        {value[start:end] for value in values for start in range(9) for end in range(12)}
    )
    # The two differ on purpose for a piece that begins or ends with a space.
    piece = st.sampled_from(
        [escape_filter_value(piece) for piece in pieces if piece.strip(" -") == piece != ""]
    )
    ends = st.just("") | piece
    return st.builds(
        lambda first, inner, last: "*".join([first, *inner, last]),
        ends,
        st.lists(piece, max_size=1),
        ends,
    )


TEXT = ["cn", "SN", "description", "ou", "commonName"]
NAMES = [*WORDS, "Lab", "team1"]
leaves = st.one_of(
    assertions(TEXT, ["=", ":=", ":dn:="], spelled(NAMES)),
    assertions(TEXT, ["="], patterns(NAMES)),
    assertions(TEXT, [":caseExactMatch:="], st.sampled_from(["Ann", "ann", "José"])),
    assertions(
        ["uid", "mail"],
        ["="],
        spelled([*LOGINS[:4], "user1@example.org"]) | patterns(["user1@Example.org"]),
    ),
    assertions(["telephoneNumber"], ["="], spelled(["+15550100", *PHONES]) | patterns(PHONES)),
    assertions(
        ["uidNumber", "gidNumber"],
        ["=", ">=", "<="],
        st.sampled_from(["0", "100", "900", "1000", "-1", "abc"]),
    ),
    assertions(["homeDirectory"], ["="], st.sampled_from(["/home/a", "/HOME/A"])),
    assertions(["objectClass"], ["="], st.sampled_from(CLASSES)),
    assertions(
        ["member", "manager", "memberOf", "entryDN"],
        ["="],
        spelled([*USERS[:6], *GROUPS, f"cn=no,{BASE}", "junk"]),
    ),
    assertions([*SHOWN, "mobile", "unheardOf"], ["="], st.just("*")),
    assertions(["unheardOf", "hasSubordinates"], ["="], st.just("TRUE")),
    assertions(["uidNumber", "member"], ["="], st.just("1*")),
)
filters = st.recursive(
    leaves,
    lambda inner: (
        inner.map("(!{})".format)
        | st.builds(
            lambda op, terms: f"({op}{''.join(terms)})",
            st.sampled_from("&|"),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=5,
)


def one_spelling(found):
    text = lambda value: value.replace("\\2C", "\\,")  # noqa: E731
    return {
        text(dn): {name: sorted(map(text, values)) for name, values in attributes.items()}
        for dn, attributes in found.items()
    }


def test_entries_read_the_same(servers):
    ours, theirs = (one_spelling(entries(at, attributes=SHOWN, base=BASE)) for at in servers)
    assert len(ours) == 38 and ours == theirs


@settings(max_examples=max(400, settings().max_examples))
@given(
    filters,
    st.sampled_from([*UNITS, BASE, BASE]),
    st.sampled_from(["SUBTREE", "SUBTREE", "LEVEL", "BASE"]),
)
def test_filters_find_the_same(servers, filter_, base, scope):
    ours, theirs = (
        one_spelling(entries(at, filter_, base=base, search_scope=scope)) for at in servers
    )
    assert ours == theirs
