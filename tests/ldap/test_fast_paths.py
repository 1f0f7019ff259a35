"""Prepared searches and shaped entries give the general path's bytes, whatever changes."""

from contextlib import suppress
from copy import copy
from random import Random

import pytest

from benchmarks import application_requests
from benchmarks.ldap_wire import (
    all_of,
    any_of,
    cookie_of,
    equal,
    negated,
    paged,
    present,
    text,
    tlv,
)
from tests.accounts.company import OU, SSH_KEY, Company, outcome
from tests.core.harness import Refused
from tests.ldap import wire
from tests.ldap.company import SUFFIX
from ud_proto.access.caller import Caller
from ud_proto.access.rights import Rights
from ud_proto.clock import US_PER_SECOND
from ud_proto.ldap import layouts, oids, templates
from ud_proto.ldap.prepared import PreparedSearches
from ud_proto.ldap.session import LdapReadView
from ud_proto.ldap.shaped import ShapedSearch
from ud_proto.mapping import link_times
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.mapping.founding_members import NO_FOUNDING
from ud_proto.search.addresses import Addresses

NAMES = ("ann", "bob", "cyd", "dee", "Eve", "zoë", "a, b", "x" * 130)
TEXTS = ("ann", "ANN", "bob", "a  b", "zoë", "y" * 200, "z" * 600)
NUMBERS = ("0", "500", "501", "502", "503")
IN_CHAIN = "1.2.840.113556.1.4.1941"
SSSD = application_requests._SSSD_USER.split()
ATTRIBUTE_LISTS = (
    *((), ("*", "+"), ("1.1",), SSSD, ("uid", "cn", "ou", "mail", "email", "", "badge")),
    ("member", "memberUid", "uniqueMember", "gidNumber", "pwdAccountLockedTime", "manager"),
    ("cn", "memberOf", "modifyTimestamp"),
    ("entryUUID", "sAMAccountName", "objectClass", "pwdEndTime", "pwdReset", "name"),
)
CONTROLS = (
    *(b"", b"", b"", paged(1000), paged(2), paged(5), paged(0)),
    tlv(0xA0, tlv(0x30, text(oids.MANAGE_DSA_IT), b"\1\1\xff")),
    tlv(0xA0, tlv(0x30, text(oids.PASSWORD_POLICY))),
    tlv(0xA0, tlv(0x30, text("1.2.3"), b"\1\1\xff")),
    tlv(0xA0, tlv(0x30, text(oids.SORT_REQUEST), tlv(4, tlv(0x30, tlv(0x30, text("cn")))))),
)


class Pair:
    """Two connections of one caller, of which one takes the general path alone."""

    def __init__(self, directory, guid):
        self.directory, self.guid = directory, guid
        self.fast, self.general = wire.Line(directory), wire.Line(directory)
        self.general.connection._session.takes_fast_paths = False
        self.bind()

    def bind(self):
        """As a bind would, without the cost of a hash."""
        lapses = self.directory.api.accounts.lapses.count(self.directory.store, self.guid)
        for line in (self.fast, self.general):
            line.connection._session.caller = Caller("password", self.guid, lapses=lapses)

    def ask(self, request):
        at_once = self.fast.connection.answer_at_once(request, self.directory.now)
        answer = at_once or self.fast.ask(request)
        assert answer == self.general.ask(request), request
        return answer

    def is_prepared(self, request):
        self.ask(request)
        self.ask(request)
        return self.fast.connection.answer_at_once(request, self.directory.now) is not None


class World:
    """Two nodes that write at random, so that merges bring conflicts, orphans and contested ids."""

    def __init__(self, seed):
        self.random, self.c = Random(seed), Company(seed=seed + 10)
        c, self.pick = self.c, self.random.choice
        self.units = [c.create(path, OU) for path in ("/In", "/In/Deep", "/Out")]
        self.users = [c.create(f"/In/{name}", Std_uid=name) for name in ("app", "all", "boss")]
        c.grant("readers", self.users[0], "/In")
        c.grant("readers", self.users[1], "/")
        c.grant("admins", self.users[2], "/")
        self.groups = [
            c.create(f"{at}/g{n}", "group") for n, at in enumerate(("/In", "/In", "/Out"))
        ]
        self.readers = self.users.copy()
        self.users, self.group_dns = [], {}
        for number in range(12):
            self.users.append(
                c.create(
                    f"{self.pick(('/In', '/In/Deep', '/Out'))}/u{number}",
                    Std_uid=f"u{number}",
                    email=self.pick(TEXTS[:3]),
                    **(
                        {"Std_uidNumber": str(600 + number), "Std_gidNumber": "500"}
                        if number % 2
                        else {}
                    ),
                )
            )
            c.join(self.pick(self.groups), self.users[-1], self.pick((None, 1, 3)))
        self.pairs = [Pair(c, guid) for guid in (*self.readers, self.readers[0], self.users[0])]
        self.other = c.replica()

    def dn(self, guids):
        entry = self.c.store.alive(self.pick(guids))
        return self.c.store.derived(Addresses).dn(entry) if entry else f"cn=gone,{SUFFIX}"

    def change(self):
        c, pick = self.pick((self.c, self.c, self.other)), self.pick
        user, group, unit = pick(self.users), pick(self.groups), pick(self.units)
        anyone, hours = pick(self.users + self.readers), pick((None, 1, 2))
        hideable = pick(
            ("email", "Std-cn", "Std-manager", "description", "Acme-badge", "Std-disabled")
        )
        url = f"ldap:///{SUFFIX}??sub?(&(mail=ann)(!(nsAccountLock=TRUE)))"

        def some(values):
            return self.random.sample(values, pick((0, 1, 1, 1, 2)))

        def contest(holders, attribute):
            for node in (self.c, self.other):
                node.put(pick(holders), attribute, "503")
            self.c.sync(self.other)

        def clash():
            for node in (self.c, self.other):
                node.move(pick(self.users), "twin", unit)
            self.c.sync(self.other)

        def add_over_ldap():
            rdn = pick(("uid=ann", "cn=/home", "cn=bob+sn=b", "cn=u1", "ou=dee"))
            values = [("objectClass", "inetOrgPerson"), ("cn", "ann"), ("sn", "b"), ("mail", "ann")]
            pairs = (tlv(0x30, text(name), tlv(0x31, text(value))) for name, value in values)
            dn = f"{rdn},{self.dn(self.units)}"
            self.pairs[2].general.ask(wire.message(1, 0x68, text(dn), tlv(0x30, *pairs)))
            if entry := self.c.store.derived(Addresses).find(dn):
                self.users.append(entry.id)

        changes = (
            lambda: c.put(
                user, pick(("email", "description", "Std-cn", "Acme-badge")), some(TEXTS)
            ),
            lambda: c.put(user, pick(("email", "Std-cn", "Std-ou")), some(TEXTS[:3])),
            lambda: c.put(user, "Std-uid", some(NAMES[:4])),
            lambda: c.put(
                pick((user, group)), pick(("Std-uidNumber", "Std-gidNumber")), some(NUMBERS)
            ),
            lambda: c.put(user, "Std-objectClass", some(("person", "shadowAccount", "account"))),
            lambda: c.put(pick((user, group)), "Std-rdnType", some(("uid", "cn", "ou"))),
            lambda: c.put(pick((user, anyone)), "Std-disabled", some(("true", "false"))),
            lambda: c.put(user, "Std-mustChangePassword", some(("true", "false"))),
            lambda: c.put(user, pick(TIMED), some((c.in_hours(1), c.in_hours(3)))),
            lambda: c.put(user, "Std-sshPublicKey", some((SSH_KEY, f"{SSH_KEY} {'k' * 600}"))),
            lambda: c.put(user, "Std-manager", some(self.users)),
            lambda: c.put(group, "Std-memberURL", pick(([], [], [url]))),
            lambda: c.join(group, pick((user, anyone, pick(self.groups))), hours),
            lambda: c.edit(group, "member", remove=[user]),
            lambda: c.grant("readers", pick((anyone, group)), unit, hours),
            lambda: c.edit(unit, "Std-readers", remove=[pick((*self.readers, group))]),
            lambda: c.grant("readers", self.readers[0], self.units[0], hours),
            lambda: c.hide(hideable, *some((anyone, group)), hours=hours),
            lambda: c.set_rights(hideable, hidden=False),
            lambda: c.set_rights(hideable, selfService=pick((True, False))),
            lambda: self.c.add_attribute("badge", "string", "false", pick(("caseless", "exact"))),
            lambda: self.c.add_attribute(pick(("rhost", "unknown"))),
            lambda: c.move(pick((user, user, group, unit)), pick(NAMES)),
            lambda: c.move(pick((user, user, group, unit)), parent=pick(self.units)),
            lambda: c.delete(pick((user, user, group, self.units[2]))),
            lambda: [self.c.restore(guid, True) for guid in self.dead()[:1]],
            lambda: [self.c.restore(guid, True) for guid in self.dead()[-1:]],
            lambda: contest(self.users, "Std-uidNumber"),
            lambda: contest(self.groups, "Std-gidNumber"),
            clash,
            add_over_ldap,
            lambda: [node.wait(1900) for node in (self.c, self.other)],
            lambda: [node.wait(1900) for node in (self.c, self.other)],
            lambda: self.c.sync(self.other),
            lambda: pick(self.pairs).bind(),
        )
        # AttributeError: a path that is not there yet.
        with suppress(Refused, AttributeError):
            pick(changes)()

    def revive_readers(self):
        """Or one early change would leave only refusals to compare."""
        for unit in self.units[::-1]:
            outcome(self.c.restore, unit, True)
        for reader in self.readers:
            outcome(self.c.restore, reader)
            outcome(self.c.put, reader, "Std-disabled", [])
        for pair in self.pairs:
            pair.bind()

    def check_kept_times(self):
        """Both paths share the times that are kept, so those are compared with new ones."""
        store, now_us = self.c.store, self.c.now.wall_us
        kept = store.derived(ChangeTimes)
        anew = copy(kept)
        anew._dn_changes, anew._dynamic_changes, anew._foundings = {}, {}, {}
        anew._learn_founding = lambda group: NO_FOUNDING
        anew.links = link_times.LinkTimes(
            store, anew._last_shown, anew._link_changed_us, anew._dn_changed_us
        )
        for viewer in None, Rights(store, Caller("password", self.readers[1]), now_us):
            view = LdapReadView(store, viewer, now_us)
            for entry in filter(None, map(store.alive, self.groups + self.users)):
                hidden = view.hidden_on(entry)
                times_us = (one.last_change_us(entry, view, hidden, None) for one in (kept, anew))
                assert len({at_us // US_PER_SECOND for at_us in times_us}) == 1, entry.name
        references = store.back_references.with_metadata
        for group in map(store.entries.get, self.groups):
            assert references.get(group, 0) == sum(bool(atom.meta) for atom in group.atoms())

    def check_kept_dns(self):
        """The same for what each DN that a group has ever had names now."""
        kept = self.c.store.derived(Addresses)
        self.group_dns |= dict.fromkeys(self.dn([group]) for group in self.groups)
        for dn in self.group_dns:
            anew = copy(kept)
            anew._dn_of_linking, anew._linking_at, anew._parent_at = {}, {}, {}
            assert kept.find(dn) is anew.find(dn), dn

    def dead(self):
        return [g for g in (*self.units, *self.groups, *self.users) if not self.c.store.alive(g)]

    def assertion(self):
        """A function that makes the term, each time with new values in its holes."""
        pick = self.pick
        if pick(range(10)) == 0:
            since = lambda: pick(("20270115080001Z", "20270115083000Z", "20370101000000Z"))  # noqa: E731
            return lambda: tlv(0xA5, tlv(4, b"modifyTimestamp"), tlv(4, since().encode()))
        name, values = pick(
            (
                *[("uid", lambda: pick((*NAMES[:4], *(f"u{n}" for n in range(12)))))] * 2,
                *[("mail", lambda: pick((*TEXTS[:5], "")))] * 2,
                (
                    pick(("cn", "name", "ou", "sAMAccountName", "memberUid")),
                    lambda: pick(("ann", "u1", "g0")),
                ),
                (pick(("badge", "description", "unknown")), lambda: pick(TEXTS[:3])),
                (pick(("uidNumber", "gidNumber")), lambda: pick((*NUMBERS, "601", "x"))),
                (pick(("member", "uniqueMember", "manager")), lambda: self.dn(self.users)),
                ("memberOf", lambda: self.dn(self.groups)),
            )
        )
        if name in ("member", "memberOf") and pick((True, False)):
            rule = tlv(0x81, IN_CHAIN.encode()), tlv(0x82, name.encode())
            return lambda: tlv(0xA9, *rule, tlv(0x83, values().encode()))
        if pick(range(5)) == 0:
            start = lambda: tlv(0x30, tlv(0x80, values()[: pick((1, 2, 3))].encode()))  # noqa: E731
            return lambda: tlv(0xA4, tlv(4, name.encode()), start())
        return lambda: equal(name, values())

    def constant(self):
        pick = self.pick
        term = pick(
            (
                equal(
                    "objectClass",
                    pick(("person", "posixAccount", "posixGroup", "ldapPublicKey", "top")),
                ),
                equal("objectClass", pick(("person", "top"))),
                present(
                    pick(
                        (
                            "uid",
                            "mail",
                            "cn",
                            "ou",
                            "uidNumber",
                            "gidNumber",
                            "sshPublicKey",
                            "badge",
                        )
                    )
                ),
                present(
                    pick(
                        (
                            "memberOf",
                            "manager",
                            "shadowExpire",
                            "pwdAccountLockedTime",
                            "objectClass",
                        )
                    )
                ),
                negated(pick((equal("nsAccountLock", "TRUE"), equal("pwdReset", "TRUE")))),
                negated(self.assertion()()),
                tlv(0xA4, text(pick(("cn", "mail"))), tlv(0x30, tlv(0x81, b"n"))),
                tlv(0xA5, text("uidNumber"), text("502")),
            )
        )
        return negated(term) if self.random.random() < 0.1 else term

    def application(self):
        """A function that makes one application's next request."""
        pick = self.pick
        holes = [self.assertion() for _ in range(pick((0, 0, 1, 1, 1, 1, 2, 3)))]
        constants = [self.constant() for _ in range(pick((0, 1, 1, 2)))]
        join, is_reversed = pick((all_of, any_of)), pick((True, False))
        options = {
            "attributes": pick(ATTRIBUTE_LISTS),
            "scope": pick((0, 1, 2, 2, 2, 2, 3) if holes else (0, 0, 2)),
            "size_limit": pick((0, 0, 0, 1, 6)),
            "types_only": self.random.random() < 0.1,
            "controls": pick(CONTROLS),
        }
        leaves = options["scope"] == 0 or self.random.random() < 0.1

        def request():
            made = [hole() for hole in holes]
            terms = [*constants, *([join(*made)] if len(made) > 1 else made)]
            terms = terms[::-1] if is_reversed else terms
            filter_ = terms[0] if len(terms) == 1 else all_of(*terms)
            above = pick((SUFFIX, self.dn(self.units[:1]), self.dn(self.units[:1])))
            base = self.dn(self.users + self.groups) if leaves else above
            return wire.search(base, filter_, number=pick((5, 6, 7, 200, 70_000)), **options)

        return request


TIMED = ("Std-accountExpires", "Std-accountStarts", "Std-lockedUntil")


def counted(monkeypatch, kind):
    """A list that gains an item for each answer of this kind."""
    given, answer = [], kind.answer

    def counting(*arguments):
        if found := answer(*arguments):
            given.append(found)
        return found

    monkeypatch.setattr(kind, "answer", counting)
    return given


@pytest.mark.parametrize("seed", (1, 2, 4))
def test_the_fast_paths_give_the_bytes_of_the_general_path(seed, monkeypatch):
    if seed == 4:  # so that each table fills
        monkeypatch.setattr(templates, "_MAX_TEMPLATES", 40)
        monkeypatch.setattr(layouts, "_MAX_LAYOUTS", 30)
        monkeypatch.setattr(layouts, "_MAX_TURNED_AWAY", 100)
    if seed == 2:  # so that a group's links are read in several slices
        monkeypatch.setattr(link_times, "_LINKS_PER_SLICE", 2)
    prepared, shaped = counted(monkeypatch, PreparedSearches), counted(monkeypatch, ShapedSearch)
    world = World(seed)
    for _ in range(5):
        applications = [world.application() for _ in range(8)]
        for step in range(30):
            if step % 10 == 0:
                world.revive_readers()
            for _ in range(world.pick((1, 2))):
                world.change()
            world.check_kept_times()
            world.check_kept_dns()
            for request in applications:
                for pair in world.random.sample(world.pairs, 2):
                    pair.ask(request())
    assert len(prepared) > 100 and len(shaped) > 100


@pytest.fixture(scope="module")
def site():
    """The benchmark's site in small, and its account that may read one OU."""
    c = Company()
    c.put("/Configuration", "Std-ldapSuffix", "dc=example,dc=org")
    for path in ("/Site", "/Site/People", "/Site/Groups"):
        c.create(path, OU)
    users = [
        c.create(
            f"/Site/People/{(login := application_requests.login(number))}",
            Std_uid=login,
            Std_rdnType="uid",
            Std_uidNumber=str(10_000 + number),
            Std_gidNumber="5000",
            email=application_requests.data.user_mail(number),
        )
        for number in range(40)
    ]
    c.put(users[1], "Std-sshPublicKey", f"{SSH_KEY} {'k' * 600}")
    c.create("/Site/Groups/team0", "group", member=users, Std_gidNumber="5000")
    c.create("/Site/Groups/project0", "group", member=users, Std_gidNumber="5001")
    c.grant("readers", apps := c.create("/apps"), "/Site")
    return Pair(c, apps)


@pytest.mark.parametrize("look_up", application_requests.LOOK_UPS.values())
def test_real_applications_take_the_prepared_path_on_a_new_connection(site, look_up):
    site.ask(look_up(7)[0])
    site.ask(look_up(8)[0])
    for number in (0, 1):  # whose logins are as long as those two's
        request, expected = look_up(number)
        answer = Pair(site.directory, site.guid).fast.connection.answer_at_once(
            request, site.directory.now
        )
        assert answer == site.general.ask(request) and expected.lower() in answer.lower()


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [("mail", "B@X.ORG", [b"one"]), ("uidNumber", "0", [b"two"]), ("uidNumber", "x", [])],
)
def test_a_negated_equality_compares_every_value_by_its_rule(name, value, left):
    c = Company()
    c.create("/one", Std_uid="one", Std_uidNumber="0", email=["a@x.org", "c@x.org"])
    c.create("/two", Std_uid="two", Std_uidNumber="7", email=["a@x.org", "b@x.org"])
    c.grant("readers", reader := c.create("/reader"), "/")
    pair, found = Pair(c, reader), []
    for login in ("one", "two") * 2:  # the first makes the plan
        filter_ = all_of(equal("uid", login), negated(equal(name, value)))
        answer = pair.ask(wire.search(SUFFIX, filter_, scope=2, attributes=("uid",)))
        found += [login.encode()] if login.encode() in answer else []
    assert found == left * 2


def test_pages_of_shaped_entries_follow_on(site):
    cookie, found = b"", 0
    while cookie or not found:
        request = wire.search(
            "ou=Site,dc=example,dc=org", present("uid"), controls=paged(7, cookie)
        )
        answer = site.ask(request)
        cookie, found = cookie_of(answer), found + len(wire.responses(answer)) - 1
    assert found == 40


def test_no_changed_byte_passes_for_a_prepared_search(site):
    request = application_requests.sssd_groups(0)[0]
    assert site.is_prepared(request)
    for at in range(len(request)):
        for byte in (0, 0x80, request[at] ^ 1):
            Pair(site.directory, site.guid).ask(request[:at] + bytes([byte]) + request[at + 1 :])


def test_a_prepared_search_waits_for_what_came_before_it(site):
    request, pair = application_requests.apache(0)[0], Pair(site.directory, site.guid)
    assert pair.is_prepared(request)
    assert wire.codes(pair.ask(request + request + request[:9])) == [0, 0]
    assert pair.fast.connection.answer_at_once(request, site.directory.now) is None
    assert wire.codes(pair.ask(request[9:] + wire.bind("", "") + request)) == [0, 0, 32]
    assert wire.codes(pair.ask(request)) == [32]


def test_a_large_answer_is_left_to_the_path_that_can_pause():
    c = Company()
    creations = [
        {"op": "create", "parent": "/", "name": f"u{n}", "class": "user"} for n in range(1001)
    ]
    batches = (
        c.call("POST", "batch", {"operations": some}) for some in (creations[:1], creations[1:])
    )
    users = [result["id"] for batch in batches for result in batch["results"]]
    c.create("/crowd", "group", member=users)
    c.grant("readers", users[0], "/")
    pair, listing = Pair(c, users[0]), equal("member", f"cn=u7,{SUFFIX}")
    assert pair.is_prepared(wire.search(SUFFIX, listing, ["cn"]))
    assert not pair.is_prepared(wire.search(SUFFIX, listing, ["cn", "memberUid"]))
    assert not pair.is_prepared(wire.search(SUFFIX, equal("memberOf", f"cn=crowd,{SUFFIX}")))
