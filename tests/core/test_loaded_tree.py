"""A snapshot's tree is made in bulk, and must be the one that its atoms made one at a time."""

from random import Random

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value
from ud_proto.naming import new_guid
from ud_proto.store.effects import Change
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.store.tree import Repair
from ud_proto.wal import load_snapshot, snapshot_pieces


def tangled(random):
    """With orphans, loops, rival names, tombstones and entries that have not all arrived."""
    root, origin, rare, common, *guids = (new_guid(random.randbytes(16)) for _ in range(20))
    store = Store(NodeState(origin, root, origin))
    guids += [root, store.tree.lost_and_found]
    for usn, guid in enumerate(random.sample(guids, len(guids)), 1):
        is_system = guid in guids[-2:]
        parent = root if is_system else random.choice([origin, *guids[:3] * 3, *guids])
        name = "LostAndFound" if is_system else random.choice(["a", "A", "b", "É", "é", guid])
        placement = "/" if guid == root else placement_value(parent, name)
        existence = "alive" if is_system or random.random() < 0.8 else "deleted"
        atoms = [
            Atom(attribute, None, value, None, False, 1, usn, origin, usn, local_usn=usn)
            for attribute, value in ((EXISTENCE, existence), (PLACEMENT, placement))
        ]
        if not is_system and random.random() < 0.05:
            atoms.pop()
        class_id = rare if random.random() < 0.2 else common
        store.apply_change(Change(guid, class_id, is_system, usn, atoms), usn)
    return store


def shown(store):
    tree = store.tree
    places = {
        guid: (
            tree.path(entry),
            {name: child.id for name, child in tree.children_by_name(guid).items()},
            {child.id for child in tree.stored_children(guid)},
            [member.id for member in tree._loops.get(guid, ())],
        )
        for guid, entry in store.entries.items()
    }
    instances = {class_id: [*members] for class_id, members in store.instances.items()}
    return places, tree.displaced, tree.conflicted, instances, [*store.dead], store.incomplete


def test_it_has_the_same_places_and_repairs():
    repairs, conflicts = set(), 0
    for seed in range(300):
        store = tangled(Random(seed))
        loaded = load_snapshot(b"".join(snapshot_pieces(store, 1)), 1)
        assert shown(loaded) == shown(store), seed
        repairs.update(store.tree.displaced.values())
        conflicts += len(store.tree.conflicted)
    assert repairs == {Repair.ORPHANED, Repair.CYCLE_BROKEN} and conflicts
