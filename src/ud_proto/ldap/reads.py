"""Search and compare."""

from typing import Final

from attrs import define

from ud_proto.clock import US_PER_SECOND
from ud_proto.ldap import ber, responses, server_entries
from ud_proto.ldap.oids import PAGED_RESULTS
from ud_proto.ldap.requests import Compare, Message, Search
from ud_proto.ldap.selection import is_large, selection_of
from ud_proto.ldap.session import LdapSession
from ud_proto.mapping.catalog import catalog_of
from ud_proto.mapping.lookup import entry_at
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.naming import parse_guid
from ud_proto.search.filters import Equal, Filter, Not, Present
from ud_proto.search.query import Query, Scope, matches
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry

# A search waits for the client to take this much before it makes more.
_OUTPUT_SLICE_BYTES: Final = 256 << 10
_LAST_PAGE: Final = responses.control(PAGED_RESULTS, ber.sequence(ber.count(0), ber.text("")))


@define
class _Page:
    """The cookie holds all of it, so any number of paged searches can be open, at no cost."""

    size: int
    after: str = ""
    sent_before: int = 0


def search(session: LdapSession, message: Message, request: Search) -> Steps[tuple[bytes, bytes]]:
    """Entries go to the session's output. Returns the final result's fields and controls."""
    page = _page(message) if message.controls else None
    done = responses.SUCCESS, _LAST_PAGE if page else b""
    if request.scope > Scope.CHILDREN:
        raise LdapError(Result.PROTOCOL_ERROR, f"there is no scope {request.scope}")
    if server_entries.is_server_dn(request.base):
        yield from server_entries.search(session, message.id, request)
        return done
    view = session.view(session.rights(Result.NO_SUCH_OBJECT))
    base = entry_at(view, request.base)
    # As in Active Directory, the schema's objects are not among the domain's own.
    query = Query(request.filter, base, request.scope, without=view.ids["/Configuration"])
    sent, page_end, last = 0, None, ""
    if page is not None:
        if not page.size:
            return done
        query.page_size, query.after = page.size, page.after
        sent, page_end = page.sent_before, page.sent_before + page.size
    catalog = catalog_of(view.store.schema)
    selection = selection_of(catalog, request.attributes, request.types_only)
    started_us, unsent = session.now.monotonic_us, 0
    for found in matches(view, catalog, query):
        if isinstance(found, Subject):
            if 0 < request.size_limit <= sent:
                return responses.outcome(Result.SIZE_LIMIT_EXCEEDED), done[1]
            if sent == page_end:
                cookie = ber.sequence(ber.count(0), ber.text(f"{last} {sent}"))
                return responses.SUCCESS, responses.control(PAGED_RESULTS, cookie)
            if is_large(found.entry):
                entry = yield from selection.encode_in_slices(view, found)
            else:
                entry = selection.encode(view, found)
            session.output.append(responses.response(message.id, responses.SEARCH_ENTRY, entry))
            sent, last, unsent = sent + 1, found.entry.id, unsent + len(entry)
            if unsent < _OUTPUT_SLICE_BYTES:
                continue
            del entry  # It may be megabytes, and the client may keep us waiting here.
        yield PAUSE
        unsent = 0
        _look_again(session, view, base)
        if 0 < request.time_limit_s * US_PER_SECOND < session.now.monotonic_us - started_us:
            return responses.outcome(Result.TIME_LIMIT_EXCEEDED), done[1]
    return done


def _look_again(session: LdapSession, view: ReadView, base: Entry) -> None:
    """A slow reader can keep a search open, but not past the end of its rights."""
    current = session.view(session.rights())
    if current.store is not view.store:
        raise LdapError(Result.UNAVAILABLE, "the directory was reloaded during the search")
    if not current.shows(base):
        # A short answer that claims success would pass for the whole of it.
        raise LdapError(Result.NO_SUCH_OBJECT, "the base went out of sight during the search")
    view.viewer, view.now_us = current.viewer, current.now_us


def _page(message: Message) -> _Page | None:
    value = next((c.value for c in message.controls if c.oid == PAGED_RESULTS), None)
    if value is None:
        return None
    match [ber.split(content) for _, content in ber.split(value)]:
        case [[(0x02, size), (0x04, b"")]]:
            return _Page(ber.read_count(size))
        case [[(0x02, size), (0x04, cookie)]]:
            after, _, sent = cookie.partition(b" ")
            if (guid := parse_guid(read_text(after))) and sent.isdigit() and len(sent) < 11:
                return _Page(ber.read_count(size), guid, int(sent))
    raise LdapError(Result.PROTOCOL_ERROR, "the paged results control or its cookie is not valid")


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
    for filter_, result in outcomes:
        for found in matches(view, catalog, Query(filter_, entry, Scope.BASE)):
            if isinstance(found, Subject):
                return responses.outcome(result)
            yield found
    raise LdapError(Result.INVALID_ATTRIBUTE_SYNTAX, f"the value does not fit the syntax of {name}")
