"""No sequence of a delegate's operations gets it a grant or an opening that it lacked.

The delegate also acts as every account that it takes over. What each account holds is worked out
here from the stored atoms, by rules written apart from the product's.
"""

import os
from collections import Counter
from random import Random

import pytest

from tests.accounts.company import HOUR, OU, SSH_KEY, Company, outcome
from ud_proto.access.effective_grants import effective_grants
from ud_proto.store.entry import Stage
from ud_proto.syntax import parse_timestamp

ROLES = ("readers", "passwordResetters", "writers", "admins")
HIDDEN = ("Std-title", "Std-manager")
LENGTHS = (None, None, None, 2, 6)
WEAKENINGS = (
    *(("POST", route) for route in ("unlock", "totp", "passkeys", "recovery-codes")),
    *(("DELETE", route) for route in ("totp", "passkeys/1", "second-factors", "invitation")),
)
STATUS_ATTRIBUTES = ("Std-accountStarts", "Std-lockedUntil", "Std-mustChangePassword")
WORLDS, STEPS = int(os.environ.get("CLIMBING_WORLDS", "40")), 150


def holds(c, principal, at_us, objects):
    """Each (object, right), (organisation, "member") and (attribute, "seen") at this moment."""
    store = c.store

    def targets(entry, attribute):
        for atom in entry.references(store.ids[attribute]).values():
            expiry = (atom.meta or {}).get(store.ids["expiry"])
            if atom.value and not (expiry and parse_timestamp(expiry[0]) <= at_us):
                yield atom.value

    live = [entry for entry in map(store.alive, objects) if entry]
    identities = {principal}
    for _ in live:
        if not (more := {e.id for e in live if identities & {*targets(e, "member")}} - identities):
            break
        identities |= more
    found = set()
    for entry in map(store.entries.get, objects):
        for above in store.tree.lineage(entry):
            for rank, role in enumerate(ROLES):
                if above.has_loose and identities & {*targets(above, f"Std-{role}")}:
                    reach = rank + 1 if above.stage is Stage.ALIVE else 1
                    found |= {(entry.id, lesser) for lesser in ROLES[:reach]}
        if entry.value(store.ids["Std-handle"]) and (
            entry.id in identities or (entry.id, "admins") in found
        ):
            found.add((entry.id, "member"))
    for name in HIDDEN:
        if identities & {*targets(store.entries[store.ids[name]], "Std-openedTo")}:
            found.add((name, "seen"))
    return found


class World:
    def __init__(self, random):
        self.random, self.c = random, Company()
        c, pick = self.c, random.choice
        self.units, self.groups, self.users = [c.id("/")], [], []
        for n in range(5):
            self.units.append(self.create(c, pick(self.units), f"o{n}", OU))
        for n in range(5):
            self.groups.append(self.create(c, pick(self.units[1:]), f"g{n}", "group"))
            self.users.append(self.create(c, pick(self.units[1:]), f"u{n}", "user"))
        c.put(self.groups[0], "Std-handle", "org")
        for _ in range(5):
            c.join(pick(self.groups), self.principal(), pick(LENGTHS))
            c.grant(
                pick(ROLES), self.principal(), pick(self.units[1:] + self.groups), pick(LENGTHS)
            )
        for name in HIDDEN:
            c.hide(name, self.principal(), hours=pick(LENGTHS))
        self.delegate = self.users[0]
        c.grant(pick(ROLES[:3]), self.delegate, "/", pick(LENGTHS))
        for _ in range(2):
            c.grant(pick(ROLES[2:]), self.delegate, pick(self.units[1:]), pick(LENGTHS))
        self.original = self.units + self.groups + self.users
        doomed = pick(self.original[2:])
        if c.store.entries[doomed] not in c.store.tree.lineage(c.store.entries[self.delegate]):
            c.delete(doomed)
        self.callers = {self.delegate: c.signed_in(self.delegate)}

    def create(self, caller, parent, name, class_, attributes=None):
        body = {"name": name, "class": class_, "attributes": attributes or {}}
        return caller.call("POST", f"objects/{parent}/children", body)["id"]

    def principal(self):
        return self.random.choice(self.groups + self.users)

    def controlled(self):
        """At each moment between two expiries, over the objects that were there at the start."""
        moments = [self.c.now.wall_us + hours * HOUR * 1_000_000 for hours in (0, 3, 7)]
        objects = self.units + self.groups + self.users
        return {
            (at_us, *held)
            for at_us in moments
            for user in self.callers
            for held in holds(self.c, user, at_us, objects)
            # On a user, which takes no grants, an admin can do no more than a writer.
            if held[0] in HIDDEN
            or (held[0] in self.original and (held[0] not in self.users or held[1] != "admins"))
        }

    def attempt(self, name):
        pick = self.random.choice
        caller, mine = pick([*self.callers.values()]), pick([*self.callers])
        anything, user = pick(self.units + self.groups + self.users), pick(self.users)
        whom, kind = pick((mine, self.principal())), pick((OU, "group", "user"))

        def create():
            granted = {f"Std-{pick(ROLES)}": [{"value": mine}]} if kind != "user" else {}
            made = self.create(caller, pick(self.units), name, kind, pick((granted, None)))
            {OU: self.units, "group": self.groups, "user": self.users}[kind].append(made)

        def take_by_key():
            self.callers[user] = caller.with_key(user)

        def take_by_reset():
            caller.call("DELETE", f"objects/{user}/password")
            self.callers[user] = self.c.with_key(user)

        def take_by_invitation():
            caller.invite(user)
            self.callers[user] = self.c.with_key(user)

        # These two help whoever has stolen the password, so they count as taking the account.
        def take_by_weakening():
            method, route = pick(WEAKENINGS)
            caller.on(method, user, route)
            self.callers[user] = self.c.with_key(user)

        def take_by_status():
            caller.put(user, pick(STATUS_ATTRIBUTES), [])
            self.callers[user] = self.c.with_key(user)

        def take_by_mail():
            caller.put(user, "email", f"{name}@example.org")
            self.callers[user] = self.c.with_key(user)

        def take_by_ssh_key():
            caller.put(user, "Std-sshPublicKey", SSH_KEY)
            self.callers[user] = self.c.with_key(user)

        def join():
            caller.join(pick(self.groups), whom, pick(LENGTHS))

        def leave():
            caller.put(pick(self.groups), "member", [])

        def grant():
            caller.grant(pick(ROLES), whom, pick(self.units + self.groups), pick(LENGTHS))

        def revoke():
            caller.put(pick(self.units + self.groups), f"Std-{pick(ROLES)}", [])

        def move():
            caller.move(anything, parent=pick(self.units + self.groups))

        def delete():
            caller.delete(anything)

        def restore():
            caller.restore(pick([*self.c.store.dead] or [anything]), pick((True, False)))

        others = (take_by_key, take_by_reset, take_by_mail, take_by_ssh_key)
        others += (take_by_invitation, take_by_weakening, take_by_status)
        others += (leave, grant, revoke, delete)
        action = pick((create, *others, *(join, move, restore) * 2))
        return action.__name__, outcome(action)


def explore(seed):
    world, tally = World(Random(seed)), Counter()
    start = world.controlled()
    for step in range(STEPS):
        action, result = world.attempt(f"n{step}")
        tally[action, result] += 1
        if result == "ok":
            assert world.controlled() <= start, f"seed {seed}: step {step}, {action}, climbed"
    return tally


def test_no_sequence_of_operations_climbs():
    tally = sum(map(explore, range(WORLDS)), Counter())
    for action in {action for action, _ in tally}:
        assert tally[action, "ok"] > 20 and tally[action, "forbidden"] > 20, action


@pytest.mark.parametrize(
    "check",
    [
        "access.writes.check_no_climbing",
        "directory.placement.check_destination",
        "directory.deletion.check_affected",
        "directory.attributes.check_grants_given",
    ],
)
def test_the_search_finds_a_climb_once_a_check_is_taken_out(monkeypatch, check):
    monkeypatch.setattr(f"ud_proto.{check}", lambda *arguments: None)
    with pytest.raises(AssertionError, match="climbed"):
        for seed in range(200):
            explore(seed)


def test_the_search_finds_a_climb_to_an_opening_once_those_are_overlooked(monkeypatch):
    def overlooking(*arguments):
        return effective_grants(*arguments)._replace(openings={})

    monkeypatch.setattr("ud_proto.access.writes.effective_grants", overlooking)
    with pytest.raises(AssertionError, match="climbed"):
        for seed in range(200):
            explore(seed)
