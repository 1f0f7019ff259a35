"""The fields that are worked out from ``member``."""

from collections.abc import Collection, Iterable, Iterator, Set
from itertools import chain
from operator import attrgetter
from typing import Final

from attrs import evolve

from ud_proto.schema.matching import CASELESS, REFERENCE
from ud_proto.schema.model import AttributeDef
from ud_proto.search.fields import Candidates, Field, LinkField, StoredField, Test
from ud_proto.search.groups import direct_groups, in_force
from ud_proto.search.nesting import Nesting, Reach
from ud_proto.search.read_view import ReadView, Subject, Viewer
from ud_proto.store.entry import Entry

_ID: Final = attrgetter("id")


def _knows_all_groups(viewer: Viewer, member: Entry) -> bool:
    """A caller knows its own groups, and otherwise the members only of groups that it reads."""
    return viewer.reads_all or viewer.principal == member.id


def _may_know(view: ReadView, group: Entry, member: Entry) -> bool:
    viewer = view.viewer
    return viewer is None or viewer.can_read(group) or _knows_all_groups(viewer, member)


def known_groups(view: ReadView, member: Entry) -> list[Entry]:
    """The groups that list a readable entry, as far as the caller may know, in GUID order."""
    groups = direct_groups(view.store, member.id, view.now_us)
    if (viewer := view.viewer) is not None and not _knows_all_groups(viewer, member):
        groups = [group for group in groups if viewer.can_read(group)]
    groups.sort(key=_ID)
    return groups


def is_known_group(view: ReadView, group: Entry, member: Entry) -> bool:
    """Whether a live entry is among the ``known_groups``."""
    atom = group.references(view.ids["member"]).get(member.id)
    return (
        atom is not None
        and group.class_id == view.ids["group"]
        and in_force(view.store, atom, view.now_us)
        and _may_know(view, group, member)
    )


class MemberOfField(Field):
    """The groups that list the object directly."""

    reads_groups = True

    def __init__(self) -> None:
        super().__init__("memberOf", "reference", REFERENCE, operational=True)

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return [*map(_ID, known_groups(view, subject.entry))] if subject.readable else []

    def candidates(self, key: str, view: ReadView) -> Candidates:
        group = view.store.alive(key)
        return (_member_ids(view, group),) if group else ()


def _member_ids(view: ReadView, group: Entry) -> Set[str]:
    # Members are multi-valued, so no key is None.
    return group.references(view.ids["member"]).keys()  # type: ignore[return-value]


class _EffectiveMembers(Collection[str]):
    """As candidates. They are listed only if they are used, and may repeat."""

    def __init__(self, view: ReadView, reach: Reach) -> None:
        self._view = view
        self._reach = reach

    def __len__(self) -> int:
        return self._reach.member_count

    def __iter__(self) -> Iterator[str]:
        groups = self._reach.groups.values()
        return chain.from_iterable(_member_ids(self._view, group) for group in groups)

    def __contains__(self, guid: object) -> bool:
        return any(member == guid for member in self)


def within_group(view: ReadView, nesting: Nesting, top: Entry) -> tuple[Test, Candidates]:
    """The effective members of a group."""
    reach = nesting.within(top)
    groups = reach.groups

    def test(subject: Subject) -> bool:
        direct = direct_groups(view.store, subject.entry.id, view.now_us)
        return any(group.id in groups for group in direct) and _may_know(view, top, subject.entry)

    return test, (_EffectiveMembers(view, reach),)


def holding_member(view: ReadView, nesting: Nesting, member: Entry) -> tuple[Test, Candidates]:
    """The effective groups of an object."""
    groups = nesting.holding(member).groups
    return (
        lambda subject: subject.entry.id in groups and _may_know(view, subject.entry, member),
        (groups,),
    )


class MemberUidField(Field):
    """The logins of a group's direct members, and its local ones (RFC 2307). It has no substring
    matching, which would read every member of every group."""

    def __init__(self, member: LinkField, uid: AttributeDef, local: AttributeDef | None) -> None:
        super().__init__("memberUid", rule=evolve(CASELESS, rank=None, piece=None))
        self.definition = member.definition
        self.member = member
        self._uid = uid
        self.local = StoredField(local) if local else None

    def values(self, subject: Subject, view: ReadView) -> Iterator[str]:
        return chain.from_iterable(self.value_slices(subject, view))

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        local = dict.fromkeys(self.local.values(subject, view) if self.local else ())
        if local:
            yield list(local)
        for guids in self.member.value_slices(subject, view):
            readable = filter(view.can_read, map(view.store.entries.__getitem__, guids))
            logins = (login for entry in readable for login in entry.values(self._uid.id))
            yield [login for login in logins if login not in local]

    def users(self, key: str, view: ReadView) -> list[str]:
        """The GUIDs of those with this login. May raise ``NotBuilt``."""
        holders = map(view.store.alive, view.indexes.equality(self._uid).get(key))
        return [entry.id for entry in holders if entry and view.can_read(entry)]

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        lists = self.member.holds_any({g for key in keys for g in self.users(key, view)}, view)
        if self.local is None:
            return lists
        lists_local = self.local.holds_any(keys, view)
        return lambda subject: lists(subject) or lists_local(subject)

    def candidates(self, key: str, view: ReadView) -> Candidates:
        found = (self.member.candidates(guid, view) or () for guid in self.users(key, view))
        local = self.local.candidates(key, view) if self.local else None
        return [*(groups for some in found for groups in some), *(local or ())]
