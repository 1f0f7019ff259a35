"""Two directories that differ only in hidden values give a delegate the same answers, to the byte.

Each world has its own hidden writes: other values, on other objects, at other times. A node numbers
all its changes in one sequence, which any caller can watch, so both worlds make equally many.
For the same reason their last write before a question is at one time, which a dynamic group shows.
"""

import os
from collections import Counter
from random import Random
from urllib.parse import quote

import pytest

from tests.accounts.company import SSH_KEY, outcome
from tests.core.harness import SCHEMA
from tests.history.harness import historied_company
from tests.ldap import wire
from ud_proto.ldap import ber
from ud_proto.ldap.oids import SORT_REQUEST
from ud_proto.search.evaluator import FEW
from ud_proto.syntax import format_timestamp

WORLDS, STEPS = int(os.environ.get("HIDDEN_WORLDS", "6")), 135
SUFFIX = "dc=ud,dc=internal"
USERS = [f"/Sales/u{n}" for n in range(4)]
# The observer, whose own SSH keys are not hidden from it, since they are self-service.
OBSERVER = "/Sales/admin"
NUMBERS = ["1", "2", "3"]
HIDDEN = {
    "Acme-salary": NUMBERS,
    "Acme-clearance": NUMBERS,  # on an attached facet
    "Acme-tag": NUMBERS,  # not hidden itself, but its metadata is
    "Std-telephoneNumber": NUMBERS,
    "email": NUMBERS,
    "Std-sshPublicKey": [f"{SSH_KEY} {n}" for n in NUMBERS],  # it adds an LDAP class
    "Std-manager": USERS,
    "Acme-mentor": USERS,
}
# Acme-bonus is hidden too, but opened to the observer.
SEEN = {"displayName": NUMBERS, "Std-title": NUMBERS, "Acme-bonus": NUMBERS}
DERIVED = {
    "objectClass": ["ldapPublicKey", "person"],
    "cn": ["u1", "u2"],
    "modifyTimestamp": [f"20270115080{minute}00Z" for minute in range(10)],
}


def dn(path):
    return f"CN={path.rpartition('/')[2]},OU=Sales,{SUFFIX}"


class World:
    def __init__(self, shared_seed, own_seed):
        self.shared, self.own = Random(shared_seed), Random(own_seed)
        self.c = c = historied_company()
        c.add_attribute("salary", "integer")
        c.add_attribute("bonus", "integer")
        c.add_attribute("mentor", "reference", "false", "exact")
        c.add_attribute("tag", "string", "false", legalMeta=c.id(f"{SCHEMA}/Acme/salary"))
        self.facet = c.add_attribute("clearance", on=None)
        for name in HIDDEN.keys() - {"Acme-tag"}:
            c.hide(name)
        c.hide("Acme-bonus", OBSERVER)
        self.ids = {}
        for path in USERS:
            born = {"Acme_salary": self.own.choice(NUMBERS)} if self.own.random() < 0.5 else {}
            self.ids[path] = c.create(path, attachedFacets=self.facet, Std_uid=path[7:], **born)
        for number in range(FEW):  # for ``ldap_union``
            c.create(f"/Sales/Team/{number}", "organizationalUnit")
        self.ids[OBSERVER] = c.id(OBSERVER)
        if self.shared.random() < 0.5:  # not always, since it moves every modifyTimestamp
            found = "(|(Acme-salary=1)(Std-telephoneNumber=2)(Acme-bonus=3))"
            c.create("/Sales/dynamic", "group", Std_memberURL=f"ldap:///{SUFFIX}??sub?{found}")
        if self.shared.random() < 0.5:
            c.grant("writers", OBSERVER, "/")
        c.set_password(OBSERVER, "heron quilt anchor")
        self.observer, self.line, self.etags = c.signed_in(OBSERVER), wire.Line(c), {}
        assert wire.codes(self.line.ask(wire.bind("admin", "heron quilt anchor"))) == [0]
        self.cursor = c.call("GET", "changes?since=now")["next"]

    def write_hidden(self):
        c, own = self.c, self.own
        end = c.store.state.usn + 2
        while c.store.state.usn < end:
            name = own.choice([*HIDDEN])
            target = own.choice(USERS + [OBSERVER] * (name != "Std-sshPublicKey"))
            values = [self.ids.get(v, v) for v in own.sample(HIDDEN[name], own.randrange(3))]
            outcome(c.put, self.ids[target], name, values)
            c.wait(1)

    def step(self, number):
        c = self.c
        start = c.now
        self.write_hidden()
        c.now = start
        c.wait(60 if number % 12 == 0 else 30)
        c.put("/HR", "description", str(number))
        action = self.shared.choice(ACTIONS)
        answer = action(self)
        c.wait(1)
        return action.__name__, answer

    def send(self, *request):
        reply = self.observer.send(*request)
        return reply.status, list(reply.headers), reply.body

    def target(self):
        return self.shared.choice([*self.ids])

    def assertion(self, among=HIDDEN | SEEN):
        name = self.shared.choice([*among])
        return name, self.shared.choice(among[name])

    def ldap_assertion(self, among=HIDDEN | SEEN):
        name, value = self.assertion(among)
        return name, dn(value) if value in USERS else value

    def filter(self, depth=2):
        """As text and as BER."""
        kind = self.shared.choice(["=", "=", "=", ">=", "*", "sub", *"&||!" * depth])
        if kind in "&|!":
            terms = [self.filter(depth - 1) for _ in range(1 if kind == "!" else 3)]
            texts, encoded = zip(*terms, strict=True)
            tag = 0xA0 + "&|!".index(kind)
            return f"({kind}{''.join(texts)})", ber.element(tag, b"".join(encoded))
        name, value = self.ldap_assertion(HIDDEN | SEEN | DERIVED)
        if kind == "*":
            return f"({name}=*)", ber.text(name, 0x87)
        if kind == "sub":
            initial = ber.sequence(ber.text(value, 0x80))
            return f"({name}={value}*)", ber.element(0xA4, ber.text(name) + initial)
        tag = 0xA3 if kind == "=" else 0xA5
        return f"({name}{kind}{value})", ber.element(tag, ber.text(name) + ber.text(value))


def read(w):
    guid = w.ids[w.target()]
    end = w.shared.choice(["", "?limit=1", "/referencedBy", f"/attributes/{w.assertion()[0]}"])
    answer = w.send("GET", f"objects/{guid}{end}")
    w.etags[guid] = dict(answer[1]).get("etag", "*")
    return answer


def search(w):
    names = ",".join(["*", *HIDDEN, *DERIVED])
    return w.send("GET", f"search?base=/Sales&attributes={names}&filter={quote(w.filter()[0])}")


def free_text(w):
    return w.send("GET", f"search?limit=2&text={w.shared.choice(NUMBERS)}")


def feed(w):
    return w.send("GET", f"changes?since={w.cursor}"), w.send("GET", "morgue")


def look_up(w):
    guid, text = w.ids[w.target()], quote(w.assertion()[1])
    ends = ("memberships", f"attributes/member?text={text}", f"attributes/Std-manager?text={text}")
    targets = [
        f"summaries?ids={guid}",
        f"morgue?text={text}",
        *(f"objects/{guid}/{e}" for e in ends),
    ]
    return [w.send("GET", target) for target in targets]


def history(w):
    guid, at = w.ids[w.target()], w.c.in_hours(-w.shared.randrange(1, 60) / 3600)
    targets = f"audit?object={guid}", "audit?limit=3", f"objects/{guid}?at={at}"
    return w.send("GET", w.shared.choice([*targets, f"search?base=/Sales&at={at}"]))


def write(w):
    guid, (name, value) = w.ids[w.target()], w.assertion(w.shared.choice([HIDDEN, SEEN]))
    value, condition = w.ids.get(value, value), {"if-match": w.etags.get(guid, "*")}
    method, body = w.shared.choice(
        [
            ("PUT", {"values": [{"value": value}]}),
            ("PATCH", {"add": [{"value": value}]}),
            ("PATCH", {"remove": [value]}),
        ]
    )
    return w.send(method, f"objects/{guid}/attributes/{name}", body, condition)


def detach(w):
    return w.send("PUT", f"objects/{w.ids[w.target()]}/attributes/attachedFacets", {"values": []})


def delete_and_restore(w):
    target = f"objects/{w.ids[w.shared.choice(USERS)]}"
    return w.send("DELETE", target), w.send("GET", target), w.send("POST", f"{target}/restore")


def ldap_search(w):
    names = w.shared.choice([("*", "+"), (*HIDDEN,), ("1.1",)])
    return w.line.ask(wire.search(f"OU=Sales,{SUFFIX}", w.filter()[1], names))


def ldap_union(w):
    """With more than a few candidates, and fewer than the scope has, they come in index order."""
    pairs = [w.ldap_assertion(HIDDEN), *(("uid", f"u{n % 4}") for n in range(FEW + 1))]
    terms = b"".join(ber.element(0xA3, b"".join(map(ber.text, pair))) for pair in pairs)
    return w.line.ask(wire.search(f"OU=Sales,{SUFFIX}", ber.element(0xA1, terms), ["1.1"]))


def ldap_poll(w):
    """Its candidates come in the order of all changes, the hidden ones among them."""
    since = format_timestamp(w.c.now.wall_us - w.shared.choice([30, 90, 300]) * 1_000_000)
    poll = ber.element(0xA5, ber.text("modifyTimestamp") + ber.text(since))
    return w.line.ask(wire.search(f"OU=Sales,{SUFFIX}", poll, ["1.1"]))


def ldap_sort(w):
    key = ber.sequence(ber.sequence(ber.text(w.shared.choice([*HIDDEN, "modifyTimestamp"]))))
    control = ber.element(0xA0, ber.sequence(ber.text(SORT_REQUEST), ber.element(0x04, key)))
    request = wire.search(f"OU=Sales,{SUFFIX}", attributes=["member", "memberOf"])
    return w.line.ask(ber.sequence(ber.split(request)[0][1], control))


def undo_a_creation(w):
    """Of a user that a hidden write may have changed since, or made another refer to."""
    c = w.c
    guid = c.create(f"/Sales/new{c.store.state.usn}")
    change, other = c.last_change(), w.ids[USERS[0]]
    c.wait(1)
    unused = str(c.store.state.usn)
    writes = (guid, "email", unused), (other, "email", unused), (other, "Std-manager", guid)
    c.put(*w.own.choice(writes))
    c.wait(1)
    answer = w.send("POST", "undo", {"changes": [change], "dryRun": w.shared.random() < 0.5})
    outcome(c.delete, guid)
    return answer


def ldap_compare(w):
    assertion = ber.sequence(*map(ber.text, w.ldap_assertion()))
    return w.line.ask(wire.message(3, 0x6E, ber.text(dn(w.target())), assertion))


def ldap_modify(w):
    name, value = w.ldap_assertion(HIDDEN | SEEN | {"objectClass": ["ldapPublicKey"]})
    values = ber.sequence(ber.text(name), ber.element(0x31, ber.text(value)))
    change = ber.sequence(ber.count(w.shared.randrange(3), 0x0A), values)
    return w.line.ask(wire.message(3, 0x66, ber.text(dn(w.target())), ber.sequence(change)))


def ldap_rename(w):
    name = w.shared.choice(USERS)
    rdn = f"{w.shared.choice([*HIDDEN, 'cn'])}={name[7:]}"
    return w.line.ask(wire.message(3, 0x6C, ber.text(dn(name)), ber.text(rdn), b"\1\1\xff"))


ACTIONS = (
    *(read, search, write, ldap_search, ldap_modify) * 2,
    *(look_up, feed, history, detach, delete_and_restore, ldap_union, ldap_compare, ldap_rename),
    *(ldap_sort, ldap_poll, undo_a_creation, free_text),
)


def compare_worlds(seed):
    one, other = World(seed, 2 * seed), World(seed, 2 * seed + 1)
    tally = Counter()
    for number in range(STEPS):
        action, answer = one.step(number)
        assert other.step(number) == (action, answer), f"seed {seed}: step {number} leaked"
        tally[action] += 1
    assert one.c.call("GET", "search") != other.c.call("GET", "search")
    return tally


def test_a_delegate_cannot_tell_the_worlds_apart():
    tally = sum(map(compare_worlds, range(WORLDS)), Counter())
    assert all(tally[action.__name__] > 20 for action in ACTIONS)


def test_a_hidden_write_to_a_dynamic_group_moves_no_other_entrys_time():
    c = historied_company()
    c.hide("description")
    group = c.create("/Groups/dynamic", "group", Std_memberURL=f"ldap:///{SUFFIX}??sub")
    question = "GET", "search?filter=(uid=kit)&attributes=modifyTimestamp"
    before = c.signed_in(OBSERVER).call(*question)
    c.wait(60)
    c.put(group, "description", "to be dissolved")
    assert c.signed_in(OBSERVER).call(*question) == before


@pytest.mark.parametrize(
    ("check", "instead"),
    [
        ("access.rights.Rights.can_see", lambda *_: True),
        ("search.read_view.ReadView.can_see", lambda *_: True),
        ("search.read_view.ReadView.hides", lambda *_: False),
        ("access.writes.check_not_hidden", lambda *_: None),
        ("directory.attributes.check_not_hidden", lambda *_: None),
        ("api.routes.objects.usn_changed", lambda _, entry: entry.usn_changed),
    ],
)
def test_the_comparison_finds_a_leak_once_a_check_is_taken_out(monkeypatch, check, instead):
    monkeypatch.setattr(f"ud_proto.{check}", instead)
    with pytest.raises(AssertionError, match="leaked"):
        for seed in range(WORLDS):
            compare_worlds(seed)
