"""A large group's ``modifyTimestamp`` is worked out in slices. The work is counted."""

from itertools import islice

import pytest

from benchmarks.ldap_wire import all_of, equal, text, tlv
from tests.accounts.company import OU, Company
from tests.ldap import wire
from tests.ldap.company import SUFFIX
from tests.ldap.test_fast_paths import Pair
from ud_proto.api.dispatch import Pending
from ud_proto.ldap import oids, selection
from ud_proto.ldap.selection import Selection
from ud_proto.mapping import link_times
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.search import fields, query
from ud_proto.steps import PAUSE, run_inline

MEMBERS, SLICE = 40, 5
CROWD, NAMED = f"cn=crowd,{SUFFIX}", equal("cn", "crowd")
BY_TIME = tlv(4, tlv(0x30, tlv(0x30, text("modifyTimestamp"))))
SINCE = text("modifyTimestamp"), text("20200101000000Z")
REQUESTS = {
    "read": wire.search(CROWD, attributes=["modifyTimestamp"], scope=0),
    "sssd": wire.search(SUFFIX, equal("member", f"cn=u1,ou=In,{SUFFIX}"), ["modifyTimestamp"]),
    "poll": wire.search(SUFFIX, all_of(NAMED, tlv(0xA5, *SINCE)), ["cn"]),
    "sort": wire.search(
        SUFFIX, NAMED, ["cn"], controls=tlv(0xA0, tlv(0x30, text(oids.SORT_REQUEST), BY_TIME))
    ),
    "compare": wire.message(2, 0x6E, text(CROWD), tlv(0x30, *SINCE)),
}


@pytest.fixture(scope="module")
def pair():
    c = Company()
    c.create("/In", OU)
    users = [c.create(f"/In/u{number}") for number in range(MEMBERS)]
    c.create("/crowd", "group", member=users)
    c.grant("readers", users[0], "/")
    return Pair(c, users[0])


def counted_slices(pair, monkeypatch):
    """A list whose last item rises for each member that is read."""
    links, slices = pair.directory.store.derived(ChangeTimes).links, [0]
    read = links._link_changed_us

    def counted(*arguments):
        slices[-1] += 1
        return read(*arguments)

    monkeypatch.setattr(links, "_link_changed_us", counted)
    monkeypatch.setattr(link_times, "_LINKS_PER_SLICE", SLICE)
    return slices


def rename_and_back(c):
    c.wait(5)
    c.move("/In", "Out")
    c.move("/Out", "In")


def timestamp_last(*arguments, columns=Selection.columns):
    return sorted(columns(*arguments), key=lambda column: column.field.reads_all_links)


@pytest.mark.parametrize("name", REQUESTS)
def test_no_slice_reads_more_than_a_few_members(pair, monkeypatch, name):
    c, connection, slices = pair.directory, pair.fast.connection, counted_slices(pair, monkeypatch)
    for _ in range(2):  # the second time, it has been prepared
        rename_and_back(c)
        connection.handle_bytes(REQUESTS[name])
        slices[:], answer, step = [], b"", PAUSE
        while step is not None:
            result = run_inline(step)
            slices.append(0)
            data, step = connection.advance(c.now, result)
            answer += data
        assert sum(slices) == MEMBERS and max(slices) <= 2 * SLICE
        assert answer == pair.general.ask(REQUESTS[name])


@pytest.mark.parametrize("attributes", (["modifyTimestamp"], ["member", "+"]))
def test_renames_between_the_slices_make_none_longer(pair, monkeypatch, attributes):
    c, connection, slices = pair.directory, pair.fast.connection, counted_slices(pair, monkeypatch)
    monkeypatch.setattr(selection, "VALUES_PER_SLICE", SLICE)
    monkeypatch.setattr(fields, "VALUES_PER_SLICE", SLICE)
    monkeypatch.setattr(Selection, "columns", timestamp_last)
    request = wire.search(CROWD, attributes=attributes, scope=0)
    # During each of the first readings, and then while the members are being encoded.
    for renames in range(8), [MEMBERS // SLICE + 1]:
        rename_and_back(c)
        connection.handle_bytes(request)
        slices[:], answer, step = [], b"", PAUSE
        while step is not None:
            if len(slices) in renames:
                rename_and_back(c)
            slices.append(0)
            data, step = connection.advance(c.now)
            answer += data
        assert sum(slices) >= MEMBERS and max(slices) <= 2 * SLICE
        assert answer == pair.general.ask(request)


def test_a_reading_ends_for_an_entry_whose_links_are_hidden_when_no_more_are_kept(
    pair, monkeypatch
):
    monkeypatch.setattr(link_times, "_LINKS_PER_SLICE", SLICE)
    monkeypatch.setattr(link_times, "_MAX_KEPT", 0)
    c = pair.directory
    links, hidden = c.store.derived(ChangeTimes).links, frozenset([c.store.ids["member"]])
    pauses = links.read_in_slices(c.store.entries[c.id("/crowd")], lambda: hidden)
    assert [*islice(pauses, 3)] == [PAUSE]


def test_a_json_search_pauses_between_groups_that_are_each_read_at_once(monkeypatch):
    c = Company()
    users = [c.create(f"/u{number}") for number in range(MEMBERS)]
    for number in range(20):
        c.create(f"/g{number}", "group", member=users)
    slices = counted_slices(Pair(c, users[0]), monkeypatch)
    monkeypatch.setattr(link_times, "_LINKS_PER_SLICE", MEMBERS)
    monkeypatch.setattr(query, "SLICE_WORK", 3 * MEMBERS)
    request = c.request("GET", "search?filter=(cn=g*)&attributes=modifyTimestamp")
    outcome = c.api.handle(request, c.now)
    while isinstance(outcome, Pending):
        slices.append(0)
        outcome = outcome.resume(None, c.now)
    # Three groups, and the few links of any built-in entry that lies between them.
    assert sum(slices) >= 20 * MEMBERS and max(slices) < 4 * MEMBERS
