"""Prepared searches: look-ups that are answered with the plan of an earlier one like them.

The general parser, planner and encoder make each plan, and all connections share it. It holds
nothing of any caller or any entry, so only a change of the schema outdates it. Whatever is
unusual, long or refused gives None here, and takes the general path.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Final

from ud_proto.errors import DirectoryError
from ud_proto.ldap import ber, responses
from ud_proto.ldap.framing import decode_frame
from ud_proto.ldap.layouts import Layouts
from ud_proto.ldap.oids import PAGED_RESULTS, SORT_REQUEST
from ud_proto.ldap.paging import LAST_PAGE, page_of
from ud_proto.ldap.requests import Message, Search
from ud_proto.ldap.selection import selection_of
from ud_proto.ldap.server_entries import is_server_dn
from ud_proto.ldap.session import LdapReadView, LdapSession
from ud_proto.ldap.shaped import ShapedSearch, conjuncts, is_lasting
from ud_proto.ldap.templates import MAX_REQUEST_BYTES, Templates, holes_of
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.results import LdapError
from ud_proto.mapping.values import read_text
from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.evaluator import FEW, Plan, Planner, size_of
from ud_proto.search.fields import StoredField, Test
from ud_proto.search.filters import And, Equal, Filter
from ud_proto.search.junctions import weight_of
from ud_proto.search.query import SLICE_WORK, Query, Scope, in_scope
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry
from ud_proto.store.lazy_index import NotBuilt
from ud_proto.store.store import Store

_MAX_PLANS: Final = 256
# With more, the general path would let the client read some before it made the rest.
_MAX_ANSWER_BYTES: Final = 64 << 10
_SEQUENCE: Final = ber.headers_of(0x30)
_BASE: Final = int(Scope.BASE)


class _TakeGeneralPath(Exception):
    pass


class PreparedSearches:
    """Derived from a store."""

    _plans: dict[str, "_Plan"]
    _templates: Templates["_Plan"]

    def __init__(self, store: Store) -> None:
        self._store = store
        # Plans keep this one view, which takes on each request's caller and moment.
        self._view = LdapReadView(store, None, 0)
        self._start_afresh()

    def layouts(self) -> Layouts:
        if self._store.schema is not self._schema or self._layouts.is_worn_out:
            self._start_afresh()
        return self._layouts

    def answer(self, session: LdapSession, request: bytes) -> bytes | None:
        """The whole successful answer, if the bytes are one message that has a plan."""
        if (
            found := self._templates.match(request)
        ) is None or self._store.schema is not self._schema:
            return None
        plan, holes = found
        try:
            rights, view = session.rights(), self._view
            view.viewer, view.now_us = None if rights.sees_all else rights, session.now.wall_us
            view.group_tests = None
            return plan.run(holes)
        except (_TakeGeneralPath, NotBuilt, DirectoryError, LdapError):
            return None

    def prepare(self, request: bytes, message: Message) -> None:
        """Make a plan for the next search like this one, which has succeeded."""
        if not _is_look_up(request, message):
            return
        layouts = self.layouts()
        if self._templates.match(request):
            return
        if len(self._plans) == _MAX_PLANS:
            self._plans, self._templates = {}, Templates()
        # A plan writes into its filter, so it needs one of its own.
        search = decode_frame(request).operation
        assert isinstance(search, Search)
        search.base = ""
        for hole in holes_of(search.filter):
            hole.value = ""
        page = page_of(message)
        if (plan := self._plans.get(key := repr((search, page)))) is None:
            catalog, page_size = catalog_of(self._schema), page.size if page else None
            plan = self._plans[key] = _Plan(self._view, catalog, layouts, search, page_size)
        self._templates.add(request, search.filter, plan)

    def _start_afresh(self) -> None:
        self._schema = self._store.schema
        self._layouts = Layouts(self._view)
        self._plans, self._templates = {}, Templates()


def _is_look_up(request: bytes, message: Message) -> bool:
    search = message.operation
    if not isinstance(search, Search) or len(request) > MAX_REQUEST_BYTES:
        return False
    for control in message.controls:
        if control.oid == SORT_REQUEST:
            return False
        if control.oid == PAGED_RESULTS and (page := page_of(message)) and not page.is_first:
            return False
    return not is_server_dn(search.base) and (search.scope == _BASE or any(holes_of(search.filter)))


class _Plan:
    """The terms that have no hole and are lasting were planned once. The rest are, each time."""

    def __init__(
        self,
        view: ReadView,
        catalog: Catalog,
        layouts: Layouts,
        search: Search,
        page_size: int | None,
    ) -> None:
        self._view, self._catalog, self._is_paged = view, catalog, page_size is not None
        self._filter, self._scope = search.filter, search.scope
        self._holes = list(holes_of(search.filter))
        self._most = min(search.size_limit or FEW, page_size or FEW)
        self._done = ber.element(responses.SEARCH_DONE, responses.SUCCESS)
        self._done += LAST_PAGE if self._is_paged else b""
        lasting: list[Filter] = []
        varying: list[Filter] = []
        for term in conjuncts(search.filter):
            is_fixed = not any(holes_of(term)) and is_lasting(term, catalog)
            (lasting if is_fixed else varying).append(term)
        self._selection = selection_of(catalog, search.attributes, search.types_only)
        self._shaped = ShapedSearch(view, catalog, layouts, self._selection, lasting)
        self._varying = None if not varying else varying[0] if len(varying) == 1 else And(varying)
        # The commonest look-up: its index gives exactly the entries that pass the one varying term.
        self._indexed: StoredField | None = None
        if isinstance(self._varying, Equal) and self._holes:
            match catalog.family(self._varying.attribute):
                case [StoredField() as field] if field.syntax != "reference":
                    self._indexed = field
        self._terms, self._reads_links = 0, False  # of the last planning

    def run(self, holes: Sequence[bytes]) -> bytes:
        view, number = self._view, holes[0]
        if 0 < number[0] < 0x80 and len(number) < 5:
            number = b"\2%c%b" % (len(number), number)
        else:
            number = _respelled(number)
        base = view.addresses.find(read_text(holes[1]))
        if base is None or not view.shows(base):
            raise _TakeGeneralPath
        if self._holes:
            for hole, value in zip(self._holes, holes[2:], strict=True):
                hole.value = read_text(value)
        test, entries = self._to_examine(base)
        reads_groups = self._reads_links or self._selection.shows_groups or view.group_tests
        if reads_groups and expanded_groups(view):
            raise _TakeGeneralPath  # which can pause while it plans their searches
        found, size, work = [], 0, 0
        for entry in entries:
            subject = None
            if test is not None or entry.has_loose:
                if (subject := view.subject(entry)) is None:
                    continue
                terms = self._terms + self._shaped.term_count
                work += terms * weight_of(subject, view, self._reads_links)
                if work > SLICE_WORK or self._selection.needs_slices(view, subject):
                    raise _TakeGeneralPath
                if test is not None and not test(subject):
                    continue
            if answer := self._shaped.answer(entry, number, subject):
                found.append(answer)
                size += len(answer)
                if len(found) > self._most or size > _MAX_ANSWER_BYTES:
                    raise _TakeGeneralPath
            elif answer is None and view.shows(entry):
                raise _TakeGeneralPath
        found += _SEQUENCE[len(number) + len(self._done)], number, self._done
        return b"".join(found)

    def _to_examine(self, base: Entry) -> tuple[Test | None, Iterable[Entry]]:
        """The test that is left of the varying terms, and the entries in the answer's order."""
        view, varying, scope = self._view, self._varying, self._scope
        if scope == _BASE or (scope == Scope.SUB and not view.store.tree.has_children(base)):
            return self._plan(varying, indexed=False)[0] if varying else None, (base,)
        assert varying is not None
        test, field = None, self._indexed
        if field is not None and not view.hides(field.definition.id):
            candidates = field.candidates(field.key(self._holes[0].value, view), view)
        else:
            test, candidates = self._plan(varying, indexed=True)
        guids = _few(candidates)
        if len(guids) > 1 and self._is_paged:
            guids = sorted(guids)
        elif len(guids) > 1 and varying is not self._filter:
            # The general path takes its order from the term that has the fewest candidates.
            guids = [guid for guid in _few(self._plan(self._filter, True)[1]) if guid in guids]
        query, entries = Query(self._filter, base, scope, without=view.ids["/Configuration"]), []
        inside: dict[str | None, bool] = {}
        for guid in guids:
            if (entry := view.store.entries.get(guid)) and in_scope(view, query, entry, inside):
                entries.append(entry)
        return test, entries

    def _plan(self, filter_: Filter, indexed: bool) -> Plan:
        nesting = None
        while True:
            planner = Planner(self._view, self._catalog, nesting)
            plan = planner.plan(filter_, indexed)
            if not ((nesting := planner.nesting) and nesting.unwalked):
                self._terms, self._reads_links = planner.terms, planner.reads_links
                return plan
            if any(nesting.walk()):  # a pause
                raise _TakeGeneralPath


def _few(candidates: Sequence[Collection[str]] | None) -> Collection[str]:
    if candidates is None or size_of(candidates) > FEW:
        raise _TakeGeneralPath
    return dict.fromkeys(chain.from_iterable(candidates))


def _respelled(message_id: bytes) -> bytes:
    try:
        return ber.count(ber.read_count(message_id))
    except ber.ProtocolError:
        raise _TakeGeneralPath from None
