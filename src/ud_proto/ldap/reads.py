"""Search and compare."""

from functools import partial

from ud_proto.clock import US_PER_SECOND
from ud_proto.ldap import ber, responses, server_entries, sorting
from ud_proto.ldap.oids import SORT_REQUEST
from ud_proto.ldap.paging import LAST_PAGE, more_pages, page_of
from ud_proto.ldap.requests import Compare, Message, Search
from ud_proto.ldap.search_output import SearchOutput
from ud_proto.ldap.selection import selection_of
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.catalog import Catalog, catalog_of
from ud_proto.mapping.dynamic_members import Searches
from ud_proto.mapping.lookup import entry_at
from ud_proto.mapping.own_lookups import asks_for_own_groups, base_above_caller, lookup_terms
from ud_proto.mapping.results import LdapError, Result
from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.filters import Equal, Filter, Not, Present
from ud_proto.search.query import Query, Scope, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry


def search(session: LdapSession, message: Message, request: Search) -> Steps[tuple[bytes, bytes]]:
    """Entries go to the session's output. Returns the final result's fields and controls."""
    page = page_of(message) if message.controls else None
    done = responses.SUCCESS, LAST_PAGE if page else b""
    if request.scope > Scope.CHILDREN:
        raise LdapError(Result.PROTOCOL_ERROR, f"there is no scope {request.scope}")
    if server_entries.is_server_dn(request.base):
        yield from server_entries.search(session, message.id, request)
        return done
    view = session.view(session.rights(Result.NO_SUCH_OBJECT))
    unseen = None
    try:
        base = entry_at(view, request.base)
        needed: Entry | None = base
    except LdapError as refusal:
        terms, caller = lookup_terms(request.filter), session.own_entry()
        if not terms or (above := base_above_caller(view, request.base, caller)) is None:
            raise
        base, needed, unseen = (
            above,
            None,
            None if asks_for_own_groups(view, terms, caller) else refusal,
        )
    # As in Active Directory, the schema's objects are not among the domain's own.
    query = Query(request.filter, base, request.scope, without=view.ids["/Configuration"])
    sent, page_end = 0, None
    if page is not None:
        if not page.size:
            session.sorted_search = None
            return done
        query.page_size, query.after = page.size, page.after
        sent, page_end = page.sent_before, page.sent_before + page.size
    catalog = catalog_of(view.store.schema)
    selection = selection_of(catalog, request.attributes, request.types_only)
    query.link_reader = selection.link_reader
    if expanded_groups(view):
        query.plan_groups = partial(Searches(catalog).plan_all, view)
        query.shows_groups = selection.shows_groups
    sorted_ = b""
    if message.controls:
        sorted_ = yield from _sort(session, message, view, catalog, query, needed)
        done = done[0], _joined(done[1], sorted_)
    # Past this many, the next match ends the search or the page.
    most = min(filter(None, (request.size_limit, page_end)), default=None)
    output = SearchOutput(session, view, catalog, message.id, request, sent, most)
    started_us = session.now.monotonic_us
    for found in matches(view, catalog, query, output.handle):
        if isinstance(found, Subject):
            if 0 < request.size_limit <= output.sent:
                return responses.outcome(Result.SIZE_LIMIT_EXCEEDED), done[1]
            if output.sent == page_end:
                return responses.SUCCESS, _joined(more_pages(output.last_id, output.sent), sorted_)
            yield from output.send(found)
            if not output.is_full:
                continue
        yield PAUSE
        output.resume()
        _look_again(session, view, needed)
        if 0 < request.time_limit_s * US_PER_SECOND < session.now.monotonic_us - started_us:
            return responses.outcome(Result.TIME_LIMIT_EXCEEDED), done[1]
    if unseen and not output.sent:
        raise unseen
    if sorted_ and page:
        session.sorted_search = None
    return done


def _sort(
    session: LdapSession,
    message: Message,
    view: ReadView,
    catalog: Catalog,
    query: Query,
    base: Entry | None,
) -> Steps[bytes]:
    """Puts the query in the order that a control asks for, and returns the response control."""
    control = next((one for one in message.controls if one.oid == SORT_REQUEST), None)
    if control is None:
        return b""
    try:
        keys = sorting.sort_keys(catalog, control.value or b"")
    except LdapError as refusal:
        if control.critical:
            raise
        return sorting.sort_response(refusal.result)
    for field in (field for key in keys for field in key.fields):
        query.shows_groups |= field.reads_groups
        if field.reads_all_links:
            query.link_reader = field
    asked = (query.base.id, query.scope, query.filter, control.value)
    after, is_paged, query.page_size, query.after = query.after, query.page_size, None, ""
    if after:
        held, order = session.sorted_search or (None, [])
        if held != asked or after not in order:
            raise LdapError(
                Result.UNWILLING_TO_PERFORM,
                "a connection pages through one sorted search at a time",
            )
        query.among = order[order.index(after) + 1 :]
        return sorting.sort_response(Result.SUCCESS)
    rows = []
    for found in matches(view, catalog, query):
        if isinstance(found, Subject):
            rows.append(sorting.row_of(keys, found, view))
        else:
            yield PAUSE
            _look_again(session, view, base)
    query.among = order = yield from sorting.in_order(keys, rows)
    _look_again(session, view, base)
    if is_paged:
        session.sorted_search = asked, order
    return sorting.sort_response(Result.SUCCESS)


def _joined(*controls: bytes) -> bytes:
    """Each is the ``controls`` of a response, or empty."""
    listed = b"".join(content for one in controls for _, content in ber.split(one))
    return ber.element(0xA0, listed) if listed else b""


def _look_again(session: LdapSession, view: ReadView, base: Entry | None) -> None:
    """A slow reader can keep a search open, but not past the end of its rights."""
    current = session.view(session.rights())
    if current.store is not view.store:
        raise LdapError(Result.UNAVAILABLE, "the directory was reloaded during the search")
    if base is not None and not current.shows(base):
        # A short answer that claims success would pass for the whole of it.
        raise LdapError(Result.NO_SUCH_OBJECT, "the base went out of sight during the search")
    view.viewer, view.now_us = current.viewer, current.now_us


def compare(session: LdapSession, request: Compare) -> Steps[bytes]:
    view = session.view(session.rights(Result.NO_SUCH_OBJECT))
    entry, name = entry_at(view, request.dn), request.attribute
    catalog = catalog_of(view.store.schema)
    if name.lower() in catalog.secrets:
        raise LdapError(
            Result.INSUFFICIENT_ACCESS_RIGHTS, f"{name} is write-only: bind to check a password"
        )
    if not catalog.family(name):
        raise LdapError(Result.UNDEFINED_ATTRIBUTE_TYPE, f"no attribute is named {name[:100]!r}")
    equal = Equal(name, request.value)
    outcomes: tuple[tuple[Filter, Result], ...] = (
        (equal, Result.COMPARE_TRUE),
        (Not(Present(name)), Result.NO_SUCH_ATTRIBUTE),
        (Not(equal), Result.COMPARE_FALSE),
    )
    plan_groups = partial(Searches(catalog).plan_all, view)
    for filter_, result in outcomes:
        query = Query(filter_, entry, Scope.BASE, plan_groups=plan_groups)
        for found in matches(view, catalog, query):
            if isinstance(found, Subject):
                return responses.outcome(result)
            yield found
    raise LdapError(Result.INVALID_ATTRIBUTE_SYNTAX, f"the value does not fit the syntax of {name}")
