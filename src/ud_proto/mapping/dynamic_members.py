"""``member`` and ``memberOf`` with the members that a dynamic group's searches find."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress

from ud_proto.errors import DirectoryError
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.search.dynamic_groups import DynamicGroups
from ud_proto.search.evaluator import Names
from ud_proto.search.fields import Candidates, LinkField, Test
from ud_proto.search.filter_text import parse_filter
from ud_proto.search.membership_fields import MemberOfField
from ud_proto.search.query import Query, matcher, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE
from ud_proto.store.entry import Entry
from ud_proto.syntax.ldap_urls import parse_local_url


def _groups(view: ReadView) -> Mapping[str, Entry]:
    return view.store.derived(DynamicGroups).groups if view.expands_groups else {}


class Searches:
    """Runs groups' searches in a view that expands no group, so that none can depend on itself."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def members(self, view: ReadView, group: Entry) -> Iterator[list[str]]:
        """A slice at a time."""
        inner, found = _unexpanded(view), []
        for query in _queries(inner, group):
            for match in matches(inner, self._names, query):
                if isinstance(match, Subject):
                    found += [match.entry.id] * match.readable
                elif match is PAUSE:
                    yield found
                    found, inner.viewer = [], view.viewer
        yield found

    def finds(self, view: ReadView, group: Entry, subject: Subject) -> bool:
        moment = (view, view.viewer, view.now_us, view.store.state.usn)
        cache = view.store.derived(DynamicGroups)
        if moment != cache.tests_are_for:
            cache.tests_are_for, cache.tests = moment, {}
        if (tests := cache.tests.get(group.id)) is None:
            inner = _unexpanded(view)
            tests = [matcher(inner, self._names, query) for query in _queries(inner, group)]
            cache.tests[group.id] = tests
        return subject.readable and any(test(subject) for test in tests)


def _unexpanded(view: ReadView) -> ReadView:
    return ReadView(view.store, view.viewer, view.now_us)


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
        if subject.entry.id not in _groups(view):
            return listed
        return _once_each(listed, self._searches.members(view, subject.entry))

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        lists = super().holds_any(keys, view)
        if not (groups := _groups(view)):
            return lists
        asked = [one for one in map(view.subject, filter(None, map(view.shown, keys))) if one]

        def test(subject: Subject) -> bool:
            group, finds = groups.get(subject.entry.id), self._searches.finds
            return bool(lists(subject) or (group and any(finds(view, group, one) for one in asked)))

        return test

    def candidates(self, key: str, view: ReadView) -> Candidates:
        listing = super().candidates(key, view) or ()
        return (*listing, groups.keys()) if (groups := _groups(view)) else listing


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
        if not (groups := _groups(view)):
            return listing
        finding = (g.id for g in groups.values() if self._searches.finds(view, g, subject))
        return sorted({*listing, *finding})

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return None if key in _groups(view) else super().candidates(key, view)
