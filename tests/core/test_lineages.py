"""What is kept about containers must follow every move, death and repair that a merge can bring."""

import weakref
from random import Random

from tests.core.test_loaded_tree import tangled
from ud_proto.access.caller import Caller
from ud_proto.access.rights import Rights, inheritance
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value
from ud_proto.search.filters import Present
from ud_proto.search.query import Query, Scope, in_scope
from ud_proto.store.effects import Change
from ud_proto.store.entry import ALIVE


def write(store, entry, attribute, key, value):
    usn, origin = store.state.usn + 1, store.state.domain_id
    atom = Atom(attribute, key, value, None, key is not None, usn, usn, origin, usn, local_usn=usn)
    store.apply_change(Change(entry.id, entry.class_id, False, usn, [atom]), usn)


def is_beneath(tree, entry, base, without):
    for step in tree.lineage(entry):
        if step is base or step is without:
            return step is base
    return False


def test_rights_and_scopes_agree_with_a_walk_of_the_tree():
    verdicts = set()
    for seed in range(30):
        random = Random(seed)
        store = tangled(random)
        tree, entries = store.tree, [*store.entries.values()]
        movable = [entry for entry in entries if not entry.system]
        reader, *granted = random.sample(movable, 3)
        granted.append(store.entries[tree.lost_and_found])
        for entry in granted:
            write(store, entry, store.ids["Std-readers"], reader.id, reader.id)
        rights = Rights(store, Caller("password", reader.id), 0)  # kept, as by one transaction
        for _ in range(30):
            if random.random() < 0.4:
                existence = random.choice(["alive", "alive", "deleted"])
                write(store, random.choice(movable), EXISTENCE, None, existence)
            else:
                placement = placement_value(random.choice(entries).id, random.choice("abc"))
                write(store, random.choice(movable), PLACEMENT, None, placement)
            base, without = random.sample([entry for entry in entries if entry.stage is ALIVE], 2)
            query = Query(Present("cn"), base, Scope.SUB, without=without.id)
            for entry in entries:
                inherits = not {one.id for one in granted}.isdisjoint(inheritance(store, entry))
                assert rights.can_read(entry) == (inherits or entry is reader), seed
                is_inside = entry.stage is ALIVE and is_beneath(tree, entry, base, without)
                assert in_scope(tree, query, entry) == is_inside, seed
                verdicts.add((inherits, is_inside))
    assert len(verdicts) == 4


def test_a_dropped_tree_is_freed_without_the_cycle_collector():
    store = tangled(Random(0))
    tree = weakref.ref(store.tree)
    del store
    assert tree() is None
