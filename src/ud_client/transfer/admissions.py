"""The writes that let someone sign in, which wait until the groups and policies are as in the file.

A run may stop at any batch. Whoever it had let in by then would be under a weaker policy than the
source's, or still in the groups that they are to leave.
"""

from collections.abc import Iterable
from functools import cached_property

from attrs import evolve

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.changes import takes_away
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.rule_edits import RULE_FIELDS, is_on_domain, tightens
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Create, Edit, SetPassword, SetSecret, Write
from ud_proto.schema.sign_in import ACCOUNT_STARTS, MUST_CHANGE_PASSWORD, PASSWORD_CHANGED
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED, DISABLED_BY_IMPORT

_RULES = frozenset(RULE_FIELDS)
_LIMITS = frozenset((DISABLED, ACCOUNT_STARTS, ACCOUNT_EXPIRES, MUST_CHANGE_PASSWORD))


class Admissions:
    """Sorts a plan's writes by when they may be made.

    The domain's ``stricter_rules`` go before any user is created, and ``others`` in the usual
    order. Then come ``links``, ``writes`` and, as they may be all that refuses an old password or
    binds someone who has yet to join a group, the ``weaker_rules``.
    """

    def __init__(
        self, planned: list[Write], links: list[Edit], catalogue: Catalogue, lookups: Lookups
    ) -> None:
        self.stricter_rules: list[Write] = []
        self.others: list[Write] = []
        self.links = [edit for edit in links if edit.attribute not in _RULES]
        self.writes: list[Write] = []
        self.weaker_rules: list[Write] = []
        self._catalogue, self._lookups = catalogue, lookups
        self._ruled: set[Link] = set()  # the groups to which the plan gives a rule
        waiting: list[Create] = []
        for write in planned:
            if type(write) is Create and write.entry.class_ == "user":
                self.others.append(write)
                if write.passwords:
                    waiting.append(write)
            else:
                self._sort(write)
        for edit in links:
            if edit.attribute in _RULES:
                self._sort(edit)
        if waiting:
            # Only those, as a second write for each user would slow every import.
            bound = self._joining_a_policy()
            waiting = [one for one in waiting if link_to(one.entry) in bound]
        if waiting:
            self._hold_back_passwords(waiting)

    def _sort(self, write: Write) -> None:
        entry, place = write.entry, self.others
        if isinstance(write, Create):
            if not _RULES.isdisjoint(write.values):
                self._ruled.add(link_to(entry))
        elif isinstance(write, Edit) and write.attribute in _RULES:
            if not tightens(write):
                place = self.weaker_rules
            elif is_on_domain(write):
                place = self.stricter_rules
            if not is_on_domain(write):
                self._ruled.add(link_to(entry))
        elif self._admits(write):
            place = self.writes
        place.append(write)

    def _admits(self, write: Write) -> bool:
        match write:
            case SetPassword():
                return bool(write.passwords)
            case SetSecret():
                return not write.values
            case Edit(attribute=name) if name in _LIMITS:
                return bool(write.remove) and not takes_away(write, self._catalogue)
            # These two tell of an earlier write of the same user, and go with it.
            case Edit(attribute=name) if name == PASSWORD_CHANGED:
                return bool(self.writes) and self.writes[-1].entry is write.entry
            case Edit(attribute=name) if name == DISABLED_BY_IMPORT:
                return any(
                    isinstance(one, Edit) and one.entry is write.entry and one.attribute == DISABLED
                    for one in self.writes[-1:]
                )
        return False

    def is_bound(self, group: Link) -> bool:
        """Whether it has rules or is within a group that has, now or by the plan."""
        return any(
            one in self._ruled or self._has_rules(one) for one in self.above(group, by_plan=True)
        )

    def was_bound(self, group: Link) -> bool:
        """Likewise, before the plan."""
        return any(map(self._has_rules, self.above(group, by_plan=False)))

    def above(self, member: Link, *, by_plan: bool) -> list[Link]:
        """Itself and the groups that it is within, and ``by_plan`` also those that it joins."""
        above = [member]
        for one in above:
            joined = self._joined.get(one, ()) if by_plan else ()
            above += {*joined, *self._holders(one)}.difference(above)
        return above

    @cached_property
    def new_users(self) -> set[Link]:
        created = (one.entry for one in self.others if isinstance(one, Create))
        return {link_to(one) for one in created if one.class_ == "user"}

    def _joining_a_policy(self) -> set[Link]:
        bound = set(filter(self.is_bound, set().union(*self._joined.values())))
        return {member for member, its in self._joined.items() if not bound.isdisjoint(its)}

    @cached_property
    def _joined(self) -> dict[Link, list[Link]]:
        """The groups that each member joins."""
        joined: dict[Link, list[Link]] = {}
        for edit in self.links:
            for member in edit.add if edit.attribute == "member" else ():
                joined.setdefault(member, []).append(link_to(edit.entry))
        return joined

    def _holders(self, group: Link) -> Iterable[str]:
        held = self._lookups.holders("member", group) if isinstance(group, str) else ()
        return (one.id for one in held)

    def _has_rules(self, group: Link) -> bool:
        held = self._lookups.get(group) if isinstance(group, str) else None
        return not (held is None or _RULES.isdisjoint(held.attributes))

    def _hold_back_passwords(self, creates: list[Create]) -> None:
        bare: dict[Entry, Write] = {one.entry: evolve(one, passwords=()) for one in creates}
        self.others = [bare.get(one.entry, one) for one in self.others]
        self.writes += [SetPassword(one.entry, one.line, [*one.passwords], True) for one in creates]
