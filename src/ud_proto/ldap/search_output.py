"""The entries of one search on their way to the session's output."""

from sys import maxsize
from typing import Final

from ud_proto.ldap import ber, responses
from ud_proto.ldap.prepared import PreparedSearches
from ud_proto.ldap.requests import Search
from ud_proto.ldap.selection import selection_of
from ud_proto.ldap.session import LdapSession
from ud_proto.ldap.shaped import ShapedSearch, assertions, conjuncts, is_lasting
from ud_proto.mapping.catalog import Catalog
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry

# A search waits for the client to take this much before it makes more.
_OUTPUT_SLICE_BYTES: Final = 256 << 10
# A shorter answer does not repay the making of a ``ShapedSearch``.
_SENT_BEFORE_SHAPING: Final = 3
# A longer filter is judged by the general path, which can pause within it.
_MAX_SHAPED_ASSERTIONS: Final = 8


class SearchOutput:
    """``sent`` counts earlier pages too. ``handle`` takes no entry once it has reached ``most``."""

    def __init__(
        self,
        session: LdapSession,
        view: ReadView,
        catalog: Catalog,
        message_id: int,
        request: Search,
        sent: int,
        most: int | None,
    ) -> None:
        self.sent, self.last_id = sent, ""
        self._most = most or maxsize
        self._session, self._view, self._catalog = session, view, catalog
        self._schema, self._filter = view.store.schema, request.filter
        self._message_id, self._number = message_id, ber.count(message_id)
        self._selection = selection_of(catalog, request.attributes, request.types_only)
        self._room = _OUTPUT_SLICE_BYTES
        self._shaping_at = sent + _SENT_BEFORE_SHAPING if session.takes_fast_paths else None
        self._shaped: ShapedSearch | None = None
        self._judge: ShapedSearch | None = None  # the same, if it has all of the filter

    @property
    def is_full(self) -> bool:
        """If so, pause and then ``resume``."""
        return self._room <= 0

    def resume(self) -> None:
        self._room = _OUTPUT_SLICE_BYTES
        self._check_schema()

    def handle(self, entry: Entry) -> bool:
        """Judge an entry, and send it if it matches. False leaves both to the general path."""
        if self._judge is None or self._room <= 0 or self.sent >= self._most:
            return False
        if answer := self._judge.answer(entry, self._number):
            self._session.output.append(answer)
            self.sent += 1
            self.last_id = entry.id
            self._room -= len(answer)
            return True
        return answer is not None

    def send(self, match: Subject) -> Steps[None]:
        view, selection, shaped = self._view, self._selection, self._shaped
        if selection.needs_slices(view, match):
            answer = self._message((yield from selection.encode_in_slices(view, match)))
            self._check_schema()
        else:
            answer = (shaped and shaped.answer(match.entry, self._number, match)) or self._message(
                selection.encode(view, match)
            )
        self._session.output.append(answer)
        self.sent, self.last_id = self.sent + 1, match.entry.id
        self._room -= len(answer)
        if self.sent == self._shaping_at:
            self._start_shaping()

    def _check_schema(self) -> None:
        if self._view.store.schema is not self._schema:
            self._shaped = self._judge = self._shaping_at = None

    def _message(self, entry: bytes) -> bytes:
        return responses.response(self._message_id, responses.SEARCH_ENTRY, entry)

    def _start_shaping(self) -> None:
        view, catalog, filter_ = self._view, self._catalog, self._filter
        is_short = sum(1 for _ in assertions(filter_)) <= _MAX_SHAPED_ASSERTIONS
        judges = is_short and is_lasting(filter_, catalog)
        layouts = view.store.derived(PreparedSearches).layouts()
        terms = list(conjuncts(filter_)) if judges else []
        self._shaped = ShapedSearch(view, catalog, layouts, self._selection, terms)
        self._judge = self._shaped if judges else None
