"""A file that passes the check is never refused halfway. Few names, so that records collide."""

from contextlib import suppress

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.transfer.files import change, contents, entry
from ud_client import Client
from ud_client.transfer import InvalidFile, Options, Unfinished, plan_import, send_plan, take_export
from ud_server import ephemeral

RDNS = st.sampled_from(["cn=a", "CN=A", "uid=b", "ou=c", "cn=c", "ou=d/e"])
ANY_DN = st.lists(RDNS, min_size=1, max_size=2).map(",".join)
POOL = st.shared(st.lists(ANY_DN, min_size=2, max_size=3), key="dns")
DNS = POOL.flatmap(st.sampled_from)
DUMP_POOL = st.shared(st.lists(ANY_DN, min_size=2, max_size=5, unique_by=str.lower), key="dumps")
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
    """Whole entries with no DN or login twice. A reference may be to a DN of an earlier dump."""
    pool = draw(DUMP_POOL)
    dns = draw(st.lists(st.sampled_from(pool), min_size=1, max_size=4, unique=True))
    logins = iter(draw(st.permutations("klmn")))
    records = []
    for dn in dns:
        kind = draw(st.sampled_from(["inetOrgPerson", "groupOfNames", "organizationalUnit"]))
        possible = ["title: x", "title: y", "shoe: 9"]
        given = [f"manager: {draw(st.sampled_from(pool))},dc=x"] * draw(st.booleans())
        if kind == "groupOfNames":
            given += [f"member: {other},dc=x" for other in pool if draw(st.booleans())]
        elif kind == "inetOrgPerson":
            given += [f"uid: {next(logins)}"] * draw(st.booleans())
            possible += ["nsAccountLock: true", "mail: m@x", "sn: Roe"]
        given += draw(st.lists(st.sampled_from(possible), unique=True))
        records.append(entry(dn, *given, kind=kind))
    return records


@st.composite
def moving_dumps(draw):
    """The same people at other DNs each time, while references to every DN stay behind."""
    dns = ["cn=a", "cn=b", "cn=a,ou=c", "cn=b,ou=c"]
    people = [
        entry(dn, f"uid: {login}", f"manager: {draw(st.sampled_from(dns))},dc=x")
        for login, dn in zip("kl", draw(st.permutations(dns)), strict=False)
    ]
    return [*people, entry("cn=t", *(f"member: {dn},dc=x" for dn in dns), kind="groupOfNames")]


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
        "manager": ["", *logins[:2], *numbers[:2], "/A", "/P/A", "/B", "/Q/B"],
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
    """A blank status says nothing, so whoever exists stays as they are."""
    rows = [line.rstrip("\n").split(",") for line in sheet]
    if "status" in rows[0]:
        column = rows[0].index("status")
        for row in rows[1:]:
            for hit in client.search(f"(employeeNumber={row[0]})"):
                is_disabled = "Std-disabled" in hit.attributes
                row[column] = row[column] or ("suspended" if is_disabled else "active")
    return [",".join(row) + "\n" for row in rows]


@pytest.mark.parametrize(
    ("format_", "files"), [("ldif", dumps()), ("ldif", moving_dumps()), ("csv", sheets())]
)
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
        absent = data.draw(st.sampled_from(["disable", "delete"]))
        with suppress(Unfinished):  # a row may have the login of a leaver who is kept
            imported(client, one, **sync | {"absent": absent})
    meant = with_blank_statuses_filled(client, last) if format_ == "csv" else last
    send_plan(client, plan_import(client, "".join(last).encode(), Options(**sync)))
    synced, usn = state(client), client.node().usn
    assert imported(client, last, **sync) and client.node().usn == usn
    if meant != last:
        start_afresh(client)
        assert imported(client, meant, format=format_)
        fresh = state(client)
    assert synced == fresh
