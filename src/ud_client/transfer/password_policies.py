"""A file's password policies, and which of them bind each user."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial

from ud_client.transfer.foreign_values import ForeignValues, entry_at, every_entry
from ud_client.transfer.tree import Entry, Tree, lineage
from ud_proto.mapping.foreign_policies import (
    LIMIT_KEYS,
    POLICY_KEYS,
    ForeignPolicy,
    Given,
    read_policy,
    strictest_policy,
)

_LINKS = ("pwdpolicysubentry", "dspwppasswordpolicydn", "krbpwdpolicyreference")
_SCOPES = ("subtreespecification", "msdspsoappliesto")
_BASE = re.compile(r'\bbase +"([^"]*)"')

Policies = tuple[Entry, ...]


class PasswordPolicies:
    """``given`` has each policy's values. ``unreadable`` are those with a limit that is no
    number, and ``default`` binds a user of whom the file says nothing else."""

    def __init__(
        self, tree: Tree, descriptions: Collection[str], skips: Callable[[str], bool]
    ) -> None:
        self.given: dict[Entry, Given] = {}
        self.limits: dict[Entry, ForeignPolicy] = {}
        self.unreadable: list[Entry] = []
        self.default: Policies = ()
        self._find = cache(partial(entry_at, tree))
        self._links = ForeignValues(descriptions, _LINKS, skips)
        self._groups = ForeignValues(descriptions, ("memberof",), skips)
        self._by_subtree: dict[Entry | None, list[Entry]] = {}
        self._by_holder: dict[Entry | None, list[Entry]] = {}  # a user, or a group's members
        self._for_everyone: list[Entry] = []
        self.combined = cache(self._combined)
        values = ForeignValues(descriptions, POLICY_KEYS.union(_SCOPES), skips)
        if not LIMIT_KEYS.isdisjoint(values.keys.values()):
            entries = every_entry(tree)
            for entry in entries:
                self._take(entry, values)
            self._place(entries)

    def of(self, user: Entry) -> Policies:
        """Where a server would pick one of several, all of them count."""
        if not self.limits:
            return ()
        named = [one for one in map(self._find, self._named_by(user)) if one in self.limits]
        found = named or self._through_groups(user) or self._above(user) or self.default
        return (*filter(None, found), *self._for_everyone)

    def missing(self, users: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
        """Each policy that one of them names, and the file lacks."""
        for user in users if self._links.keys else ():
            yield from (
                (user, dn) for dn in self._named_by(user) if self._find(dn) not in self.given
            )

    def _named_by(self, user: Entry) -> Iterator[str]:
        return (texts[0] for _, texts in self._links.lines(user))

    def _through_groups(self, user: Entry) -> list[Entry]:
        if not self._by_holder:
            return []
        holders = [user]
        for holder in holders:
            for _, dns in self._groups.lines(holder):
                holders += [one for one in map(self._find, dns) if one and one not in holders]
        return [policy for holder in holders for policy in self._by_holder.get(holder, ())]

    def _above(self, user: Entry) -> list[Entry]:
        found = (self._by_subtree.get(above) for above in lineage(user))
        return next(filter(None, found), []) if self._by_subtree else []

    def _combined(self, policies: Policies) -> ForeignPolicy:
        return strictest_policy([self.limits[one] for one in policies])

    def _take(self, entry: Entry, values: ForeignValues) -> None:
        if LIMIT_KEYS.isdisjoint(given := values.given(entry)):
            return
        self.given[entry] = given
        try:
            self.limits[entry] = read_policy(given)
        except ValueError:
            self.unreadable.append(entry)

    def _place(self, entries: list[Entry]) -> None:
        unplaced = []
        for policy in self.limits:
            given, name, parent = self.given[policy], policy.rdn.value.lower(), policy.parent
            if "subtreespecification" in given and parent:  # OpenDJ
                base = _BASE.search(given["subtreespecification"][0])
                top = self._find(f"{base[1]},{parent.dn}") if base and base[1] else parent
                self._by_subtree.setdefault(top, []).append(policy)
            elif parent and parent.rdn.value.lower() == "nspwpolicycontainer":  # 389 DS
                if self._find(policy.rdn.value.partition(",")[2]) is parent.parent:
                    self._by_subtree.setdefault(parent.parent, []).append(policy)
            elif any(key.startswith("msds") for key in given):
                for holder in map(self._find, given.get("msdspsoappliesto", ())):
                    self._by_holder.setdefault(holder, []).append(policy)
            elif any(key.startswith("krb") for key in given) and name != "global_policy":
                for group in entries:  # FreeIPA names a policy as its group
                    if group is not policy and group.rdn.value.lower() == name:
                        self._by_holder.setdefault(group, []).append(policy)
            elif given.keys() == {"accountinactivitylimit"}:
                self._for_everyone.append(policy)
            else:
                unplaced.append(policy)
        # The server's configuration names the default, and is in no dump.
        likely = [one for one in unplaced if "default" in one.rdn.value.lower()]
        self.default = tuple(likely or unplaced)
