"""The same generated writes and reads go to OpenLDAP and to us, and the answers must agree.

What ``docs/ldap.md`` lists as a difference is either not generated, or named where it is allowed.
"""

import re
import time
from base64 import b64encode
from hashlib import sha1
from itertools import count
from pathlib import Path
from unicodedata import normalize

import ldap3
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ldap3 import MODIFY_ADD, MODIFY_DELETE, MODIFY_INCREMENT, MODIFY_REPLACE

from benchmarks import data
from benchmarks.slapd import ADMIN_DN, Slapd
from tests.ldap.company import code, entries, read
from ud_client.transfer.schema_import import import_schema
from ud_proto.naming import parse_dn
from ud_proto.schema.ldap_attributes import STANDARD_ATTRIBUTES
from ud_proto.schema.ldap_classes import STANDARD_CLASSES
from ud_proto.schema.ldap_definitions import read_terms, term
from ud_proto.schema.matching import rdn_key
from ud_proto.search import escape_filter_value

SITE_SCHEMA = Path(__file__).with_name("site.schema")
WORDS = ["Ann Lee", "ann  lee", "Ann\u00a0Lee", "José", "JOSE\u0301", "\ufb01n", "fin", "/home"]
NUMBERS = ["-1", "0", "9000", "20000", "abc"]
VALUES = {
    "cn": WORDS,
    "description": WORDS,
    "ou": WORDS,
    "preferredLanguage": ["de", "DE", "fr"],
    "labeledURI": ["a b", "a  b", "A b"],
    "mobile": ["+1 555 0100", "+1-555-0100", "5550101"],
    "x121Address": ["12 34", "1234", "5"],
    "postalAddress": ["a $ b", "A$B", "a$c"],
    "seeAlso": ["cn=A,dc=x", "CN=a, DC=X", "cn=b+sn=c,dc=x", "sn=C+cn=B,dc=x", "junk"],
    "shadowMax": NUMBERS,
    "siteLevel": NUMBERS,
    "siteSeen": ["20270101000000Z", "20270101010000+0100", "20280101000000Z", "soon"],
    "siteFlag": ["TRUE", "FALSE", "maybe"],
    "siteCode": ["ab", "AB", "abc"],
    "siteNick": WORDS,
    "siteBlob": [b"\xff\x00", b"a", b"A"],
}
RDNS = [
    "cn=Ann Lee",
    "cn=ann  lee",
    "cn=/home",
    "cn=-home",
    "cn=fin",
    "cn=fin+ou=José",
    "ou=José+cn=fin",
    "cn=fin+ou=fin",
    "cn=a\\,b",
]
RULES = {
    "description": ["caseExactMatch", "caseIgnoreMatch", "2.5.13.5", "caseIgnoreOrderingMatch"],
    "labeledURI": ["caseExactMatch", "caseIgnoreMatch"],
    "siteLevel": ["integerMatch", "integerOrderingMatch", "1.2.840.113556.1.4.803"],
    "siteSeen": ["generalizedTimeMatch", "generalizedTimeOrderingMatch"],
    "mobile": ["telephoneNumberMatch"],
    "seeAlso": ["distinguishedNameMatch"],
    "siteFlag": ["booleanMatch"],
}
FAULTS = {16, 19, 20, 21, 32, 64, 67, 68}
HASH = "{SHA}" + b64encode(sha1(data.PASSWORD.encode()).digest()).decode()
_bases = (f"ou=run{number},{data.SUFFIX}" for number in count())


@pytest.fixture(scope="module")
def servers(company, tmp_path_factory):
    if not Path("/usr/sbin/slapd").exists():
        pytest.skip("needs slapd")
    company.client.set("/Configuration", "Std-ldapSuffix", data.SUFFIX)
    company.client.run(import_schema({"site": SITE_SCHEMA.read_bytes()}, "Site", dry_run=False))
    with Slapd(tmp_path_factory.mktemp("peer") / "slapd") as slapd:
        slapd.top = ["include /etc/ldap/schema/nis.schema", f"include {SITE_SCHEMA}"]
        slapd.database = ["overlay refint", "refint_attributes member"]
        slapd.start()
        server = ldap3.Server(slapd.url, get_info=ldap3.NONE)
        options = {"auto_escape": False, "check_names": False, "return_empty_attributes": False}
        with ldap3.Connection(server, ADMIN_DN, data.PASSWORD, **options) as peer:
            assert peer.add(data.SUFFIX, "domain")
            yield company.admin, peer


def values_of(name, **sizes):
    return st.lists(st.sampled_from(VALUES[name]), **sizes)


def assertion(name, operator, value):
    text = "".join(f"\\{byte:02x}" for byte in value) if isinstance(value, bytes) else None
    return f"({name}{operator}{text or escape_filter_value(value)})"


def assertions(names, operators):
    return st.sampled_from(names).flatmap(
        lambda name: st.builds(
            lambda operator, value: assertion(name, operator, value),
            st.sampled_from(operators(name)),
            st.sampled_from(VALUES[name]),
        )
    )


names, rdns = st.sampled_from(sorted(VALUES)), st.sampled_from(RDNS)
leaves = st.one_of(
    assertions(sorted(VALUES), lambda name: ["="]),
    assertions(["siteLevel", "siteSeen"], lambda name: [">=", "<="]),
    assertions(sorted(RULES), lambda name: [f":{rule}:=" for rule in RULES[name]]),
    assertions(["cn", "ou"], lambda name: [":dn:="]),
    names.map("({}=*)".format),
    st.sampled_from(["(:integerMatch:=9000)", "(:caseExactMatch:=fin)", "(:booleanMatch:=TRUE)"]),
    st.sampled_from(["(description=*n l*)", "(siteNick=FI*)", "(siteCode=a*)", "(mobile=*5550*)"]),
    st.sampled_from(["siteThing", "room", "organizationalUnit"]).map("(objectClass={})".format),
)
changes = names.flatmap(
    lambda name: st.one_of(
        st.tuples(st.just(name), st.just(MODIFY_ADD), values_of(name, min_size=1, max_size=2)),
        st.tuples(
            st.just(name),
            st.sampled_from([MODIFY_DELETE, MODIFY_REPLACE]),
            values_of(name, max_size=1),
        ),
    )
) | st.tuples(st.just("shadowMax"), st.just(MODIFY_INCREMENT), st.sampled_from([["5"], ["-7"]]))
contents = st.lists(
    names.flatmap(lambda name: st.tuples(st.just(name), values_of(name, min_size=1, max_size=2))),
    max_size=3,
).map(dict)
# Most operations go to an entry that exists, which a number picks.
targets = st.integers(0, 3) | st.integers(4, 7) | rdns
operations = st.one_of(
    st.tuples(st.just("add"), rdns, contents),
    st.tuples(st.just("modify"), targets, st.lists(changes, min_size=1, max_size=3)),
    st.tuples(st.just("rename"), targets, st.tuples(rdns, st.booleans())),
    st.tuples(st.just("delete"), rdns, st.none()),
    st.tuples(st.just("search"), st.just(0), leaves | leaves.map("(!{})".format)),
)


def carry_out(connection, base, kind, dn, argument):
    """The result code, and what a search found."""
    if kind == "add":
        connection.add(dn, ["siteThing", "extensibleObject"], argument)
    elif kind == "modify":
        grouped = {}
        for name, operation, values in argument:
            grouped.setdefault(name, []).append((operation, values))
        connection.modify(dn, grouped)
    elif kind == "rename":
        connection.modify_dn(dn, *argument)
    elif kind == "delete":
        connection.delete(dn)
    else:
        return 0, shown(connection, base, argument, ["1.1"])
    return code(connection), None


def comparable(name, value):
    if name == "seeAlso":  # slapd respells a DN
        return repr([sorted((rdn[:2], *rdn.others)) for rdn in parse_dn(value.lower())])
    if name in ("cn", "ou"):  # a rename that only respells a value respells it here
        return " ".join(normalize("NFKC", value).casefold().split())
    return value.replace("010000+0100", "000000Z")  # times are kept in UTC


def shown(connection, base, filter_="(objectClass=*)", attributes=tuple(VALUES)):
    """By the parts of each RDN, which the two escape and order differently."""
    found = entries(connection, filter_, attributes, base=base, search_scope=ldap3.LEVEL)
    return {
        frozenset((rdn[:2], *rdn.others)): {
            name: sorted(comparable(name, value) for value in values)
            for name, values in held.items()
        }
        for dn, held in found.items()
        for rdn in parse_dn(dn)[:1]
    }


def agree(kind, argument, ours, theirs):
    """A write of values can have several faults, and may be refused for any of them."""
    may_have_several = kind in ("add", "modify") and argument
    return ours == theirs or (may_have_several and {ours, theirs} <= FAULTS)


@settings(max_examples=max(120, settings().max_examples))
@given(st.lists(st.tuples(rdns, contents), max_size=3), st.lists(operations, max_size=8))
def test_operations_have_the_same_results_and_leave_the_same_entries(servers, seeds, script):
    base = next(_bases)
    assert all(server.add(base, "organizationalUnit") for server in servers)
    for kind, target, argument in [*(("add", *seed) for seed in seeds), *script]:
        held = sorted(entries(servers[1], base=base, search_scope=ldap3.LEVEL))
        if isinstance(target, int):
            dn = held[target % len(held)] if held else f"{RDNS[0]},{base}"
        else:
            dn = f"{target},{base}"
        ours, theirs = (carry_out(server, base, kind, dn, argument) for server in servers)
        step = (kind, dn, argument, servers[0].result["message"], servers[1].result["message"])
        assert agree(kind, argument, ours[0], theirs[0]) and ours[1] == theirs[1], step
        assert shown(servers[0], base) == shown(servers[1], base), step


PEOPLE_VALUES = {
    "cn": WORDS[:4],
    "mail": ["a@x.org", "A@X.org", "b@x.org"],
    "title": WORDS[:4],
    "telephoneNumber": VALUES["mobile"],
    "loginShell": ["/bin/sh", "/bin/SH"],
    "shadowMax": NUMBERS,
}
PEOPLE_CLASSES = {
    "user": ["inetOrgPerson", "extensibleObject"],
    "group": ["groupOfNames", "extensibleObject"],
}
# A login is unique in the whole directory, so each run has its own.
PEOPLE_RDNS = {
    "user": ["uid=a#", "UID=A#", "cn=a#", "cn=Ann Lee", "cn=ann  lee", "cn=Ann Lee+uid=b#"],
    "group": ["cn=a#", "ou=a#", "cn=staff", "cn=/staff"],
}
people_rdns = st.sampled_from([rdn for some in PEOPLE_RDNS.values() for rdn in some])
people_targets = st.integers(0, 3) | st.integers(4, 7) | people_rdns
edits = st.sampled_from([MODIFY_ADD, MODIFY_DELETE, MODIFY_REPLACE])
people_changes = st.sampled_from(sorted(PEOPLE_VALUES)).flatmap(
    lambda name: st.tuples(
        st.just(name), edits, st.lists(st.sampled_from(PEOPLE_VALUES[name]), min_size=1, max_size=2)
    )
)
people_adds = st.sampled_from(sorted(PEOPLE_RDNS)).flatmap(
    lambda kind: st.tuples(st.just("add"), st.sampled_from(PEOPLE_RDNS[kind]), st.just(kind))
)
people_operations = st.one_of(
    people_adds,
    st.tuples(st.just("modify"), people_targets, st.lists(people_changes, min_size=1, max_size=3)),
    st.tuples(
        st.just("members"),
        st.integers(0, 3),
        st.lists(st.tuples(edits, st.integers(0, 3)), min_size=1, max_size=2),
    ),
    st.tuples(st.just("rename"), people_targets, people_rdns),
    st.tuples(st.just("delete"), people_targets, st.none()),
    st.tuples(st.just("bind"), people_targets, st.sampled_from(["uid", "cn", "ou"])),
)


def people_shown(connection, base):
    """With the groups that a search by each entry's DN finds."""
    attributes = (*PEOPLE_VALUES, "uid", "sn", "member")
    found = entries(connection, attributes=attributes, base=base, search_scope=ldap3.LEVEL)
    for dn, held in found.items():
        groups = entries(connection, f"(member={escape_filter_value(dn)})", base=base)
        links = {"member": filter(None, held.pop("member", ())), "groups": groups}
        held |= {
            name: sorted(comparable("cn", one) for one in held.get(name, ()))
            for name in ("cn", "uid")
        }
        held |= {name: sorted(map(dn_key, dns)) for name, dns in links.items()}
    return {dn_key(dn): held for dn, held in found.items()}


def dn_key(dn):
    return tuple(map(rdn_key, parse_dn(dn)))


def carry_out_on_people(connection, kind, dn, argument):
    if kind == "add":
        # slapd wants a member, a cn and an sn. A ready-made hash spares us the hashing.
        given = {"member": ""} if argument == "group" else {"sn": "s", "userPassword": HASH}
        connection.add(dn, PEOPLE_CLASSES[argument], given | {"cn": "kept"})
    elif kind == "bind":
        connection = ldap3.Connection(connection.server, dn, data.PASSWORD)
        connection.bind()
        connection.strategy.close()
    else:
        return carry_out(connection, None, kind, dn, argument)[0]
    return code(connection)


@settings(max_examples=max(60, settings().max_examples))
@given(st.lists(people_adds, min_size=2, max_size=4), st.lists(people_operations, max_size=8))
def test_users_and_groups_have_the_same_results_and_members(servers, seeds, script):
    base = next(_bases)
    assert all(server.add(base, "organizationalUnit") for server in servers)

    def own(rdn):
        return rdn.replace("#", parse_dn(base)[0].value)

    for kind, target, argument in (*seeds, *script):
        held = entries(
            servers[1], attributes=["member", "uid"], base=base, search_scope=ldap3.LEVEL
        )
        dns = sorted(held, key=lambda dn: (kind == "members" and "member" not in held[dn], dn))
        if not dns and isinstance(target, int):
            continue
        dn = dns[target % len(dns)] if isinstance(target, int) else f"{own(target)},{base}"
        there = next((held[one] for one in held if dn_key(one) == dn_key(dn)), {})
        is_for_users = kind in ("modify", "rename") and re.search(
            "(?i)uid=|mail|shell", str(argument)
        )
        if is_for_users and "member" in there:
            continue
        if kind == "members":
            if "member" not in there:
                continue
            kind, argument = (
                "modify",
                [
                    ("member", edit, [dns[-1 - pick % len(dns)]] + [""] * (edit == MODIFY_REPLACE))
                    for edit, pick in argument
                ],
            )
        elif kind == "rename":
            argument = (own(argument), True)
        elif kind == "bind" and "+" not in dn:  # which could repeat a type
            dn = f"{argument}={dn.partition('=')[2]}"
        ours, theirs = (carry_out_on_people(server, kind, dn, argument) for server in servers)
        step = (kind, dn, argument, servers[0].result["message"], servers[1].result["message"])
        assert agree(kind, argument if kind == "modify" else None, ours, theirs), (
            ours,
            theirs,
            step,
        )
        expected, deadline = people_shown(servers[0], base), time.monotonic() + 2
        while (found := people_shown(servers[1], base)) != expected and time.monotonic() < deadline:
            time.sleep(0.01)  # slapd repairs references after it has answered
        assert found == expected, step


@pytest.mark.parametrize(
    "change",
    [
        {"description": [(MODIFY_ADD, ["A\u00a0b"])]},
        {"description": [(MODIFY_REPLACE, ["c d", "c  D"])]},
        {"description": [(MODIFY_DELETE, ["c"])]},
        {"preferredLanguage": [(MODIFY_ADD, ["fr"])]},
        {"preferredLanguage": [(MODIFY_ADD, ["fr"]), (MODIFY_DELETE, ["de"])]},
        {"shadowMax": [(MODIFY_ADD, ["x"])]},
        {"shadowMax": [(MODIFY_INCREMENT, ["1"])]},
        {"description": [(MODIFY_INCREMENT, ["1"])]},
        {"seeAlso": [(MODIFY_ADD, ["junk"])]},
        {"unheardOf": [(MODIFY_ADD, ["1"])]},
    ],
)
def test_a_single_fault_has_the_same_result_code(servers, change):
    dn, held = next(_bases), {"description": "a b", "preferredLanguage": "de"}
    for server in servers:
        assert server.add(dn, ["organizationalUnit", "extensibleObject"], held)
        server.modify(dn, change)
    assert code(servers[0]) == code(servers[1])


def test_the_standard_tables_agree_with_slapds_schema(servers):
    published = read(servers[1], "cn=Subschema", "attributeTypes", "objectClasses")
    types, classes = (
        {name.lower(): terms for terms in map(read_terms, texts) for name in terms["NAME"]}
        for texts in (published["attributeTypes"], published["objectClasses"])
    )

    def inherited(terms, keyword):
        above = types.get(term(terms, "SUP").lower())
        return term(terms, keyword).partition("{")[0] or (
            inherited(above, keyword) if above else ""
        )

    known = [
        (one, types[one.name.lower()]) for one in STANDARD_ATTRIBUTES if one.name.lower() in types
    ]
    assert len(known) > 120
    differing = {
        one.name
        for one, terms in known
        if (one.oid, one.type.syntax_oid, one.type.equality.lower())
        != (term(terms, "OID"), inherited(terms, "SYNTAX"), inherited(terms, "EQUALITY").lower())
    }
    # A certificate compares as bytes, an address as text, and a memberUid as a login does.
    assert differing == {"cACertificate", "userCertificate", "presentationAddress", "memberUid"}
    for name in classes.keys() & STANDARD_CLASSES.keys():
        assert STANDARD_CLASSES[name].oid == term(classes[name], "OID"), name
