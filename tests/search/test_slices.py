"""No filter makes a search do much between two pauses. The work is counted, not timed."""

from urllib.parse import urlencode

import pytest

from benchmarks import ldap_wire
from tests.accounts.company import Company
from tests.ldap import wire
from tests.ldap.company import SUFFIX
from tests.ldap.test_fast_paths import Pair
from ud_proto.api.dispatch import Pending
from ud_proto.ldap import ber
from ud_proto.ldap.connection import Connection
from ud_proto.ldap.session import Tls
from ud_proto.mapping.catalog import catalog_of
from ud_proto.search import fields, groups, nesting, parse_filter, query
from ud_proto.search.read_view import ReadView
from ud_proto.steps import PAUSE, finish

GROUPS = 600
IN_CHAIN = "1.2.840.113556.1.4.1941"


@pytest.fixture(scope="module")
def company():
    """`kit` has no grant, and is in each of a chain of groups. `top` holds them all."""
    company = Company()
    kit = company.create("/kit", description=[f"note {n}" for n in range(GROUPS)])
    inner = [company.create("/g0", "group", member=[kit])]
    for number in range(1, GROUPS):
        inner.append(company.create(f"/g{number}", "group", member=[kit, inner[-1]]))
    company.create("/top", "group", member=inner)
    return company


@pytest.fixture
def search(company, monkeypatch):
    """Gives the status, the body, and the links that were followed in each slice."""
    slices, in_force = [0], groups.in_force

    def counted(*arguments):
        slices[-1] += 1
        return in_force(*arguments)

    def counted_groups(*arguments):
        slices[-1] += len(found := linking_to(*arguments))
        return found

    linking_to = groups.linking_to
    monkeypatch.setattr(fields, "in_force", counted)
    monkeypatch.setattr(groups, "linking_to", counted_groups)

    def search(caller, filter_):
        target = "search?" + urlencode({"filter": filter_, "attributes": "uid"})
        outcome = company.api.handle(caller.request("GET", target), company.now)
        while isinstance(outcome, Pending):
            slices.append(0)
            outcome = outcome.resume(None, company.now)
        return outcome.status, outcome.body, slices

    return search


def any_of(terms):
    return f"(|{''.join(terms)})"


@pytest.mark.parametrize("term", [f"(memberOf:{IN_CHAIN}:=/top)", f"(member:{IN_CHAIN}:=/kit)"])
def test_a_repeated_in_chain_term_is_walked_once(company, search, term):
    kit = company.signed_in("/kit")
    status, body, slices = search(kit, any_of([term] * 500))
    assert status == 200 and sum(slices) < 10 * GROUPS
    assert body == search(kit, term)[1]


def test_different_in_chain_terms_are_walked_in_slices_and_bounded(company, search, monkeypatch):
    terms = [f"(memberOf:{IN_CHAIN}:=/g{number})" for number in range(GROUPS - 60, GROUPS)]
    status, body, slices = search(company.signed_in("/kit"), any_of(terms))
    assert status == 200 and b'"/kit"' in body
    assert sum(slices) > 30_000 and max(slices) < 10_000
    monkeypatch.setattr(nesting, "MAX_GROUPS_REACHED", 0)
    assert search(company, any_of(terms))[0] == 413
    assert search(company, f"(memberOf:{IN_CHAIN}:=/top)")[0] == 200


@pytest.mark.parametrize("term", ["(!(memberOf=/nowhere))", "(member=/kit)", "(memberOf=/top)"])
def test_many_terms_on_an_object_in_many_groups_are_tested_in_slices(company, search, term):
    status, _, slices = search(company.signed_in("/kit"), f"(&{term * 100})")
    assert status == 200 and max(slices) < 10_000


@pytest.mark.parametrize(
    "filter_",
    [
        "(&(description=*7)(!(|(sn=x)(description=*zz*))))",
        "(!(&(undefined=1)(description=*7)))",
        "(|(undefined=1)(!(description=*7))(memberOf=/g3))",
        "(!(|(undefined=1)(description=*zz*)))",
        "(!(&(undefined=1)(description=*zz*)))",
    ],
)
def test_a_verdict_in_slices_is_the_same_verdict(company, search, monkeypatch, filter_):
    kit = company.signed_in("/kit")
    monkeypatch.setattr(query, "_FEW_TERMS", 1000)
    whole = search(kit, filter_)[1]
    monkeypatch.setattr(query, "_FEW_TERMS", 0)
    monkeypatch.setattr(query, "SLICE_WORK", 500)
    assert search(kit, filter_)[1] == whole


def test_a_prepared_search_leaves_many_terms_on_many_values_to_the_path_that_pauses(company):
    def term(start):
        return ber.element(0xA4, ber.text("description") + ber.sequence(ber.text(start, 0x80)))

    def request(*texts):
        return wire.search(f"cn=kit,{SUFFIX}", ldap_wire.any_of(*map(term, texts)), ["cn"], scope=0)

    pair = Pair(company, company.id("/kit"))
    assert pair.is_prepared(request("x", "y")) and b"kit" in pair.ask(request("x", "note 7"))
    assert not pair.is_prepared(request(*(f"x{number}" for number in range(20))))


def test_a_strangers_long_filter_on_the_schema_is_tested_in_slices(company):
    term = ber.element(0xA4, ber.text("attributeTypes") + ber.sequence(ber.text("zzz", 0x81)))
    connection = Connection(company.api.accounts, "127.0.0.1", loopback=True, tls=Tls.UNAVAILABLE)
    connection.handle_bytes(wire.search("cn=Subschema", ber.element(0xA1, term * 200), scope=0))
    pauses = 0
    while (outcome := connection.advance(company.now))[1] is PAUSE:
        pauses += 1
    assert wire.codes(outcome[0]) == [0] and pauses >= 40


def test_a_matcher_follows_nested_groups_too(company):
    store = company.store
    view, top = ReadView(store, None, company.now.wall_us), store.entries[company.id("/")]
    within_top = query.Query(parse_filter(f"(memberOf:{IN_CHAIN}:=/top)"), top)
    test, _ = finish(query.matcher(view, catalog_of(store.schema), within_top))
    assert test(view.subject(store.entries[company.id("/kit")])) and not test(view.subject(top))


@pytest.mark.parametrize("filter_", ["(member=*)", "(memberOf=*)", "(!(memberOf=/crowd0))"])
def test_one_term_over_many_large_objects_is_tested_in_slices(monkeypatch, filter_):
    monkeypatch.setattr(query, "SLICE_WORK", 2000)
    company, slices = Company(), [0]
    users = [company.create(f"/u{number}") for number in range(90)]
    for number in range(90):
        company.create(f"/crowd{number}", "group", member=users)

    def counted(*arguments):
        slices[-1] += 1
        return True

    def counted_groups(*arguments):
        slices[-1] += len(found := linking_to(*arguments))
        return found

    linking_to = groups.linking_to
    monkeypatch.setattr(fields, "in_force", counted)
    monkeypatch.setattr(groups, "linking_to", counted_groups)
    store = company.store
    view, top = ReadView(store, None, company.now.wall_us), store.entries[company.id("/")]
    asked = query.Query(parse_filter(filter_), top)
    for found in query.matches(view, catalog_of(store.schema), asked):
        if found is PAUSE:
            slices.append(0)
    assert sum(slices) >= 90 * 90 and max(slices) <= 2100
