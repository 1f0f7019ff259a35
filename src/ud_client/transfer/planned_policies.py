"""The sign-in policy that each account has after some writes, and whom they free of a rule.

Dynamic groups are not counted, nor those that the caller cannot read.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ud_client.transfer.links import Link, Links, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.report import Finding
from ud_client.transfer.rule_edits import RULE_FIELDS, tightens
from ud_client.transfer.writes import Create, Delete, Edit, Write
from ud_proto.access.sign_in_policy import (
    SignInPolicy,
    combined_policy,
    is_tightened_by,
    rule_value,
)
from ud_proto.schema.sign_in import RULES


class PlannedPolicies:
    """With no writes, these are the policies of today."""

    def __init__(self, writes: Iterable[Write], lookups: Lookups) -> None:
        self._lookups = lookups
        self._rules: dict[Link, dict[str, Sequence[Link]]] = {}  # that change, by wire name
        self._joined: dict[Link, set[Link]] = {}
        self._left: dict[Link, set[Link]] = {}
        self.deleted: set[Link] = set()
        for write in writes:
            holder = link_to(write.entry)
            match write:
                case Create() if write.entry.class_ == "group":
                    self._rules[holder] = {**write.values}
                case Edit(attribute=name) if name in RULE_FIELDS:
                    self._rules.setdefault(holder, {})[name] = write.add
                case Edit(attribute="member"):
                    for member in write.add:
                        self._joined.setdefault(member, set()).add(holder)
                    for member in write.remove:
                        self._left.setdefault(member, set()).add(holder)
                case Delete():
                    self.deleted.add(holder)

    def of(self, user: Link) -> SignInPolicy:
        root = self._lookups.at("/")
        domain = self.rules_on(root.id) if root else {}
        return combined_policy(domain, map(self.rules_on, self.groups_of(user)))

    def binds(self, group: Link) -> bool:
        """Whether it has rules, or is within a group that has."""
        return any(map(self.rules_on, (group, *self.groups_of(group))))

    def groups_of(self, member: Link) -> list[Link]:
        above = [member]
        for one in above:
            held = self._lookups.holders("member", one) if isinstance(one, str) else ()
            groups: set[Link] = {group.id for group in held}
            groups = groups.difference(self._left.get(one, ())).union(self._joined.get(one, ()))
            above += groups.difference(above, self.deleted)
        return above[1:]

    def rules_on(self, holder: Link) -> dict[str, Any]:
        held = self._lookups.get(holder) if isinstance(holder, str) else None
        values = {**(held.attributes if held else {}), **self._rules.get(holder, {})}
        return {
            field: rule_value(field, str(values[name][0]))
            for name, field in RULE_FIELDS.items()
            if values.get(name)
        }


def freed_users(writes: Sequence[Write], links: Links) -> Iterator[Finding]:
    """Those whom a group's rule binds today, and none as strict after the writes."""
    lookups = links.snapshot
    before = PlannedPolicies((), lookups)
    if not (lookups.may_hold(RULE_FIELDS) and (users := _at_stake(writes, before, lookups))):
        return
    after = PlannedPolicies(writes, lookups)
    for user in sorted(users - after.deleted, key=links.path_of):
        policy, lost = after.of(user), []
        for group in sorted(before.groups_of(user), key=links.path_of):
            rules = before.rules_on(group).items()
            if names := [
                RULES[one].name for one, to in rules if is_tightened_by(policy, [{one: to}])
            ]:
                lost.append(f"{', '.join(names)} of {links.path_of(group)}")
        if lost:
            reason = f"is freed of the sign-in rules {', and '.join(lost)}"
            yield Finding(0, links.path_of(user), reason)


def _at_stake(writes: Iterable[Write], before: PlannedPolicies, lookups: Lookups) -> set[Link]:
    """The users who leave a group under a policy, or are in one that leaves, goes or is eased."""
    waiting: list[Link] = []
    for write in writes:
        if (held := write.entry.held) is None or held.class_ != "group":
            continue
        match write:
            case Edit(attribute="member") if write.remove and before.binds(held.id):
                waiting += write.remove
            case Edit(attribute=name) if name in RULE_FIELDS and not tightens(write):
                waiting.append(held.id)
            case Delete() if before.binds(held.id):
                waiting.append(held.id)
    users: set[Link] = set()
    seen: set[Link] = set()
    for link in waiting:
        if link not in seen and isinstance(link, str) and (held := lookups.get(link)):
            seen.add(link)
            waiting += held.attributes.get("member", ())
            if held.class_ == "user":
                users.add(link)
    return users
