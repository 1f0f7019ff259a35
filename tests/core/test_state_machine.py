"""Random operations, after each of which the indexes and the log must agree with the atoms."""

from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.core.harness import DAY, SCHEMA, Directory, Refused, as_values
from ud_proto.naming import fold
from ud_proto.store.entry import Stage
from ud_proto.wal import load_snapshot, snapshot_pieces

picks = st.integers(0, 30)
names = st.sampled_from(["a", "A", "b", "ß", "SS", "c"])
texts = st.lists(st.sampled_from(["x", "X", "y", "z" * 600]), max_size=3)


def contents(store):
    return {
        entry.id: (
            (entry.class_id, entry.stage, entry.parent, entry.name, entry.usn_changed),
            (entry.created_us, entry.arrived_us),
            {atom.slot: atom for atom in entry.atoms()},
        )
        for entry in store.entries.values()
    }


def check_indexes(store):
    """Each index against a plain scan of the atoms."""
    rows, holders, children = {}, {}, {}
    for entry in store.entries.values():
        for atom in entry.atoms():
            rows.setdefault(atom.local_usn, set()).add((entry.id, atom.slot))
            if atom.is_reference and atom.value:
                holders.setdefault(atom.value, set()).add((entry, atom.attribute))
            assert atom.target not in store.latched
        if entry.stage is Stage.ALIVE and entry.parent:
            children.setdefault(entry.parent, {})[fold(entry.name)] = entry
    indexed = [
        (usn, {(entry.id, atom.slot) for atom in store.changes.atoms(usn, entry)})
        for usn, entry in store.changes.rows(0, store.state.usn)
    ]
    assert indexed == sorted(rows.items())
    assert store.back_references.present.as_sets() == holders
    for guid, entry in store.entries.items():
        assert store.tree.children_by_name(guid) == children.get(guid, {})
        assert (guid in store.dead) == (entry.stage is not Stage.ALIVE)
        assert (guid in store.incomplete) == (entry.stage is Stage.INCOMPLETE)
        assert (guid in store.with_absences) == entry.may_hold_absences
        assert store.instances[entry.class_id][guid] is entry
    assert not store.tree.displaced


class Operations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.d = Directory(bare=True)
        self.d.create(f"{SCHEMA}/Acme", "schemaNamespace")
        self.guids = [self.d.id("/"), self.d.create("/a", "group"), self.d.create("/b", "group")]

    def pick(self, index):
        return self.guids[index % len(self.guids)]

    def attempt(self, action, *arguments, **options):
        with suppress(Refused):
            return action(*arguments, **options)

    @rule(parent=picks, name=names, description=texts)
    def create(self, parent, name, description):
        body = {
            "name": name,
            "class": "group",
            "attributes": {"description": as_values(description)},
        }
        if made := self.attempt(self.d.call, "POST", f"objects/{self.pick(parent)}/children", body):
            self.guids.append(made["id"])

    @rule(name=st.sampled_from("ab"))
    def define(self, name):
        if guid := self.attempt(self.d.define, f"Acme/{name}"):
            self.guids.append(guid)

    @rule(which=picks, values=texts)
    def put(self, which, values):
        self.attempt(self.d.put, self.pick(which), "description", values)

    @rule(which=picks, count=st.sampled_from([60, 300]))
    def put_many(self, which, count):
        self.attempt(self.d.put, self.pick(which), "description", [str(n) for n in range(count)])

    @rule(which=picks, add=st.lists(picks, max_size=2), remove=st.lists(picks, max_size=2))
    def edit_members(self, which, add, remove):
        add, remove = map(self.pick, add), map(self.pick, remove)
        self.attempt(self.d.edit, self.pick(which), "member", add, remove)

    @rule(which=picks, parent=picks, name=names)
    def move(self, which, parent, name):
        self.attempt(self.d.move, self.pick(which), name, self.pick(parent))

    @rule(which=picks, verb=st.sampled_from(["delete", "delete", "shred"]))
    def remove(self, which, verb):
        self.attempt(getattr(self.d, verb), self.pick(which))

    @rule(which=picks, subtree=st.booleans())
    def restore(self, which, subtree):
        self.attempt(self.d.restore, self.pick(which), subtree)

    @rule(which=picks, other=picks)
    def failed_batch_changes_nothing(self, which, other):
        guid, before = self.pick(which), contents(self.d.store)
        operations = [
            {"op": "create", "parent": guid, "name": "new", "class": "user"},
            {"op": "put", "id": guid, "attribute": "member", "values": as_values(self.pick(other))},
            {"op": "move", "id": guid, "name": "moved"},
            {"op": "delete", "id": guid},
            {"op": "delete", "id": "/"},
        ]
        assert self.attempt(self.d.call, "POST", "batch", {"operations": operations}) is None
        assert contents(self.d.store) == before

    @rule(days=st.sampled_from([1, 31, 181]))
    def age(self, days):
        self.d.wait(days * DAY)
        self.d.call("POST", "gc")

    @rule()
    def restart(self):
        self.d.restart()

    @invariant()
    def indexes_follow_the_atoms(self):
        check_indexes(self.d.store)

    def teardown(self):
        live = self.d.store
        for store in (self.d.replayed(), load_snapshot(b"".join(snapshot_pieces(live, 2)), 2)):
            assert (contents(store), store.state) == (contents(live), live.state)
            assert store.latched == live.latched
            check_indexes(store)


TestOperations = Operations.TestCase
TestOperations.settings = settings(stateful_step_count=40)
