"""Dynamic groups' searches are planned once for a request, and in slices. The work is counted."""

import pytest

from tests.accounts.company import Company
from tests.ldap import wire
from tests.ldap.company import PASSWORD, SUFFIX
from tests.transfer.files import ssha
from ud_proto.ldap import ber
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.search import nesting
from ud_proto.search.read_view import ReadView
from ud_proto.steps import PAUSE

CHAIN, DYNAMIC = 150, 30
KIT, FIRST = f"cn=kit,{SUFFIX}", f"cn=d0,{SUFFIX}"


def equal(name, value):
    return ber.element(0xA3, ber.text(name) + ber.text(value))


@pytest.fixture(scope="module")
def company():
    """Each dynamic group finds `kit` by a walk down a chain of groups."""
    company = Company()
    inner = company.create("/kit", **{"Std-password": ssha(PASSWORD)})
    company.put("/", "Std-readers", inner)
    for number in range(CHAIN):
        inner = company.create(f"/g{number}", "group", member=[inner])
    url = f"ldap:///{SUFFIX}??sub?(&(cn=kit)(memberOf:1.2.840.113556.1.4.1941:=/g{CHAIN - 1}))"
    for number in range(DYNAMIC):
        company.create(f"/d{number}", "group", **{MEMBER_URL: url})
    return company


@pytest.mark.parametrize(
    "request_",
    [
        wire.search(KIT, attributes=["memberOf"], scope=0),
        wire.search(SUFFIX, equal("member", KIT), ["cn"]),
        wire.search(SUFFIX, equal("memberOf", FIRST), ["memberOf"]),
        wire.message(2, 0x6E, ber.text(KIT), ber.sequence(ber.text("memberOf"), ber.text(FIRST))),
    ],
    ids=["memberOf shown", "member", "memberOf", "compare"],
)
def test_their_searches_are_planned_once_and_in_slices(company, monkeypatch, request_):
    line, slices = wire.Line(company), []
    assert wire.codes(line.ask(wire.bind(KIT, PASSWORD))) == [0]

    def counted(walk):
        def step(*arguments):
            slices[-1] += 1
            return walk(*arguments)

        return step

    for name in "direct_groups", "direct_subgroups":
        monkeypatch.setattr(nesting, name, counted(getattr(nesting, name)))
    monkeypatch.setattr(nesting, "_SLICE_LINKS", 100)
    for _ in range(2):  # the second time, it has been prepared
        line.connection.handle_bytes(request_)
        slices[:], answer, step = [], b"", PAUSE
        while step is PAUSE:
            slices.append(0)
            data, step = line.connection.advance(company.now)
            answer += data
            company.put("/g0", "description", str(len(slices)))  # which outdates no plan
        assert b"d0" in answer or wire.codes(answer) == [6]
        assert DYNAMIC * CHAIN <= sum(slices) < 2 * DYNAMIC * CHAIN
        assert max(slices) < DYNAMIC * CHAIN / 3


def test_a_search_that_reads_no_group_plans_none(company, monkeypatch):
    line = wire.Line(company)
    line.ask(wire.bind(KIT, PASSWORD))
    monkeypatch.delattr(nesting.Nesting, "walk")
    assert b"kit" in line.ask(wire.search(SUFFIX, equal("cn", "kit"), ["cn"]))


def test_a_search_for_its_members_reads_only_them_and_follows_writes(monkeypatch):
    company = Company()
    company.put("/", "Std-readers", company.create("/kit", **{"Std-password": ssha(PASSWORD)}))
    users = [company.create(f"/user{n:02}", Std_title=f"t{n}") for n in range(60)]
    urls = [f"ldap:///{SUFFIX}??sub?(title=t{n})" for n in (7, 8)]
    company.create("/d0", "group", member=[users[9]], **{MEMBER_URL: urls})
    line, read, subject = wire.Line(company), set(), ReadView.subject
    line.ask(wire.bind(KIT, PASSWORD))

    def members():
        answer = line.ask(wire.search(SUFFIX, equal("memberOf", FIRST), ["cn"]))
        return [n for n in range(60) if b"user%02d" % n in answer]

    assert members() == [7, 8, 9]
    monkeypatch.setattr(ReadView, "subject", lambda v, e: read.add(e) or subject(v, e))
    assert members() == [7, 8, 9]
    assert len(read) < 10
    company.put(users[7], "Std-title", [])
    company.put(users[20], "Std-title", "t8")
    assert members() == [8, 9, 20]
    company.call("PATCH", "schema/attributes/Std-title", {"hidden": True})
    assert members() == [9]
