"""An entry gives back exactly the atoms that it took, however it holds them."""

import gc
import weakref

from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack
from msgspec.structs import replace

from tests.accounts.company import Company
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, STRUCTURAL, Atom
from ud_proto.store.entry import Entry
from ud_proto.store.entry_block import EntryBlock, block_of, load_entries
from ud_proto.store.packed import MAX_PACKED_ATOMS, MAX_PACKED_VALUE_CHARS
from ud_proto.wal.snapshot import load_snapshot, snapshot_pieces

ATTRIBUTES = ["first", "second", "third"]
TEXTS = ["a", "A", "b", "É", "é", "x" * (MAX_PACKED_VALUE_CHARS + 1)]
PLACEMENTS = ["up/name", "other/a/b", "up/", "/root", "/", ""]
few, origins = st.integers(0, 2), st.sampled_from(["here", "there"])
absorbed = st.none() | st.tuples(st.tuples(st.just("elsewhere"), few))
stamps = st.tuples(
    few, few, origins, few, st.none() | origins, few, few, few, few, st.booleans(), absorbed
)
structural = st.sampled_from(
    [
        *((EXISTENCE, None, value, None, False) for value in ("alive", "deleted")),
        *((PLACEMENT, None, value, None, False) for value in PLACEMENTS),
        (LATCH, None, "", None, False),
    ]
)
plain = st.tuples(
    st.sampled_from(ATTRIBUTES),
    st.sampled_from([None, *TEXTS]),
    st.sampled_from([None, "", *TEXTS]),
    st.sampled_from([None, None, None, {"meta": ["m"]}]),
    st.sampled_from([False, False, False, True]),
)
contents = st.lists(structural | plain, max_size=6, unique_by=lambda content: content[:2])


def stamped(contents, stamp):
    return [Atom(*content, *stamp) for content in contents]


def by_slot(atoms):
    assert len({atom.slot for atom in atoms}) == len(atoms)
    return {atom.slot: atom for atom in atoms}


def reloaded(entry):
    loaded = {}
    load_entries(msgpack.decode(msgpack.encode(block_of([entry])), type=EntryBlock), loaded, {})
    return loaded[entry.id]


def holding(*attributes, value="v"):
    entry = Entry("id", "class", False, 1)
    entry.replace([Atom(name, None, value, None, False, 1, 1, "here") for name in attributes], ())
    return entry


def check(entry, model):
    assert by_slot(entry.atoms()) == model
    packed = entry.packed_atoms()
    assert sorted(entry.packed_usns) == sorted({atom.local_usn for atom in packed})
    shape, values = entry.shaped_values()
    assert [*zip(shape.attributes, values, strict=True)] == [
        (a.attribute, a.value) for a in packed if a.value is not None and not a.is_structural
    ]
    for attribute in (*ATTRIBUTES, *STRUCTURAL):
        slots = {key: atom for (held, key), atom in model.items() if held == attribute}
        assert entry.slots(attribute) == slots
        present = [atom.value for atom in slots.values() if atom.value is not None]
        assert sorted(entry.values(attribute)) == sorted(present)
        for key in (None, *TEXTS):
            assert entry.atom(attribute, key) == slots.get(key)
    for atom in model.values():
        assert entry.may_mention(atom.attribute.encode())
        assert entry.may_mention(atom.cert_invocation.encode())
        assert atom.value is not None or entry.may_hold_absences


@given(
    st.sampled_from([0, MAX_PACKED_ATOMS - 3]),
    st.lists(st.tuples(contents, stamps, contents), max_size=6),
)
def test_an_entry_is_a_map_from_slots_to_atoms(crowd, writes):
    entry = holding(*map(str, range(crowd)))
    model = by_slot(entry.atoms())
    for adding, stamp, dropping in writes:
        added, dropped = stamped(adding, stamp), stamped(dropping, stamp)
        gone = [model.pop(atom.slot) for atom in dropped + added if atom.slot in model]
        model |= by_slot([replace(atom) for atom in added])
        removed, _ = entry.replace(added, dropped)
        assert by_slot(removed) == by_slot(gone)
        check(entry, model)
        entry = reloaded(entry)
        check(entry, model)


@given(contents, stamps, stamps, st.sets(st.integers(0, 7), max_size=2), few)
def test_a_new_object_holds_all_its_atoms_whichever_stamps_they_share(
    more, stamp, other, odd, held
):
    first = [(EXISTENCE, None, "alive", None, False), (PLACEMENT, None, "up/name", None, False)]
    given = first + [content for content in more if content[0] not in (EXISTENCE, PLACEMENT)]
    atoms = [Atom(*content, *(other if n in odd else stamp)) for n, content in enumerate(given)]
    for atom in atoms[1:]:
        atom.held_from_us *= held
    entry, model = Entry("id", "class", False, 1), by_slot([*map(replace, atoms)])
    assert entry.replace(atoms, ()) == ([], True)
    check(entry, model)
    assert (entry.parent, entry.name) == ("up", "name")


@given(st.lists(st.tuples(contents, stamps), max_size=3), st.lists(st.tuples(plain, stamps)))
def test_overwriting_is_replacing(writes, edits):
    entry, twin = holding(*ATTRIBUTES), holding(*ATTRIBUTES)
    for adding, stamp in writes:
        for one in (entry, twin):
            one.replace(stamped(adding, stamp), ())
    for content, stamp in edits:
        if (held := entry.overwrite(Atom(*content, *stamp))) is not None:
            assert twin.replace([Atom(*content, *stamp)], ()) == ([held], False)
        check(entry, by_slot(twin.atoms()))


def test_like_entries_share_a_shape_through_edits_and_snapshots():
    one, other = holding("first", "second"), holding("first", "second", value="w")
    other.replace([Atom("first", None, "edited", None, False, 2, 2, "there")], ())
    assert reloaded(other).shaped_values() == (one.shape, ["edited", "w"])


def test_a_shape_goes_with_its_last_entry():
    shape = weakref.ref(holding("an attribute of no other test").shape)
    gc.collect()
    assert shape() is None


def test_a_replaced_value_leaves_no_trace_in_a_snapshot():
    entry = holding("first", value="private")
    entry.replace([Atom("first", None, None, None, False, 2, 2, "there")], ())
    stored = msgpack.encode(block_of([entry]))
    assert b"private" not in stored
    assert b"here" not in stored.replace(b"there", b"")


def test_links_hold_no_copies_of_their_own_after_a_write_or_a_restart():
    c = Company()
    users = [c.create(f"/u{number}") for number in range(3)]
    group = c.create("/team", "group", member=users)
    c.join(group, later := c.create("/later"))  # which a snapshot holds after its group
    restarted = load_snapshot(b"".join(snapshot_pieces(c.store, 1)), 1)
    for store in c.store, restarted:
        links = store.entries[group].references(store.ids["member"])
        assert links.keys() == {*users, later}
        assert all(key is atom.value is store.entries[key].id for key, atom in links.items())
        assert len({id(links[guid].at_us) for guid in users}) == 1
