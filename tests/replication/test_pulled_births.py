"""A new object in its short form leaves what its ``Change`` does."""

from copy import deepcopy
from random import Random
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from tests.core.harness import SCHEMA
from ud_proto.clock import Now
from ud_proto.directory.node import Node, empty_store
from ud_proto.replication import sender
from ud_proto.replication.sender import read_records
from ud_proto.store.births import as_change
from ud_proto.store.effects import Birth
from ud_proto.store.entry_block import block_of
from ud_proto.store.packed import MAX_PACKED_ATOMS, MAX_PACKED_VALUE_CHARS
from ud_proto.wal import log_header, replay_log

OU = "organizationalUnit"


def long_records(store):
    with patch.object(sender, "birth_at", return_value=None):
        return read_records(store, 0, {}, 10**9)[0]


def taking(source, records):
    """A node that has taken these, and what its observers heard."""
    entropy, ids = Random(1).randbytes, source.store.state
    now = Now(source.machine.now.wall_us + 7_000_000, 5)
    node = Node(empty_store(ids.domain_id, ids.machine_id, entropy), Now(now.wall_us, 0), entropy)
    store, heard = node.store, []
    store.observers.append(lambda entry, removed, added: heard.append((entry.id, [*added])))
    for record in deepcopy(records):
        with node.bookkeeping(now) as tx:
            if record.id in store.entries:
                tx.write_change(as_change(record))
            else:
                tx.write_pulled_object(record)
        heard.append(len(store.schema.attributes))
    return node, heard


def filled(source, records):
    (node, heard), ids = taking(source, records), source.store.state
    replayed = empty_store(ids.domain_id, ids.machine_id, Random(1).randbytes)
    replay_log(replayed, log_header(1) + node.take_log(), 1, newest=True)
    assert shown(replayed) == shown(node.store)
    return heard, shown(node.store)


def shown(store):
    rows = [(usn, entry.id) for usn, entry in store.changes.rows(0, store.state.usn)]
    paths = [store.tree.path(entry) for entry in store.entries.values()]
    return block_of(store.entries.values()), rows, paths, [*store.dead]


def test_a_pulled_object_is_stored_alike_in_both_forms(domain):
    (a,) = domain.replicas(1)
    a.create(f"{SCHEMA}/Acme", "schemaNamespace")
    a.define("Acme/tint")
    a.create("/Lab", OU)
    ada = a.create("/Lab/Ada", "user", email="Ada@example.org")
    a.create("/Lab/team", "group", member=ada, displayName="Team")
    a.create("/Lab/long", "user", description="x" * (MAX_PACKED_VALUE_CHARS + 1))
    edited = a.create("/Lab/edited", "user", displayName="one", surname="kept", givenName="gone")
    a.put(edited, "displayName", "two")
    a.put(edited, "givenName", [])
    a.call("PATCH", f"objects/{a.create('/Lab/moved', 'user', surname='kept')}", {"name": "new"})
    a.call("DELETE", f"objects/{a.create('/Lab/gone', 'user')}")
    records = long_records(a.store)
    [plain] = [record for record in records if record.id == ada]
    existence, placement, value = plain.atoms
    of_every_atom = {
        "version": 2,
        "revocation": 1,
        "restricts": True,
        "written_usn": 1,
        "recertified_by": ada,
        "absorbed": ((ada, 1),),
    }
    variants = [
        plain,
        replace(plain, system=True),
        replace(plain, created_us=plain.created_us - 1),
        replace(plain, atoms=[replace(existence, value="deleted"), placement, value]),
        replace(plain, atoms=[existence, replace(placement, value=placement.value[:37]), value]),
        replace(plain, atoms=[existence, placement, replace(value, value=None)]),
        replace(plain, atoms=[existence, placement, replace(value, version=2)]),
        replace(plain, atoms=[existence, replace(placement, version=2), value]),
        *(
            replace(plain, atoms=[replace(atom, **{field: odd}) for atom in plain.atoms])
            for field, odd in of_every_atom.items()
        ),
    ]
    records += [replace(deepcopy(one), id=f"{n:036}") for n, one in enumerate(variants)]
    source = taking(a, records)[0].store
    short, records = read_records(source, 0, {}, 10**9)[0], long_records(source)
    births = {record.id: record for record in short if isinstance(record, Birth)}
    birth = births[ada]
    assert births[edited].values == ["kept"]
    many = [f"{n}@example.org" for n in range(MAX_PACKED_ATOMS - 1)]
    only_from_other_senders = [
        replace(birth, id="a" * 36, values=["x" * (MAX_PACKED_VALUE_CHARS + 1)]),
        replace(birth, id="b" * 36, values=[""]),
        replace(birth, id="c" * 36, attributes=(ada,) * len(many), keys=many, values=many),
    ]
    short += only_from_other_senders
    records += map(as_change, only_from_other_senders)
    assert filled(a, short) == filled(a, records)
    assert filled(a, short[::-1]) == filled(a, records[::-1])


def test_a_failed_chunk_takes_its_births_back(domain):
    a, b = domain.replicas(2)
    usn, before = a.store.state.usn, shown(b.store)
    a.create("/Ada", "user", email="Ada@example.org")
    [birth] = read_records(a.store, usn, {}, 10**9)[0]
    with pytest.raises(KeyError), b.node.bookkeeping(b.machine.now) as tx:
        tx.write_pulled_object(birth)
        assert (tx.frame.effects, b.store.tree.child(birth.parent, "ada").id) == ([birth], birth.id)
        raise KeyError
    assert shown(b.store) == before
