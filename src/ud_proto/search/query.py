"""Running a search: choosing what to look at, in which order, and when to pause."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Final

from attrs import define, evolve

from ud_proto.search.evaluator import FEW, Names, Planner, size_of
from ud_proto.search.fields import Candidates, Field, Test
from ud_proto.search.filters import Filter
from ud_proto.search.free_text import TextIndex, has_words
from ud_proto.search.junctions import junction, verdict_in_slices, weight_of
from ud_proto.search.nesting import Nesting
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Pause, Step, Steps
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.lazy_index import NotBuilt
from ud_proto.store.tree import Tree

# In tests of one term. Unpacking and returning an object is worth about ten, and a slice
# comes to some 5 ms.
SLICE_WORK: Final = 5000
_OBJECT_WORK: Final = 10
# With more terms than this, the test of one large object is itself sliced.
_FEW_TERMS: Final = 8
# Sorting a GUID costs about this fraction of testing an object.
_SORTS_PER_TEST: Final = 12

# A search without pages that must come in GUID order picks its way as for a page of this size.
_SORTED_AS_FOR_PAGE: Final = 1000

_NAME_AND_ID: Final = attrgetter("name", "id")


class Scope(IntEnum):
    """The numbers are LDAP's."""

    BASE = 0
    ONE = 1
    SUB = 2
    CHILDREN = 3  # the subtree without its top


_ONE: Final = int(Scope.ONE)  # an enum is slow to give up a name
_WITH_BASE: Final = Scope.BASE, Scope.SUB


@define
class Query:
    """With a ``page_size``, matches come in GUID order, starting past ``after``.

    So an object that matches throughout is found once, whatever is written between the pages.
    ``without`` is the GUID of a container whose subtree is left out.
    """

    filter: Filter
    base: Entry
    scope: int = Scope.SUB
    page_size: int | None = None
    after: str = ""
    without: str | None = None
    among: Sequence[str] | None = None  # the GUIDs to look at, in the order of the answer
    words: Sequence[str] = ()  # from ``words_of``: a match must also hold each
    # Plans dynamic groups' searches, unless that is done. It gives whether it was.
    plan_groups: Callable[[], Steps[bool]] | None = None
    shows_groups: bool = False  # whether the caller goes on to read the groups of each match
    link_reader: Field | None = None  # one that it goes on to read, and that ``reads_all_links``


def matches(
    view: ReadView, names: Names, query: Query, handle: Callable[[Entry], bool] | None = None
) -> Iterator[Subject | Step]:
    """What the caller may see of the matches, with a pause between slices of the work.

    ``handle`` is offered each entry in scope first, and says whether it has dealt with it.
    """
    nesting = None
    while True:
        planner = Planner(view, names, nesting)
        try:
            test, candidates = planner.plan(
                query.filter, query.scope != Scope.BASE and query.among is None
            )
            if (nesting := planner.nesting) and nesting.unwalked:
                yield from nesting.walk()
                continue
            reads_groups = planner.reads_links or query.shows_groups or view.group_tests
            if query.plan_groups and reads_groups and not (yield from query.plan_groups()):
                continue
            if planner.needs_guid_order and query.page_size is None:
                query = evolve(query, page_size=_SORTED_AS_FOR_PAGE)
            entries: Iterable[Entry | Pause | None]
            if query.words and (candidates is None or size_of(candidates) > FEW):
                entries = view.store.derived(TextIndex).candidates(view, query.words, query.after)
            else:
                entries = _to_examine(view, query, candidates)
            break
        except NotBuilt as missing:
            yield from missing.index.build()
    if query.words:
        test = junction(False, (test, lambda subject: has_words(subject, view, query.words)))
    work, spent, is_long = planner.terms + _OBJECT_WORK, 0, planner.terms > _FEW_TERMS
    with_links = is_long or planner.reads_links
    if query.shows_groups and view.group_tests:
        work += view.group_tests.terms
    tree, link_reader = view.store.tree, planner.link_reader or query.link_reader
    for entry in entries:
        if spent >= SLICE_WORK or entry is PAUSE:
            yield PAUSE
            spent = 0
        spent += work
        if type(entry) is Entry and in_scope(tree, query, entry):
            if link_reader and entry.has_loose and view.can_read(entry):
                spent += sum(map(len, entry.loose_attributes().values()))
                yield from link_reader.read_links(entry, view)
            if handle is not None and handle(entry):
                continue
            subject = view.subject(entry)
            if (with_links or entry.has_loose) and subject is not None:
                weight = weight_of(subject, view, with_links)
                spent += weight * planner.terms
                if is_long and weight * planner.terms > SLICE_WORK:
                    yield from _if_large_one_matches(view, test, subject, weight)
                    subject = None
            if subject is not None and test(subject):
                yield subject


def matcher(view: ReadView, names: Names, query: Query) -> Steps[tuple[Test, int]]:
    """A test of whether the search would find one entry, and the number of its terms."""
    nesting = Nesting(view)
    while True:
        planner = Planner(view, names, nesting)
        try:
            test, _ = planner.plan(query.filter, indexed=False)
        except NotBuilt as missing:
            yield from missing.index.build()
            continue
        if not nesting.unwalked:
            break
        yield from nesting.walk()
    return lambda one: in_scope(view.store.tree, query, one.entry) and test(one), planner.terms


def _if_large_one_matches(
    view: ReadView, test: Test, subject: Subject, weight: int
) -> Iterator[Subject | Step]:
    matched = yield from verdict_in_slices(test, subject, max(1, SLICE_WORK // weight))
    # Again, since it may have gone, or gone out of sight, during a pause.
    if matched and (current := view.subject(subject.entry)) is not None:
        yield current


def _to_examine(view: ReadView, query: Query, candidates: Candidates) -> Iterable[Entry | None]:
    """A snapshot that holds every match: the candidates or the scope, whichever is smaller."""
    if query.among is not None:
        return map(view.store.entries.get, query.among)
    if query.scope == Scope.BASE:
        return (query.base,) if query.base.id > query.after else ()
    entries = view.store.entries
    count = len(entries) + 1 if candidates is None else size_of(candidates)
    most = count
    if query.page_size is not None:
        # Sorting costs each page all the candidates; walking the GUID order costs it those
        # between its matches. This is where the two are equal.
        sorts = _SORTS_PER_TEST * query.page_size
        most = min(most, int((sorts * len(entries) + sorts**2 / 4) ** 0.5 - sorts / 2) + FEW)
    guids: Iterable[str]
    if count > FEW and (scope := _scope(view.store.tree, query, most)) is not None:
        if query.page_size is None:
            return scope
        guids = [entry.id for entry in scope]
    elif candidates is None or count > most:
        return view.indexes.order().after(query.after)
    else:
        guids = dict.fromkeys(chain.from_iterable(candidates))
    if query.page_size is not None:
        guids = sorted(guid for guid in guids if guid > query.after)
    elif 1 < count <= FEW:
        return in_listing_order(view.store.tree, [*filter(None, map(entries.get, guids))])
    return map(entries.get, guids)


def in_listing_order(tree: Tree, few: Collection[Entry]) -> list[Entry]:
    """Parents first and then by name, so the order does not depend on which index found them."""
    if not any(map(tree.has_children, few)):
        return sorted(few, key=_NAME_AND_ID)

    def place(entry: Entry) -> tuple[float, tuple[str, str]]:
        depth = sum(1 for _ in tree.lineage(entry)) if tree.has_children(entry) else inf
        return depth, _NAME_AND_ID(entry)

    return sorted(few, key=place)


def _scope(tree: Tree, query: Query, most: int) -> list[Entry] | None:
    """The base and what is under it, parents first, unless that is more than ``most``."""
    # Counted before it is listed, or each page of a large search would list much of it in vain.
    levels: list[Collection[Entry]] = [(query.base,)]
    size = 1
    for level in levels[:] if query.scope == Scope.ONE else levels:
        for entry in filter(tree.has_children, level):
            levels.append(children := tree.children_by_name(entry.id).values())
            if (size := size + len(children)) > most:
                return None
    return [*chain.from_iterable(levels)]


def in_scope(tree: Tree, query: Query, entry: Entry) -> bool:
    """False for an entry that is not alive."""
    if entry.stage is not ALIVE:
        return False
    if entry is query.base:
        return query.scope in _WITH_BASE
    if entry.id == (without := query.without):
        return False
    parent_id, base_id = tree.parent_id(entry) if tree.displaced else entry.parent, query.base.id
    if query.scope <= _ONE:
        return query.scope == _ONE and parent_id == base_id
    above = tree.lineages[parent_id]
    return base_id in above and (
        without not in above or without not in above[: above.index(base_id)]
    )
