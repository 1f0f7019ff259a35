"""The plan of one prepared search, and running it with a request's own base and values."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Final

from ud_proto.ldap import ber, responses
from ud_proto.ldap.layouts import Layouts
from ud_proto.ldap.paging import LAST_PAGE
from ud_proto.ldap.requests import Search
from ud_proto.ldap.selection import selection_of
from ud_proto.ldap.shaped import ShapedSearch, conjuncts, is_lasting
from ud_proto.ldap.templates import holes_of, text_name_of
from ud_proto.mapping.catalog import Catalog
from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.evaluator import FEW, Planner, size_of
from ud_proto.search.exact_matches import ExactMatches
from ud_proto.search.filters import And, Filter
from ud_proto.search.junctions import weight_of
from ud_proto.search.query import SLICE_WORK, Query, Scope, in_listing_order, in_scope
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import ALIVE, Entry

# With more, the general path would let the client read some before it made the rest.
_MAX_ANSWER_BYTES: Final = 64 << 10
_INTEGER: Final = ber.headers_of(0x02)
_ID: Final = attrgetter("id")
_BASE, _SUB = int(Scope.BASE), int(Scope.SUB)


class TakeGeneralPath(Exception):
    pass


class LookUp:
    """The filter's lasting terms that have no hole were planned once. The rest vary."""

    def __init__(
        self,
        view: ReadView,
        catalog: Catalog,
        layouts: Layouts,
        search: Search,
        page_size: int | None,
    ) -> None:
        """It keeps ``search``, and writes each request's values into the filter."""
        self._view, self._catalog, self._is_paged = view, catalog, page_size is not None
        self._scope = search.scope
        # A request's values come after its id and its base.
        self._holes = [
            (place, hole, text_name_of(hole))
            for place, hole in enumerate(holes_of(search.filter), start=2)
        ]
        configuration = view.ids["/Configuration"]
        # Only its scope is used, with each request's base in place of this one.
        self._query = Query(
            search.filter, view.store.entries[configuration], search.scope, without=configuration
        )
        self._most = min(search.size_limit or FEW, page_size or FEW)
        self._done = ber.element(responses.SEARCH_DONE, responses.SUCCESS)
        self._done += LAST_PAGE if self._is_paged else b""
        lasting: list[Filter] = []
        self._varying: list[Filter] = []
        for term in conjuncts(search.filter):
            is_fixed = not any(holes_of(term)) and is_lasting(term, catalog)
            (lasting if is_fixed else self._varying).append(term)
        selection = selection_of(catalog, search.attributes, search.types_only)
        self._dynamic = expanded_groups(view) if selection.shows_groups else {}
        self._shaped = ShapedSearch(view, catalog, layouts, selection, lasting)
        self._exact = ExactMatches.of(view, self._varying, catalog)

    def run(self, holes: Sequence[bytes]) -> bytes:
        """Raises ``TakeGeneralPath``, ``NotBuilt``, ``DirectoryError`` or ``UnicodeError``."""
        view, number = self._view, holes[0]
        is_plain = 0 < number[0] < 0x80 and len(number) < 5
        number = _INTEGER[len(number)] + number if is_plain else _respelled(number)
        base, viewer = view.addresses.find(holes[1].decode()), view.viewer
        if base is None or base.stage is not ALIVE or (viewer and not viewer.can_read(base)):
            raise TakeGeneralPath
        if self._dynamic:
            raise TakeGeneralPath  # which can pause while it plans their searches
        parts, size = [], 0
        for entry in self._passing(base, holes) if self._varying else (base,):
            if answer := self._shaped.answer(entry, number):
                parts.append(answer)
                size += len(answer)
                if len(parts) > self._most or size > _MAX_ANSWER_BYTES:
                    raise TakeGeneralPath
            elif answer is None and view.shows(entry):
                raise TakeGeneralPath
        parts += ber.SEQUENCE_HEADERS[len(number) + len(self._done)], number, self._done
        return b"".join(parts)

    def _passing(self, base: Entry, holes: Sequence[bytes]) -> list[Entry]:
        """The entries in scope that pass the varying terms, in the order of the answer."""
        tree, scope, query = self._view.store.tree, self._scope, self._query
        for place, hole, text_name in self._holes:
            setattr(hole, text_name, holes[place].decode())
        is_alone = scope == _BASE or (scope == _SUB and not tree.has_children(base))
        only = base if is_alone else None
        if self._exact is None or (passing := self._exact.find(only)) is None:
            passing = self._by_planner(only)
        query.base, found = base, []
        for entry in passing:
            if in_scope(tree, query, entry):
                found.append(entry)
        if len(found) < 2:
            return found
        if self._is_paged:
            return sorted(found, key=_ID)
        return in_listing_order(tree, found)

    def _by_planner(self, only: Entry | None) -> Iterable[Entry]:
        view, nesting = self._view, None
        varying = self._varying[0] if len(self._varying) == 1 else And(self._varying)
        while True:
            planner = Planner(view, self._catalog, nesting)
            test, candidates = planner.plan(varying, indexed=only is None)
            if not ((nesting := planner.nesting) and nesting.unwalked):
                break
            if any(nesting.walk()):  # a pause
                raise TakeGeneralPath
        if (planner.reads_links or view.group_tests) and expanded_groups(view):
            raise TakeGeneralPath
        if planner.needs_guid_order and len(_few(candidates)) > 1:
            raise TakeGeneralPath
        work, reader = 0, planner.link_reader
        for entry in (only,) if only else map(view.store.entries.get, _few(candidates)):
            if entry and (subject := view.subject(entry)):
                if entry.has_loose and reader and any(reader.read_links(entry, view)):  # a pause
                    raise TakeGeneralPath
                work += planner.terms * weight_of(subject, view, planner.reads_links)
                if work > SLICE_WORK:
                    raise TakeGeneralPath
                if test(subject):
                    yield entry


def _few(candidates: Sequence[Collection[str]] | None) -> Collection[str]:
    if candidates is None or size_of(candidates) > FEW:
        raise TakeGeneralPath
    return dict.fromkeys(chain.from_iterable(candidates))


def _respelled(message_id: bytes) -> bytes:
    try:
        return ber.count(ber.read_count(message_id))
    except ber.ProtocolError:
        raise TakeGeneralPath from None
