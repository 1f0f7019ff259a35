"""The short cut for a new object in a pull leaves what the general write does."""

from copy import deepcopy
from random import Random

from msgspec.structs import replace

from tests.core.harness import SCHEMA
from ud_proto.clock import Now
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.transaction import Transaction
from ud_proto.replication.sender import read_records
from ud_proto.store.packed import MAX_PACKED_VALUE_CHARS
from ud_proto.store.store import Store
from ud_proto.wal import snapshot_pieces

OU = "organizationalUnit"


def filled(source, records, write):
    entropy, ids = Random(1).randbytes, source.store.state
    now = Now(source.machine.now.wall_us + 7_000_000, 5)
    node = Node(empty_store(ids.domain_id, ids.machine_id, entropy), Now(now.wall_us, 0), entropy)
    store, heard = node.store, []
    store.observers.append(lambda entry, removed, added: heard.append((entry.id, [*added])))
    for record in deepcopy(records):
        with node.bookkeeping(now) as tx:
            (Transaction.write_change if record.id in store.entries else write)(tx, record)
        heard.append(len(store.schema.attributes))
    rows = [(usn, entry.id) for usn, entry in store.changes.rows(0, store.state.usn)]
    paths = [store.tree.path(entry) for entry in store.entries.values()]
    return node.take_log(), [*snapshot_pieces(store, 1)], heard, rows, paths, [*store.dead]


def test_a_pulled_object_is_stored_alike_by_both_ways(domain, monkeypatch):
    (a,) = domain.replicas(1)
    a.create(f"{SCHEMA}/Acme", "schemaNamespace")
    a.define("Acme/tint")
    a.create("/Lab", OU)
    ada = a.create("/Lab/Ada", "user", displayName="Ada")
    a.create("/Lab/team", "group", member=ada, displayName="Team")
    a.create("/Lab/long", "user", description="x" * (MAX_PACKED_VALUE_CHARS + 1))
    a.put(a.create("/Lab/edited", "user", displayName="one"), "displayName", "two")
    a.call("DELETE", f"objects/{a.create('/Lab/gone', 'user')}")
    records = read_records(a.store, 0, {}, 10**9)[0]
    [plain] = [record for record in records if record.id == ada]
    existence, placement, value = plain.atoms
    variants = [
        plain,
        replace(plain, system=True),
        replace(plain, created_us=plain.created_us - 1),
        replace(plain, atoms=[replace(existence, value="deleted"), placement, value]),
        replace(plain, atoms=[existence, replace(placement, value=placement.value[:37]), value]),
        replace(plain, atoms=[existence, placement, replace(value, value=None)]),
        replace(plain, atoms=[existence, placement, replace(value, version=2)]),
    ]
    records += [replace(deepcopy(one), id=f"{n:036}") for n, one in enumerate(variants)]
    born, apply_birth = [], Store.apply_birth

    def note_birth(store, change, *rest):
        born.append(change.id)
        apply_birth(store, change, *rest)

    monkeypatch.setattr(Store, "apply_birth", note_birth)
    for order in records, records[::-1]:
        quick = filled(a, order, Transaction.write_pulled_object)
        assert quick == filled(a, order, Transaction.write_change)
    assert ada in born
