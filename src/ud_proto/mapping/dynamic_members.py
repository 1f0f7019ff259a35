"""``member`` and ``memberOf`` with the members that a dynamic group's searches find."""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import Final

from ud_proto.errors import DirectoryError
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.search.dynamic_groups import GroupTests, expanded_groups
from ud_proto.search.evaluator import Names, Planner
from ud_proto.search.fields import Candidates, LinkField, Test, union
from ud_proto.search.filter_text import parse_filter
from ud_proto.search.membership_fields import MemberOfField
from ud_proto.search.query import Query, matcher, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps, finish
from ud_proto.store.entry import Entry
from ud_proto.syntax.ldap_urls import parse_local_url

# Groups and their terms. Parsing and planning this many takes some 5 ms.
_PLANNED_PER_SLICE: Final = 200
# Candidates are planned with no pause, so a group with longer URLs is left to a scan.
_MAX_INDEXED_CHARS: Final = 500


class Searches:
    """Runs groups' searches in a view that expands no group, so that none can depend on itself."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def members(self, view: ReadView, group: Entry) -> Iterator[list[str]]:
        """A slice at a time."""
        inner, found = ReadView(view.store, view.viewer, view.now_us), []
        for query in _queries(inner, group):
            for match in matches(inner, self._names, query):
                if isinstance(match, Subject):
                    found += [match.entry.id] * match.readable
                elif match is PAUSE:
                    yield found
                    found, inner.viewer = [], view.viewer
        yield found

    def candidates(self, view: ReadView, group: Entry) -> Candidates:
        """For what its searches find. May raise ``NotBuilt``."""
        if sum(map(len, group.values(view.ids[MEMBER_URL]))) > _MAX_INDEXED_CHARS:
            return None
        inner = ReadView(view.store, view.viewer, view.now_us)
        planner = Planner(inner, self._names)
        found = union(*(planner.plan(query.filter)[1] for query in _queries(inner, group)))
        is_unfinished = planner.nesting and planner.nesting.unwalked
        return None if is_unfinished or planner.needs_guid_order else found

    def plan_all(self, view: ReadView) -> Steps[bool]:
        """Does in slices what ``finds`` would do at once. Gives whether that was done already."""
        tests = view.group_tests = view.group_tests or GroupTests(view)
        if tests.is_complete:
            return True
        planned = 0
        for group in list(expanded_groups(view).values()):
            before = tests.terms
            for step in self._plan(tests, group):
                yield step
                tests.view.viewer = view.viewer
            planned += 1 + tests.terms - before
            if planned >= _PLANNED_PER_SLICE:
                yield PAUSE
                tests.view.viewer, planned = view.viewer, 0
        tests.is_complete = True
        return False

    def finds(self, view: ReadView, group: Entry, subject: Subject) -> bool:
        if not (subject.readable and view.can_read(group)):
            return False
        tests = view.group_tests = view.group_tests or GroupTests(view)
        tests.view.viewer, tests.view.now_us = view.viewer, view.now_us
        usn, planned = tests.by_group.get(group.id, (None, ()))
        if usn != group.usn_changed:  # in a write, or if the group has changed during a search
            planned = finish(self._plan(tests, group))
        return any(test(subject) for test in planned)

    def _plan(self, tests: GroupTests, group: Entry) -> Steps[list[Test]]:
        usn, planned = group.usn_changed, []
        for query in list(_queries(tests.view, group)):
            test, terms = yield from matcher(tests.view, self._names, query)
            planned.append(test)
            tests.terms += terms
        tests.by_group[group.id] = usn, planned
        return planned


def _queries(view: ReadView, group: Entry) -> Iterator[Query]:
    """A URL whose base is gone, or whose filter is no filter, finds nothing."""
    for url in group.values(view.ids[MEMBER_URL]) if view.can_read(group) else ():
        with suppress(DirectoryError):
            search = parse_local_url(url)
            if base := view.addresses.find(search.base):
                filter_, without = parse_filter(search.filter), view.ids["/Configuration"]
                yield Query(filter_, base, search.scope, without=without)


class MemberField(LinkField):
    def __init__(self, definition: AttributeDef, name: str | None, searches: Searches) -> None:
        super().__init__(definition, name)
        self._searches = searches

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        listed = super().value_slices(subject, view)
        if subject.entry.id not in expanded_groups(view):
            return listed
        return _once_each(listed, self._searches.members(view, subject.entry))

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        lists = super().holds_any(keys, view)
        if not (groups := expanded_groups(view)):
            return lists
        view.group_tests = view.group_tests or GroupTests(view)  # so that a search plans them
        asked = [one for one in map(view.subject, filter(None, map(view.shown, keys))) if one]

        def test(subject: Subject) -> bool:
            group, finds = groups.get(subject.entry.id), self._searches.finds
            return bool(lists(subject) or (group and any(finds(view, group, one) for one in asked)))

        return test

    def candidates(self, key: str, view: ReadView) -> Candidates:
        listing = super().candidates(key, view) or ()
        return (*listing, groups.keys()) if (groups := expanded_groups(view)) else listing


def _once_each(*sources: Iterator[list[str]]) -> Iterator[list[str]]:
    seen: set[str] = set()
    for source in sources:
        for some in source:
            fresh = [guid for guid in dict.fromkeys(some) if guid not in seen]
            seen.update(fresh)
            yield fresh


class DynamicMemberOfField(MemberOfField):
    def __init__(self, searches: Searches) -> None:
        super().__init__()
        self._searches = searches

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        listing = MemberOfField.values(self, subject, view)  # quicker than ``super``
        if not (groups := expanded_groups(view)):
            return listing
        finding = (g.id for g in groups.values() if self._searches.finds(view, g, subject))
        return sorted({*listing, *finding})

    def candidates(self, key: str, view: ReadView) -> Candidates:
        listed = super().candidates(key, view)
        if group := expanded_groups(view).get(key):
            return union(listed, self._searches.candidates(view, group))
        return listed
