"""The chains of groups by which a principal is in a group."""

from collections.abc import Callable
from typing import Final, NamedTuple

from ud_proto.access.effective_grants import FOREVER_US, lasts_until
from ud_proto.access.rights import Rights
from ud_proto.store.entry import Entry

# Nested groups can make exponentially many routes, and loops as many dead ends.
MAX_ROUTES: Final = 20
_MAX_STEPS: Final = 10_000


class MembershipRoute(NamedTuple):
    groups: tuple[Entry, ...]  # from the principal's own group outwards
    until_us: int


def longest_lived_route(holder: Rights, guid: str) -> MembershipRoute:
    until_us, groups = holder.memberships[guid], []
    while guid in holder.reached_from:
        groups.append(holder.store.entries[guid])
        guid = holder.reached_from[guid]
    return MembershipRoute(tuple(reversed(groups)), until_us)


class MembershipRoutes:
    """Of ``holder``'s principal, through the groups that ``shows`` allows.

    ``truncated`` is set once ``to`` has had to leave a route out.
    """

    def __init__(self, holder: Rights, shows: Callable[[Entry], bool]) -> None:
        self.truncated = False
        self._holder, self._shows, self._steps_left = holder, shows, _MAX_STEPS
        self._members: dict[str, list[tuple[str, int]]] = {}  # by group, each until when
        store, member = holder.store, holder.store.ids["member"]
        for guid in sorted(holder.memberships):
            for group, attribute in store.back_references.holders(guid):
                if attribute == member and group.id in holder.reached_from and shows(group):
                    until_us = lasts_until(store, group.references(member)[guid])
                    if until_us > holder.at_us:
                        self._members.setdefault(group.id, []).append((guid, until_us))

    def to(self, guid: str) -> list[MembershipRoute]:
        """The longest-lived comes first. The route to the principal itself has no groups."""
        best = longest_lived_route(self._holder, guid)
        found = [best] if all(map(self._shows, best.groups)) else []
        unfinished = [(guid, MembershipRoute((), FOREVER_US))]
        while unfinished:
            guid, route = unfinished.pop()
            if guid != self._holder.caller.principal:
                group, members = self._holder.store.entries[guid], self._members.get(guid, ())
                if group in route.groups:
                    continue
                if self._steps_left < len(members):
                    self.truncated = True
                    break
                self._steps_left -= len(members)
                groups = (group, *route.groups)
                unfinished += [
                    (member, MembershipRoute(groups, min(until_us, route.until_us)))
                    for member, until_us in members
                ]
            elif route.groups != best.groups:
                if len(found) == MAX_ROUTES:
                    self.truncated = True
                    break
                found.append(route)
        return found
