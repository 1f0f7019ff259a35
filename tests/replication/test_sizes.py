"""Whatever a node accepts fits the wire."""

import zstandard
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.core.harness import SCHEMA, Refused, refusal
from tests.daemons import eventually
from tests.fabric.fleet import Fleet, converged, create, has, linked
from tests.fabric.released import OLD_UDD, needs_released, upgrade
from tests.replication.harness import Domain
from ud_client import with_meta
from ud_proto.directory import transaction
from ud_proto.replication.rollback import salvage

MIB = 1 << 20
# Folding makes the keys of the last two three times as long as their values.
LETTERS = ["a", "\u0390", "\U0001d160"]


def text(number, size, letter="a"):
    return f"{number:05}" + letter * ((size - 5) // len(letter.encode()))


def with_notes(domain):
    a, b = domain.replicas(2)
    a.create(f"{SCHEMA}/T", "schemaNamespace")
    key = a.define("T/why", single="false", matching="exact")
    note = a.define("T/note", single="false", legalMeta=key)
    facet = a.create(f"{SCHEMA}/T/noted", "facetDefinition", attributes=note)
    kit = a.create("/kit", attachedFacets=facet)
    domain.meet()
    return a, b, kit


def largest_message(domain):
    """Syncs the domain. The size is before compression, which is what the limit bounds."""
    sent = [data for link in domain.sync() for end in link.ends.values() for data in end.sent]
    return max(zstandard.frame_content_size(d[2:]) if d[1] else len(d) for d in sent)


SHAPES = st.sampled_from(
    # How many values, the size of each, and how many values of what size its metadata has.
    [(20, MIB, 0, 0), (6, 10, 3, MIB), (1, MIB, 7, MIB), (1, 10, 9, MIB), (700, 9000, 1, 9000)]
)
STEPS = st.sampled_from(["clear", "restore", "recertify", "sync", "clash"])


@settings(max_examples=max(2, settings().max_examples // 50))
@example((20, MIB, 0, 0), "a", ["clear", "restore"])
@example((6, 10, 3, MIB), "a", ["restore", "recertify"])
@example((1, MIB, 7, MIB), LETTERS[2], ["clash"])
@given(SHAPES, st.sampled_from(LETTERS), st.lists(STEPS, max_size=3))
def test_every_accepted_write_replicates(shape, letter, steps):
    domain = Domain()
    a, b, kit = with_notes(domain)
    count, size, meta_count, meta_size = shape
    meta = {"T-why": [text(n, meta_size) for n in range(meta_count)]}
    notes = [
        {"value": text(n, size, letter if count < 7 else "a"), "meta": meta} for n in range(count)
    ]
    try:
        a.edit(kit, "T-note", add=notes)
    except Refused as refused:
        assert refused.code == "too-large" and meta_count > 8
    for step in steps:
        if step == "clear":
            a.put(kit, "T-note", [])
        elif step == "restore":
            a.delete(kit)
            a.restore(kit)
        elif step == "recertify":
            origin = a.store.state.invocation_id
            a.machine.restart()
            with a.node.bookkeeping(a.machine.now) as tx:
                salvage(tx, origin)
        elif step == "clash":
            b.edit(kit, "T-note", add=[notes[0]["value"]])
        else:
            assert largest_message(domain) < 16 * MIB
    assert largest_message(domain) < 16 * MIB
    assert a.call("GET", "digest") == b.call("GET", "digest")
    assert all(len(line) < 30_000 for line in a.journal() + b.journal())


def test_too_much_metadata_is_refused(domain):
    a, _, kit = with_notes(domain)
    note = {"value": "x", "meta": {"T-why": [text(n, MIB) for n in range(8)]}}
    refused = refusal(a.edit, kit, "T-note", add=[note])
    assert refused.code == "too-large" and "8 MiB" in refused.message


def test_a_journal_entry_lists_no_more_objects_than_it_quotes(domain):
    a, b, kit = with_notes(domain)
    for node in a, b:
        meta = {"T-why": [text(n, 36, node.machine.name) for n in range(2000)]}
        node.edit(kit, "T-note", add=[{"value": "x", "meta": meta}])
    domain.converge()
    entries = [*a.store.journal, *b.store.journal]
    assert entries and all(len(entry.objects) < 20 for entry in entries)


def test_a_row_as_large_as_the_last_release_made_goes_in_parts_and_survives_a_cut(
    domain, monkeypatch
):
    a, b, kit = with_notes(domain)
    with monkeypatch.context() as old:
        old.setattr(transaction, "MAX_CHANGE_BYTES", 1 << 40)
        a.edit(kit, "description", add=[text(n, MIB // 2) for n in range(20)])
    link = domain.link(a, b)
    while len(b.store.entries[kit].atoms()) < 8:
        link.step(b.machine), link.step(a.machine)
    domain.cut(link)
    assert len(b.values(kit, "description")) < 20
    a.edit(kit, "description", remove=[text(19, MIB // 2)])
    assert largest_message(domain) < 3 * MIB
    assert len(b.values(kit, "description")) == 19
    assert a.call("GET", "digest") == b.call("GET", "digest")


@needs_released
def test_a_fleet_that_the_last_release_left_stuck_recovers_by_upgrading(tmp_path):
    with Fleet(tmp_path, program=OLD_UDD) as fleet:
        a = fleet.found()
        b = fleet.join(a, "dc2")
        with a.client() as client:
            space = client.create(SCHEMA, "T", "schemaNamespace")
            shape = {"syntax": "string", "singleValued": False, "matching": "exact"}
            key = client.create(space, "why", "attributeDefinition", shape)
            note = client.create(space, "note", "attributeDefinition", shape | {"legalMeta": key})
            facet = client.create(space, "noted", "facetDefinition", {"attributes": note})
            kit = client.create("/", "kit", "user", {"attachedFacets": facet})
            converged(a, b)
            client.add(kit, "description", [text(n, MIB) for n in range(20)])
            client.set(kit, "description", [])
            reasons = {"T-why": [text(n, MIB) for n in range(17)]}
            client.add(kit, "T-note", with_meta("one atom of 17 MiB", **reasons))
        create(a, "from-a")
        eventually(lambda: "at most 16777216 bytes" in a.output + b.output)
        create(b, "from-b")
        assert not has(b, "/from-a")
        for daemon in a, b:
            upgrade(daemon)
        linked(a, b)
        converged(a, b)
        assert has(b, "/from-a") and has(a, "/from-b")
