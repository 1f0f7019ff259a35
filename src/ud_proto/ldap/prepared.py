"""Prepared searches: look-ups that are answered with the plan of an earlier one like them.

The general parser, planner and encoder make each plan, and all connections share it. It holds
nothing of any caller or any entry, so only a change of the schema outdates it. Whatever is
unusual, long or refused gives None here, and takes the general path.
"""

from typing import Final

from ud_proto.errors import DirectoryError
from ud_proto.ldap.framing import decode_frame
from ud_proto.ldap.layouts import Layouts
from ud_proto.ldap.look_ups import LookUp, TakeGeneralPath
from ud_proto.ldap.oids import PAGED_RESULTS, SORT_REQUEST
from ud_proto.ldap.paging import page_of
from ud_proto.ldap.requests import Message, Search
from ud_proto.ldap.server_entries import is_server_dn
from ud_proto.ldap.session import LdapReadView, LdapSession
from ud_proto.ldap.templates import MAX_REQUEST_BYTES, Templates, holes_of, text_name_of
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.results import LdapError
from ud_proto.search.query import Scope
from ud_proto.store.lazy_index import NotBuilt
from ud_proto.store.store import Store

_MAX_PLANS: Final = 256


class PreparedSearches:
    """Derived from a store."""

    _plans: dict[str, LookUp]
    _templates: Templates[LookUp]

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
        except (TakeGeneralPath, NotBuilt, DirectoryError, LdapError, UnicodeError):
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
            setattr(hole, text_name_of(hole), "")
        page = page_of(message)
        if (plan := self._plans.get(key := repr((search, page)))) is None:
            catalog, page_size = catalog_of(self._schema), page.size if page else None
            plan = self._plans[key] = LookUp(self._view, catalog, layouts, search, page_size)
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
    return not is_server_dn(search.base) and (
        search.scope == Scope.BASE or any(holes_of(search.filter))
    )
