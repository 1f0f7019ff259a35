"""A file that passes the check is never refused halfway. Few names, so that records collide."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transfer.files import change, contents, entry
from ud_client import Client
from ud_client.transfer import InvalidFile, Options, plan_import, send_plan, take_snapshot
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


def imported(client, records, update=False):
    try:
        snapshot = client.run(take_snapshot())
        plan = plan_import("".join(records).encode(), snapshot, Options(update=update))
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
