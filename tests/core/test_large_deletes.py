"""A large delete or restore takes short cuts, which must change nothing but its cost."""

from unittest.mock import patch

import pytest

from tests.core.harness import Directory, refusal
from tests.core.test_state_machine import check_indexes
from ud_proto.directory import transaction
from ud_proto.store.entry import Entry
from ud_proto.wal import log_header, read_frames


@pytest.fixture(autouse=True)
def few_are_many():
    with patch.object(transaction, "_ENTRIES_HELD_DECODED", 3):
        yield


def fill(d):
    unit = d.create("/unit", "organizationalUnit")
    users = [d.create(f"/unit/u{n}", description=["A", "b"], Std_uid=f"u{n}") for n in range(9)]
    d.put(users[0], "surname", "Edited")
    d.edit(users[1], "description", remove=["b"])
    d.create("/unit/group", "group", member=users)
    return unit


def contents(store):
    check_indexes(store)
    return {
        guid: (e.stage, e.usn_changed, {atom.slot: atom for atom in e.atoms()})
        for guid, e in store.entries.items()
    }


def test_the_short_restore_certifies_the_same_atoms_as_the_long_one():
    short, long = Directory(), Directory()
    unit, _ = fill(short), fill(long)
    for _ in range(2):
        short.delete(unit), long.delete(unit)
        short.restore(unit, subtree=True)
        with patch.object(Entry, "may_hold_absences", True):
            long.restore(unit, subtree=True)
        assert contents(short.store) == contents(long.replayed()) == contents(short.replayed())
        short.restart(), long.restart()
    assert len(short.log) < len(long.log)


def test_a_refused_restore_leaves_everything_deleted(d):
    unit = fill(d)
    d.delete(unit)
    d.create("/newcomer", Std_uid="u8")
    before = contents(d.store)
    assert "u8" in refusal(d.restore, unit, subtree=True).message
    assert contents(d.store) == before == contents(d.replayed())


def test_a_failed_batch_takes_back_its_large_delete(d):
    unit = fill(d)
    before = contents(d.store)
    operations = [{"op": "delete", "id": unit}, {"op": "delete", "id": "/"}]
    refusal(d.call, "POST", "batch", {"operations": operations})
    assert contents(d.store) == before == contents(d.replayed())


def test_a_large_delete_is_one_frame_that_says_what_it_replaced(d):
    unit = fill(d)
    d.replayed()
    d.delete(unit)
    ((_, frame),) = read_frames(log_header(1) + d.node.take_log(), 1)
    assert [change.atoms[0].value for change in frame.effects] == ["deleted"] * 11
    replaced = [old.cert_usn for (old,) in frame.provenance.replaced]
    assert len(set(replaced)) == 11
    assert replaced == sorted(replaced, reverse=True)
