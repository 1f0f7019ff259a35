"""A file that passes the check is never refused halfway. Few names, so that records collide."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.transfer.files import change, contents, entry
from ud_client import Client
from ud_client.transfer import InvalidFile, Options, plan_import, send_plan, take_export
from ud_server import ephemeral

RDNS = st.sampled_from(["cn=a", "CN=A", "uid=b", "ou=c", "cn=c", "ou=d/e"])
ANY_DN = st.lists(RDNS, min_size=1, max_size=2).map(",".join)
POOL = st.shared(st.lists(ANY_DN, min_size=2, max_size=3), key="dns")
DNS = POOL.flatmap(st.sampled_from)
VALUES = {
    "uid": st.sampled_from(["a", "A", "b"]),
    "uidNumber": st.sampled_from(["1", "2"]),
    "sn": st.sampled_from(["x", "X", "y"]),
    "mail": st.sampled_from(["x", "X", "y"]),
    "shoe": st.sampled_from(["9", "10"]),
    "member": DNS.map("{},dc=x".format),
    "manager": DNS.map("{},dc=x".format),
}


@st.composite
def lines(draw):
    name = draw(st.sampled_from(list(VALUES)))
    return name, [f"{name}: {value}" for value in draw(st.lists(VALUES[name], max_size=2))]


@st.composite
def entries(draw):
    kind = draw(st.sampled_from(["inetOrgPerson", "groupOfNames", "organizationalUnit"]))
    given = [line for _, some in draw(st.lists(lines(), max_size=3)) for line in some]
    return entry(draw(DNS), *given, kind=kind)


@st.composite
def changes(draw):
    dn, kind = draw(DNS), draw(st.sampled_from(["modify", "modrdn", "delete"]))
    if kind == "modify":
        name, values = draw(lines())
        operation = draw(st.sampled_from(["add", "delete", "replace"]))
        return change(dn, kind, f"{operation}: {name}", *values)
    if kind == "modrdn":
        superior = draw(st.lists(RDNS.map("newsuperior: {},dc=x".format), max_size=1))
        return change(dn, kind, f"newrdn: {draw(RDNS)}", "deleteoldrdn: 1", *superior)
    return change(dn, kind)


@pytest.fixture(scope="module")
def shared_client():
    with ephemeral() as server, Client(server.url, server.token) as client:
        yield client


def empty(client):
    for child in client.children("/"):
        if not child.system:
            client.shred(child)


def imported(client, records, update=False, **options):
    try:
        plan = plan_import(client, "".join(records).encode(), Options(update=update, **options))
    except InvalidFile:
        return False
    send_plan(client, plan)
    return True


@settings(max_examples=settings().max_examples // 2)
@given(
    st.lists(entries(), min_size=3, max_size=6),
    st.lists(changes() | entries(), min_size=1, max_size=4),
    st.booleans(),
)
def test_whatever_is_planned_can_be_written(shared_client, first, second, update):
    empty(shared_client)
    for record in first:
        imported(shared_client, [record])
    imported(shared_client, second, update)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(entries(), max_size=4), st.booleans())
def test_a_second_run_changes_nothing(shared_client, records, update):
    empty(shared_client)
    if imported(shared_client, records):
        once = contents(shared_client)
        assert imported(shared_client, records, update)
        assert contents(shared_client) == once


@st.composite
def dumps(draw):
    """Whole entries that refer only to each other, with no DN or login twice."""
    dns = draw(st.lists(ANY_DN, min_size=1, max_size=4, unique_by=str.lower))
    logins = iter(draw(st.permutations("klmn")))
    records = []
    for dn in dns:
        kind = draw(st.sampled_from(["inetOrgPerson", "groupOfNames", "organizationalUnit"]))
        possible = ["title: x", "title: y", "shoe: 9", f"manager: {dns[0]},dc=x"]
        if kind == "groupOfNames":
            possible += [f"member: {other},dc=x" for other in dns]
        elif kind == "inetOrgPerson":
            possible += [f"uid: {next(logins)}", "nsAccountLock: true", "mail: m@x", "sn: Roe"]
        records.append(
            entry(dn, *draw(st.lists(st.sampled_from(possible), unique=True)), kind=kind)
        )
    return records


@st.composite
def sheets(draw):
    """The names differ within a sheet, since which namesake keeps a name depends on the past."""
    columns = draw(st.lists(st.sampled_from(["title", "status", "groups", "manager"]), unique=True))
    numbers, names, logins = (draw(st.permutations(pool)) for pool in ("1234", "ABCD", "klmn"))
    size = draw(st.integers(1, 4))
    cells = {
        "parent": ["", "P", "P/Q", "Q"],
        "title": ["", "x", "y"],
        "status": ["", "active", "suspended"],
        "groups": ["", "G", "H", "G;H"],
        "manager": ["", *logins],
    }
    rows = [["employeeNumber", "name", "login", "parent", *columns]]
    for row in list(zip(numbers, names, logins, strict=True))[:size]:
        rows.append([*row, *(draw(st.sampled_from(cells[one])) for one in ("parent", *columns))])
    return [",".join(row) + "\n" for row in rows]


def start_afresh(client):
    empty(client)
    client.set("/", "Std-importSource", [])
    for name in "GH":
        client.create("/", name, "group")


def state(client):
    """As LDAP's clients see it: by DN, with no GUIDs, and no references to what is deleted.

    Which of ``cn=c`` and ``ou=c`` has the path ``/c`` depends on the past.
    """
    export = client.run(take_export())
    return {
        export.dn_of(found): (
            found.class_,
            {name: sorted(values) for name, values in export.ldap_entry(found).items()},
            client.attributes(found).get("Std-importedFrom"),
            client.attributes(found).get("Std-disabledByImport"),
        )
        for found in export.objects
    }


def with_blank_statuses_filled(client, sheet):
    """A blank status says nothing, so whoever is disabled stays so."""
    rows = [line.rstrip("\n").split(",") for line in sheet]
    if "status" in rows[0]:
        column = rows[0].index("status")
        disabled = [hit.attributes for hit in client.search("(Std-disabled=true)")]
        for row in rows[1:]:
            if any(held.get("Std-employeeNumber") == row[:1] for held in disabled):
                row[column] = row[column] or "suspended"
    return [",".join(row) + "\n" for row in rows]


@pytest.mark.parametrize(("format_", "files"), [("ldif", dumps()), ("csv", sheets())])
@settings(max_examples=settings().max_examples // 8)
@given(st.data())
def test_a_sync_equals_a_fresh_import_and_then_changes_nothing(shared_client, format_, files, data):
    client, sync = shared_client, {"sync": True, "absent": "delete", "format": format_}
    *earlier, last = data.draw(st.lists(files, min_size=2, max_size=3))
    start_afresh(client)
    assume(imported(client, last, format=format_))
    fresh = state(client)
    start_afresh(client)
    for one in earlier:
        imported(
            client, one, **sync | {"absent": data.draw(st.sampled_from(["disable", "delete"]))}
        )
    meant = with_blank_statuses_filled(client, last) if format_ == "csv" else last
    send_plan(client, plan_import(client, "".join(last).encode(), Options(**sync)))
    synced, usn = state(client), client.node().usn
    assert imported(client, last, **sync) and client.node().usn == usn
    if meant != last:
        start_afresh(client)
        assert imported(client, meant, format=format_)
        fresh = state(client)
    assert synced == fresh
