"""Prefix, substring, range and free-text searches find what reading everything finds."""

import os
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.accounts.company import Company, outcome
from tests.core.harness import SCHEMA
from tests.search.test_search import names, page
from ud_proto.mapping.catalog import catalog_of
from ud_proto.search import by_name, free_text, parse_filter
from ud_proto.search.query import Query, matches
from ud_proto.search.read_view import ReadView
from ud_proto.steps import finish
from ud_proto.store import lazy_index, sorted_index, sorted_keys
from ud_proto.store.sorted_keys import SortedKeys, Span

SEEDS = int(os.environ.get("INDEX_SEEDS", "2"))
TEXTS = ["ab", "AB", "a b", "a  b", "b", "ba", "Äb", "a-1 2", "12", "b" * 300 + "a", "a\nb"]
NUMBERS = ["-5", "0", "7", "12", str(2**63 - 1)]
TIMES = ["2020-01-01T00:00:00Z", "2030-01-01T00:00:00Z", "2030-01-01T00:00:01Z"]
VALUES = {
    **dict.fromkeys(("description", "Std-cn", "Std-telephoneNumber", "Acme-tag"), TEXTS),
    "Std-uid": ["ab", "ba", "b"],
    "Std-rdn": ["cn=a/b", "cn=b+sn=x"],
    "Std-shadowMin": NUMBERS,
    "Std-accountStarts": TIMES,
}
PATTERNS = ["=a*", "=*a", "=*b*", "=a*b", "=*a b*", "=*/*", "=*cnf*", "=ä*", ">=b", "<=ab", "=a/b"]
FILTERS = [
    *(
        f"({name}{pattern})"
        for name in ("description", "cn", "name", "telephoneNumber", "Acme-tag", "sAMAccountName")
        for pattern in PATTERNS
        if (name, pattern) != ("cn", "=a/b")  # an LDAP write would have stored that value
    ),
    *(
        f"({name}{sign}={n})"
        for name in ("shadowMin", "Acme-tag")
        for sign in "<>"
        for n in NUMBERS
    ),
    *(f"(Std-accountStarts{sign}={time})" for sign in "<>" for time in TIMES),
    *(
        f"(&({name}>={low})({name}<={high}))"
        for name in ("shadowMin", "Acme-tag", "uid", "description")
        for low, high in (("0", "12"), ("12", "0"), ("ab", "b"), ("b", "ab"))
    ),
    "(|(cn=a*)(description=*b))",
    "(&(objectClass=user)(cn=*b*)(shadowMin>=0))",
]


@pytest.fixture
def tiny_slices(monkeypatch):
    monkeypatch.setattr(sorted_keys, "_MAX_RUN_ROWS", 3)
    monkeypatch.setattr(sorted_index, "_RUNS_PER_SLICE", 2)
    monkeypatch.setattr(lazy_index, "_ENTRIES_PER_SLICE", 100)
    monkeypatch.setattr(free_text, "_STALE_FRACTION", 1)


def write(c, random, guids):
    guid, name = random.choice(guids), random.choice([*VALUES])
    values = [{"value": v} for v in random.sample(VALUES[name], random.randrange(3))]
    put = {"op": "put", "id": guid, "attribute": name, "values": values}
    batch = lambda *operations: c.call("POST", "batch", {"operations": operations})  # noqa: E731
    actions = [
        *[lambda: batch(put)] * 8,
        lambda: batch(put, {"op": "delete", "id": guid}, {"op": "delete", "id": "/"}),
        lambda: c.move(guid, random.choice(["ab", "b", "a-b", "a  b"])),
        lambda: c.move(guid, parent=random.choice(guids)),
        lambda: c.delete(guid),
        lambda: c.restore(guid, subtree=True),
        lambda: c.restore(guid, subtree=True),
        lambda: guids.append(c.create("/Unit/" + random.choice(["ab", "b"]))),
        lambda: random.random() < 0.3 and c.shred(guid),
        lambda: redefine(c, random),
    ]
    c.wait(1)
    outcome(random.choice(actions))


def redefine(c, random):
    for part in ("tagOn", "tagFacet"):
        outcome(c.shred, f"{SCHEMA}/Acme/{part}")
    for hit in page(c, filter="(Acme-tag=*)")["objects"]:
        outcome(c.put, hit["id"], "Acme-tag", [])
    outcome(c.shred, f"{SCHEMA}/Acme/tag")
    c.add_attribute("tag", *random.choice([("integer", "true"), ("string", "false", "exact")]))


def search(c, filter_="(&)", **more):
    view = ReadView(c.store, None, c.now.wall_us)
    query = Query(parse_filter(filter_), c.store.entries[c.store.state.domain_id], **more)
    return matches(view, catalog_of(c.store.schema), query)


def found(steps):
    return sorted(step.entry.id for step in steps if hasattr(step, "entry"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_indexes_find_what_a_scan_finds(seed, tiny_slices):
    random, one = Random(seed), Company()
    one.create("/Unit", "organizationalUnit")
    one.add_attribute("tag", "string", "false")
    guids = [one.create(f"/Unit/n{number}") for number in range(8)]
    other, hits = one.replica(), 0
    for _ in range(60):
        c = random.choice([one, other])
        next(search(c, random.choice(FILTERS)), None)  # it may leave an index half built
        for _ in range(3):
            write(c, random, guids)
        if random.random() < 0.2:
            one.sync(other)
        for filter_ in random.sample(FILTERS, 8):
            scanned = found(search(c, filter_, among=[*{*guids}]))
            assert [guid for guid in found(search(c, filter_)) if guid in guids] == scanned, filter_
            hits += len(scanned)
        words = free_text.words_of(random.choice(["ab", "b 12", "a12", "-5"]))
        view = ReadView(c.store, None, 0)
        subjects = filter(None, map(view.subject, filter(None, map(c.store.alive, {*guids}))))
        scanned = found(s for s in subjects if free_text.has_words(s, view, words))
        assert [guid for guid in found(search(c, words=words)) if guid in guids] == scanned
    assert hits > 20


def test_long_keys_are_found_after_the_first_run_was_emptied_during_the_build(tiny_slices):
    rows, long = SortedKeys(), "b" * 300
    for guid in "1234":
        rows.add(long, guid)
    for guid in "12":
        rows.remove(long, guid)
    rows.pack(1000)
    assert [guid for guids in rows.find(Span("b", "c")) for guid in guids] == ["3", "4"]


keys = st.text("ab", min_size=1, max_size=3)


@given(st.lists(st.tuples(keys, st.sampled_from("12"), st.integers(0, 3))), keys, keys, keys)
def test_sorted_keys_give_exactly_the_rows_in_a_span(script, low, high, part):
    rows, held = SortedKeys(), Counter()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorted_keys, "_MAX_RUN_ROWS", 2)
        for key, holder, action in script:
            if action == 0 and held:
                row = min(held.elements(), key=lambda row: (row[0] < key, row))
                rows.remove(*row)
                held -= Counter([row])
            else:
                rows.add(key, key + holder)
                held[key, key + holder] += 1
            rows.pack(action == 1)
    rows.pack(1000)
    for span, accepts in (
        (Span(low, high), lambda key: low <= key <= high),
        (Span(part=part), lambda key: part in key),
        (Span(part=part, is_last=True), lambda key: key.endswith(part)),
    ):
        expected = sorted(guid for key, guid in held.elements() if accepts(key))
        assert sorted(guid for guids in rows.find(span) for guid in guids) == expected


@pytest.fixture(scope="module")
def staff():
    c = Company()
    c.add_attribute("badge")
    for number in range(60):
        c.create(f"/u{number}", surname=f"Name{number}", Std_uidNumber=str(5000 + number))
    c.create("/hm", surname="Müller", givenName="Søren", Std_telephoneNumber="+49 (30) 1234-567")
    c.create("/ob", surname="O\u2019Brien", Acme_badge="Zx-77", Std_mobile="030/7654321")
    return c


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"filter_": "(sn=name59*)"}, "u59"),
        ({"filter_": "(|(cn=*e59*)(sn=*e59*)(mail=*e59*))"}, "u59"),
        ({"filter_": "(&(objectClass=user)(uidNumber>=5058))"}, "u58 u59"),
        ({"filter_": "(&(uidNumber>=5030)(uidNumber<=5031))"}, "u30 u31"),
        ({"filter_": "(&(uidNumber<=5031)(objectClass=user)(uidNumber>=5031))"}, "u31"),
        ({"filter_": "(objectClass=user)", "text": "name58"}, "u58"),
    ],
)
def test_few_objects_are_read(staff, monkeypatch, asked, expected):
    names(staff, **asked)
    read, subject = [], ReadView.subject
    monkeypatch.setattr(ReadView, "subject", lambda *given: read.append(1) or subject(*given))
    assert names(staff, **asked) == expected
    assert len(read) < 5


def test_each_end_of_a_range_may_be_met_by_another_value():
    c = Company()
    c.create("/kit", Std_telephoneNumber=["1", "9"])
    assert names(c, "(&(telephoneNumber>=4)(telephoneNumber<=5))") == "kit"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "hm") for text in ("muller", "MÜLLER soren", "mu\u0308ll", "301234567")),
        *((text, "hm") for text in ("(30) 123 45 67", "+49.30.1234567", "muller 1234-")),
        *((text, "ob") for text in ("obrien", "o'brien", "zx-77", "030 765 43 21")),
        *((text, "") for text in ("muller obrien", "4567 1234", "mullersoren", "inetOrgPerson")),
        ("5059", "u59"),
    ],
)
def test_free_text_finds_what_a_person_means(staff, text, expected):
    assert names(staff, "(objectClass=user)", text=text) == expected


def test_free_text_comes_in_pages(staff):
    guids, cursor = [], ""
    while cursor is not None:
        answer = page(staff, text="name", filter="(sn=*)", limit=7, cursor=cursor)
        guids, cursor = guids + [hit["id"] for hit in answer["objects"]], answer["next"]
    assert guids == sorted(set(guids)) and len(guids) == 60
    assert outcome(page, staff, text=" ".join("abcdefghijklmnopq")) == "bad-request"


def test_free_text_keeps_to_the_callers_rights():
    c = Company()
    for unit in ("/Sales", "/HR"):
        c.create(unit, "organizationalUnit")
    for path in ("/Sales/kit", "/Sales/ada", "/HR/hana"):
        c.create(path, surname="Marsh", Std_mobile="555 0100")
    c.grant("readers", "/Sales/kit", "/Sales")
    c.set_password("/Sales/ada", "heron quilt anchor")
    kit = c.signed_in("/Sales/kit")
    assert names(kit, text="marsh 5550100") == "ada kit"
    c.set_rights("Std-mobile", hidden=True, selfService=True)
    assert names(kit, text="marsh 5550100") == names(kit, "(mobile=555*)") == "kit"
    assert names(c, text="marsh 5550100") == names(c, "(mobile=555*)") == "ada hana kit"
    assert names(c, text="argon2id") == ""


def test_a_long_list_is_narrowed_by_the_index_but_keeps_its_tombstones(monkeypatch):
    monkeypatch.setattr(by_name, "_TESTED_PER_SLICE", 5)
    monkeypatch.setattr(by_name, "_INDEXED_FRACTION", 1000)
    c, tested = Company(), []
    guids = [c.create(f"/u{n}", surname="Müller" if n < 3 else "Marsh") for n in range(30)]
    c.put(guids[4], "description", "Müller")  # which is no name
    c.delete(guids[0])
    monkeypatch.setattr(
        by_name, "has_words", lambda *given: tested.append(1) or free_text.has_words(*given)
    )
    view = ReadView(c.store, None, c.now.wall_us)
    assert finish(by_name.called(view, guids, "muller")) == {*guids[:3]}
    assert len(tested) == 4
    c.put(guids[1], "surname", "Marsh")
    c.put(guids[9], "surname", "Muller")
    assert finish(by_name.called(view, guids, "muller")) == {guids[0], guids[2], guids[9]}
