"""A delegate's move is judged from what bears on rights, with the verdict of reading it all."""

from random import Random

import pytest

from tests.accounts.company import company, outcome
from ud_proto.access import affected
from ud_proto.access.work_meter import WorkMeter
from ud_proto.access.writes import check_affected
from ud_proto.errors import Forbidden

BIG = "/Sales/Big"


def with_big_unit(users):
    c = company()
    c.create(BIG, "organizationalUnit")
    inner = c.create(f"{BIG}/Inner", "organizationalUnit")
    create = {"op": "create", "parent": inner, "class": "user"}
    c.call("POST", "batch", {"operations": [create | {"name": f"u{n}"} for n in range(users)]})
    return c


def is_refused(rights, entries):
    try:
        check_affected(rights, entries)
    except Forbidden:
        return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_is_that_of_reading_the_whole_subtree(seed, monkeypatch):
    monkeypatch.setattr(affected, "_SMALL_SUBTREE", 0)
    random, c, verdicts = Random(seed), with_big_unit(60), set()
    c.hide("description")
    groups = [c.create(path, "group") for path in (f"{BIG}/g", "/Groups/g", "/Groups/h")]
    c.put(groups[2], "Std-handle", "acme")
    principals = [*groups, c.id(f"{BIG}/Inner/u1"), c.id("/Sales/kit"), c.id("/Sales/writer")]
    holders = [(g, "member") for g in groups] + [
        (c.id(path), f"Std-{role}")
        for path in ("/HR", "/Sales", f"{BIG}/Inner")
        for role in ("readers", "admins")
    ]
    holders.append((c.store.ids["description"], "Std-openedTo"))
    writer, links, top = c.signed_in("/Sales/writer"), [], c.store.entries[c.id(BIG)]
    machine = c.create("/HR/pc", "computer")
    for _ in range(80):
        if len(links) > random.randrange(6):
            holder, attribute, target = links.pop(random.randrange(len(links)))
            outcome(c.edit, holder, attribute, remove=[target])
        else:
            links.append((*random.choice(holders), random.choice(principals)))
            outcome(c.link, *links[-1], hours=random.choice([None, 1, 2]))
        c.move(machine, parent=f"{BIG}/Inner" if random.random() < 0.1 else "/HR")
        rights = c.api.accounts.authenticate(writer.token, c.now)
        some, everything = affected.at_stake(rights, top), c.store.tree.subtree(top)
        assert len(some) < 10
        verdicts.add(verdict := is_refused(rights, everything))
        assert is_refused(rights, some) == verdict
    assert verdicts == {True, False}


def test_a_rename_reads_none_of_the_ordinary_users():
    c = with_big_unit(500)
    staff = c.create("/Groups/crew", "group", member=c.id(f"{BIG}/Inner/u7"))
    writer, meter = c.signed_in("/Sales/writer"), c.store.derived(WorkMeter)
    before = meter.reads
    writer.move(BIG, "Large")
    assert meter.reads - before < 50
    c.grant("readers", staff, "/HR")
    assert outcome(writer.move, "/Sales/Large", "Big") == "forbidden"
