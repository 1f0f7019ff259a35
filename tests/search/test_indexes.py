from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.harness import Directory, Refused
from tests.search.test_search import names
from ud_proto.search.addresses import Addresses
from ud_proto.steps import finish
from ud_proto.store import lazy_index
from ud_proto.store.indexes import Indexes

TEXTS = ["a", "A", "b", " a"]
objects = st.integers(0, 4)
operations = st.tuples(
    st.sampled_from(["put", "rename", "move", "delete", "restore", "shred", "type", "undone"]),
    objects,
    objects,
    st.lists(st.sampled_from(TEXTS), max_size=2),
)


def perform(d, guids, kind, subject, other, texts):
    guid = guids[subject]
    put = {"op": "put", "id": guid, "attribute": "email", "values": [{"value": t} for t in texts]}
    with suppress(Refused):
        {
            "put": lambda: d.put(guid, "description", texts),
            "rename": lambda: d.move(guid, TEXTS[other % 3]),
            "move": lambda: d.move(guid, parent=guids[other]),
            "delete": lambda: d.delete(guid),
            "restore": lambda: d.restore(guid, subtree=True),
            "shred": lambda: d.shred(guid),
            "type": lambda: d.put(guid, "Std-rdnType", texts[:1]),
            "undone": lambda: d.call(
                "POST",
                "batch",
                {"operations": [put | {"attribute": "description"}, {"op": "delete", "id": "/"}]},
            ),
        }[kind]()


@settings(max_examples=40)
@given(st.lists(operations, max_size=15))
def test_indexes_and_cached_dns_agree_with_reading_everything(script):
    d = Directory()
    guids = [d.create(f"/n{number}", "organizationalUnit") for number in range(5)]
    known_dns = set()
    for step in script:
        perform(d, guids, *step)
        for filter_ in ("(description=a)", "(name=a)", "(ou=b)"):
            assert names(d, filter_) == names(d, f"(!(!{filter_}))")
        cached, fresh = d.store.derived(Addresses), Addresses(d.store)
        for entry in filter(None, map(d.store.alive, guids)):
            known_dns.add(cached.dn(entry))
            assert cached.dn(entry) == fresh.dn(entry)
        for dn in sorted(known_dns):
            assert cached.find(dn) is Addresses(d.store).find(dn)


def test_writes_between_the_slices_of_a_build_are_not_lost(monkeypatch):
    monkeypatch.setattr(lazy_index, "_ENTRIES_PER_SLICE", 7)
    d = Directory()
    users = [d.create(f"/u{number}", email="old") for number in range(30)]
    index = d.store.derived(Indexes).equality(d.store.schema.attribute_named("email"))
    build = index.build()
    for guid in users[::3]:
        next(build)
        d.put(guid, "email", "new")
    finish(build)
    assert set(index.get("new")) == set(users[::3])
    assert set(index.get("old")) == set(users) - set(users[::3])
