"""``modifyTimestamp>=`` finds by its index what it finds by reading everything."""

import os
from random import Random

import pytest

from benchmarks.ldap_wire import any_of, equal, tlv
from tests.accounts.company import Company, outcome
from tests.ldap import wire
from tests.ldap.company import SUFFIX
from tests.ldap.test_fast_paths import Pair
from tests.search.test_sorted_indexes import found, search
from ud_proto.directory.lookup import root
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.recent_changes import changed_since
from ud_proto.search import parse_filter
from ud_proto.search.query import Query, matches
from ud_proto.search.read_view import ReadView
from ud_proto.steps import PAUSE
from ud_proto.syntax import format_timestamp
from ud_proto.syntax.generalized_time import to_generalized_time

SEEDS = int(os.environ.get("POLL_SEEDS", "3"))


def write(c, random, units, groups, users):
    unit, group, user = map(random.choice, (units, groups, users))
    any_, text = random.choice((unit, group, user)), random.choice("abc")
    soon = format_timestamp(c.now.wall_us + random.randrange(1, 20) * 1_500_000)
    rename = {"op": "move", "id": any_, "name": text}
    url = ["ldap:///dc=ud,dc=internal??sub?(description=a)"] * random.randrange(2)
    actions = [
        lambda: c.put(any_, "description", text),
        lambda: c.put(user, "Std-uid", text),
        lambda: c.put(user, "Std-uidNumber", random.choice(["1001", "1002"])),
        lambda: c.put(user, "Std-manager", random.choice(users)),
        lambda: c.put(user, "Std-accountExpires", soon),
        lambda: c.put(any_, "Std-rdnType", random.choice(["cn", "ou"])),
        lambda: c.edit(group, "member", add=[random.choice((user, *groups))]),
        lambda: c.edit(group, "member", add=[{"value": user, "meta": {"expiry": [soon]}}]),
        lambda: c.edit(group, "member", remove=[user]),
        lambda: c.move(any_, text),
        lambda: c.move(any_, parent=unit),
        lambda: c.delete(any_),
        *[lambda: c.restore(random.choice([*c.store.dead] or users), subtree=True)] * 3,
        lambda: c.call("POST", "batch", {"operations": [rename, {"op": "delete", "id": "/"}]}),
        lambda: random.random() < 0.2 and c.shred(user),
        lambda: random.random() < 0.1 and c.put(group, "Std-memberURL", url),
        lambda: random.random() < 0.1 and c.put("/Configuration", "Std-ldapSuffix", f"o={text}"),
        lambda: random.random() < 0.2 and c.wait(-20),
    ]
    outcome(random.choice(actions))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_poll_finds_what_a_scan_finds(seed):
    random, one = Random(seed), Company()
    paths = ["/A", "/A/B", "/C", "/D"]
    units = [one.create(path, "organizationalUnit") for path in paths]
    users = [one.create(f"{paths[n % 4]}/u{n}") for n in range(8)]
    groups = [one.create(f"{path}/g", "group", member=random.sample(users, 2)) for path in paths]
    other, guids, narrowed = one.replica(), [*units, *users, *groups], 0
    for step in range(120):
        for node in one, other:
            node.wait(random.randrange(2, 6))
        c = random.choice([one, other])
        write(c, random, units, groups, users)
        if random.random() < 0.2:
            one.sync(other)
        if step > seed % 3 * 20:  # so that an index is also built over earlier writes
            since_us = c.now.wall_us - random.choice([0, 0, 3, 8, 30]) * 1_000_000
            poll = f"(modifyTimestamp>={format_timestamp(since_us)})"
            polled = [guid for guid in found(search(c, poll)) if guid in guids]
            assert polled == found(search(c, poll, among=guids)), step
            candidates = changed_since(ReadView(c.store, None, c.now.wall_us), since_us)
            narrowed += candidates is not None and len(candidates[0]) < len(guids)
    assert narrowed > 20


def test_an_empty_poll_reads_no_entry():
    c = Company()
    c.create("/devs", "group", member=c.create("/kit"))
    c.wait(5)
    assert found(search(c, f"(modifyTimestamp>={format_timestamp(c.now.wall_us)})")) == []
    assert changed_since(ReadView(c.store, None, c.now.wall_us), c.now.wall_us) == ({},)


def test_the_order_of_a_long_answer_tells_of_no_hidden_write():
    c = Company()
    c.hide("description")
    users = [c.create(f"/u{number}") for number in range(40)]
    c.grant("readers", users[0], "/")
    c.wait(5)
    for attribute, order in ("description", -1), ("surname", 1):
        for user in users[::order]:
            c.put(user, attribute, "x")
    rights = c.api.accounts.authenticate(c.signed_in(users[0]).token, c.now)
    poll = parse_filter(f"(modifyTimestamp>={format_timestamp(c.now.wall_us)})")
    view, query = ReadView(c.store, rights, c.now.wall_us), Query(poll, root(c.store))
    steps = matches(view, catalog_of(c.store.schema), query)
    assert [step.entry.id for step in steps if step is not PAUSE] == sorted(users)


def test_nor_does_the_order_of_a_prepared_one():
    c = Company()
    c.hide("description")
    users = [c.create(f"/u{number}", email="shared") for number in range(8)]
    c.grant("readers", users[0], "/")
    c.wait(5)
    since = to_generalized_time(format_timestamp(c.now.wall_us)).encode()
    either = any_of(tlv(0xA5, tlv(4, b"modifyTimestamp"), tlv(4, since)), equal("mail", "shared"))
    pair, request = Pair(c, users[0]), wire.search(SUFFIX, either, ["cn"])
    before = [pair.fast.ask(request) for _ in range(2)]
    c.put(users[1], "description", "x")
    assert before == [pair.fast.ask(request)] * 2
