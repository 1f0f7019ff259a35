"""Search and compare."""

from typing import Final

from attrs import define

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.entry import Entry
from ud_proto.ldap import ber, responses, server_entries
from ud_proto.ldap.lookup import entry_at
from ud_proto.ldap.oids import PAGED_RESULTS
from ud_proto.ldap.requests import Compare, Message, Search
from ud_proto.ldap.results import Refusal, Result
from ud_proto.ldap.selection import is_large, selection_of
from ud_proto.ldap.session import Session
from ud_proto.naming import parse_guid
from ud_proto.search.catalog import catalog_of
from ud_proto.search.filters import Equal, Filter, Not, Present
from ud_proto.search.query import Query, Scope, matches
from ud_proto.search.scene import Scene, Subject
from ud_proto.steps import PAUSE, Steps

# A search waits for the client to take this much before it makes more.
_OUTPUT_SLICE_BYTES: Final = 256 << 10
_LAST_PAGE: Final = responses.control(PAGED_RESULTS, ber.sequence(ber.count(0), ber.text("")))


@define
class _Page:
    """The cookie holds all of it, so any number of paged searches can be open, at no cost."""

    size: int
    after: str = ""
    sent_before: int = 0


def search(session: Session, message: Message, request: Search) -> Steps[tuple[bytes, bytes]]:
    """Entries go to the session's output. Returns the final result's fields and controls."""
    page = _page(message) if message.controls else None
    done = responses.SUCCESS, _LAST_PAGE if page else b""
    if request.scope > Scope.CHILDREN:
        raise Refusal(Result.PROTOCOL_ERROR, f"there is no scope {request.scope}")
    if server_entries.is_server_dn(request.base):
        yield from server_entries.search(session, message.id, request)
        return done
    scene = session.scene(session.rights(Result.NO_SUCH_OBJECT))
    base = entry_at(scene, request.base)
    # As in Active Directory, the schema's objects are not among the domain's own.
    query = Query(request.filter, base, request.scope, without=scene.ids["/Configuration"])
    sent, page_end, last = 0, None, ""
    if page is not None:
        if not page.size:
            return done
        query.page_size, query.after = page.size, page.after
        sent, page_end = page.sent_before, page.sent_before + page.size
    selection = selection_of(catalog_of(scene.store.schema), request.attributes, request.types_only)
    started_us, unsent = session.now.monotonic_us, 0
    for found in matches(scene, query):
        if isinstance(found, Subject):
            if 0 < request.size_limit <= sent:
                return responses.outcome(Result.SIZE_LIMIT_EXCEEDED), done[1]
            if sent == page_end:
                cookie = ber.sequence(ber.count(0), ber.text(f"{last} {sent}"))
                return responses.SUCCESS, responses.control(PAGED_RESULTS, cookie)
            if is_large(found.entry):
                entry = yield from selection.encode_in_slices(scene, found)
            else:
                entry = selection.encode(scene, found)
            session.output.append(responses.response(message.id, responses.SEARCH_ENTRY, entry))
            sent, last, unsent = sent + 1, found.entry.id, unsent + len(entry)
            if unsent < _OUTPUT_SLICE_BYTES:
                continue
            del entry  # It may be megabytes, and the client may keep us waiting here.
        yield PAUSE
        unsent = 0
        _look_again(session, scene, base)
        if 0 < request.time_limit_s * US_PER_SECOND < session.now.monotonic_us - started_us:
            return responses.outcome(Result.TIME_LIMIT_EXCEEDED), done[1]
    return done


def _look_again(session: Session, scene: Scene, base: Entry) -> None:
    """A slow reader can keep a search open, but not past the end of its rights."""
    current = session.scene(session.rights())
    if current.store is not scene.store:
        raise Refusal(Result.UNAVAILABLE, "the directory was reloaded during the search")
    if not current.shows(base):
        # A short answer that claims success would pass for the whole of it.
        raise Refusal(Result.NO_SUCH_OBJECT, "the base went out of sight during the search")
    scene.viewer, scene.now_us = current.viewer, current.now_us


def _page(message: Message) -> _Page | None:
    value = next((c.value for c in message.controls if c.oid == PAGED_RESULTS), None)
    if value is None:
        return None
    match [ber.split(content) for _, content in ber.split(value)]:
        case [[(0x02, size), (0x04, b"")]]:
            return _Page(ber.read_count(size))
        case [[(0x02, size), (0x04, cookie)]]:
            after, _, sent = cookie.partition(b" ")
            if (guid := parse_guid(ber.read_text(after))) and sent.isdigit() and len(sent) < 11:
                return _Page(ber.read_count(size), guid, int(sent))
    raise Refusal(Result.PROTOCOL_ERROR, "the paged results control or its cookie is not valid")


def compare(session: Session, request: Compare) -> Steps[bytes]:
    scene = session.scene(session.rights(Result.NO_SUCH_OBJECT))
    entry, name = entry_at(scene, request.dn), request.attribute
    catalog = catalog_of(scene.store.schema)
    if name.lower() in catalog.secrets:
        raise Refusal(
            Result.INSUFFICIENT_ACCESS_RIGHTS, f"{name} is write-only: bind to check a password"
        )
    if not catalog.family(name):
        raise Refusal(Result.UNDEFINED_ATTRIBUTE_TYPE, f"no attribute is named {name[:100]!r}")
    equal = Equal(name, request.value)
    outcomes: tuple[tuple[Filter, Result], ...] = (
        (equal, Result.COMPARE_TRUE),
        (Not(Present(name)), Result.NO_SUCH_ATTRIBUTE),
        (Not(equal), Result.COMPARE_FALSE),
    )
    for filter_, result in outcomes:
        for found in matches(scene, Query(filter_, entry, Scope.BASE)):
            if isinstance(found, Subject):
                return responses.outcome(result)
            yield found
    raise Refusal(Result.INVALID_ATTRIBUTE_SYNTAX, f"the value does not fit the syntax of {name}")
