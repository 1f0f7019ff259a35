"""Reading and writing one object."""

from collections import Counter
from functools import partial
from itertools import islice
from typing import Final

from ud_proto.access.effective_grants import lasts_until
from ud_proto.api.call import JSON_TYPE, Call, json_reply
from ud_proto.api.converters import encode
from ud_proto.api.http import Response
from ud_proto.api.payloads import (
    AttributePayload,
    BackReference,
    ChildSummary,
    CreateRequest,
    EditRequest,
    MinimalReply,
    MoveRequest,
    ObjectPayload,
    PutRequest,
    SubtreeCount,
)
from ud_proto.api.payloads.objects import Membership
from ud_proto.api.rendering.attribute_names import result_headers
from ud_proto.api.rendering.expiries import expiry_text
from ud_proto.api.rendering.listings import children_page
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.rendering.objects import (
    attribute_payload,
    back_references,
    child_summary,
    large_set_payload,
    object_payload,
    usn_changed,
    visible_holders,
)
from ud_proto.api.rendering.paging import EVERYTHING, PAGING, Page, asked_page, page_reply
from ud_proto.api.routing import Access, Route
from ud_proto.directory import deletion, lookup
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.idempotency import check_key, create_once
from ud_proto.directory.large_write import Operation, write_subtree
from ud_proto.directory.placement import move
from ud_proto.directory.schema_usage import prepare_to_delete
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import AttributeNotPermitted, BadRequest, PreconditionFailed
from ud_proto.search.by_name import called
from ud_proto.search.read_view import ReadView
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.back_references import Holder
from ud_proto.store.entry import Entry, Stage

_OBJECT: Final = "/api/objects/{id}"
# About 10 ms.
_COUNTED_PER_SLICE: Final = 10_000


def etag_of(call: Call, entry: Entry) -> str:
    return _etag(call, usn_changed(call.rights, entry))


def _etag(call: Call, usn: int) -> str:
    # A USN means something on one node only, and a proxy may stand in front of several.
    return f'"{call.node.store.state.node_id[:8]}-{usn}"'


def write_target(call: Call) -> Entry:
    """The route's object, once it has passed any ``If-Match``."""
    entry = call.target()
    condition = call.request.headers.get("if-match", "*")
    if condition != "*" and etag_of(call, entry) not in map(str.strip, condition.split(",")):
        raise PreconditionFailed(f"{entry.id} has changed since it was read")
    return entry


def idempotency_key(call: Call, tx: Transaction) -> str | None:
    text = call.request.headers.get("idempotency-key")
    return None if text is None else check_key(tx, text)


def _whole(call: Call, entry: Entry, page: Page, status: int) -> Steps[Response]:
    headers = (*result_headers(call), ("etag", etag_of(call, entry)))
    return Response(status, headers, encode((yield from object_payload(call, entry, page))))


def _minimal(call: Call, entry: Entry, status: int = 200) -> Response:
    usn = usn_changed(call.rights, entry)
    headers = JSON_TYPE, ("etag", _etag(call, usn))
    return Response(status, headers, encode(MinimalReply(entry.id, usn)))


def _preferred(
    call: Call, entry: Entry, status: int = 200, page: Page = EVERYTHING
) -> Response | Steps[Response]:
    minimal = "return=minimal" in call.request.headers.get("prefer", "").lower()
    return _minimal(call, entry, status) if minimal else _whole(call, entry, page, status)


def _read(call: Call, entry: Entry) -> Response | Steps[Response]:
    """``limit`` cuts each value set, and ``referencedBy``, to its first page."""
    page = Page(asked_page(call).limit) if call.query_text else EVERYTHING
    return _preferred(call, entry, page=page)


def get_root(call: Call) -> Response | Steps[Response]:
    """The root object."""
    return _read(call, lookup.by_path(call.store, "/", call.rights))


def get_by_path(call: Call) -> Response | Steps[Response]:
    """The live object at a path, compared caselessly."""
    return _read(call, lookup.by_path(call.store, "/" + call.arguments[0], call.rights))


def get_object(call: Call) -> Response | Steps[Response]:
    """An object or a tombstone."""
    return _read(call, call.target())


def get_children(call: Call) -> Steps[Response]:
    """Live children, in caseless name order."""
    rights = call.rights
    parent, page = call.target(), asked_page(call)
    children, cursor = yield from children_page(call.store, page, parent.id, rights.can_read)
    return page_reply((yield from render_list(children, partial(child_summary, rights))), cursor)


def get_attribute(call: Call) -> Steps[Response]:
    """One attribute's values and absences, or its references to objects called 'text'."""
    entry, definition = call.target(), call.store.schema.attribute_named(call.arguments[1])
    if definition.policy.secret:
        raise AttributeNotPermitted(f"{definition.name} is a secret, which nobody can read")
    rights, guid, page = call.rights, definition.id, asked_page(call)
    if (text := call.query().get("text")) and definition.syntax != "reference":
        raise BadRequest("text finds references only")
    if not rights.can_see(guid, entry):
        steps = attribute_payload(rights, guid, {}, page)
    elif text:
        held = {key: atom for key, atom in entry.slots(guid).items() if atom.value}
        view = ReadView(call.store, rights, call.now.wall_us)
        found = yield from called(view, [atom.value or "" for atom in held.values()], text)
        matching = {key: atom for key, atom in held.items() if atom.value in found}
        steps = attribute_payload(call.rights, guid, matching, page)
    elif page.is_small_part_of(len(entry.loose_attributes().get(guid, ()))):
        steps = large_set_payload(rights, entry, guid, page)
    else:
        steps = attribute_payload(rights, guid, entry.slots(guid), page)
    return json_reply((yield from steps))


def get_referenced_by(call: Call) -> Steps[Response]:
    """The live objects that refer to this one."""
    return page_reply(*(yield from back_references(call.rights, call.target(), asked_page(call))))


def get_memberships(call: Call) -> Steps[Response]:
    """The groups that name this object as a member, each with the membership's expiry."""
    store, entry, member = call.store, call.target(), call.store.ids["member"]

    def describe(holder: Holder) -> Membership:
        group = holder[0]
        atom = group.atom(member, entry.id)  # None if it was shredded between two steps
        expiry = expiry_text(lasts_until(store, atom)) if atom else None
        return Membership(group.id, store.tree.path(group), expiry)

    holders, cursor = yield from visible_holders(call.rights, entry, asked_page(call), member)
    return page_reply((yield from render_list(holders, describe)), cursor)


def count_subtree(call: Call) -> Steps[Response]:
    """How many objects a delete or a shred would take."""
    stages: Counter[Stage] = Counter()
    # Moves made between two slices could lead the walk in a circle.
    scope = islice(deletion.shred_scope(call.store, call.target()), len(call.store.entries))
    while some := list(islice(scope, _COUNTED_PER_SLICE)):
        stages.update(entry.stage for entry in some if call.rights.can_read(entry))
        if len(some) == _COUNTED_PER_SLICE:
            yield PAUSE
    return json_reply(SubtreeCount(stages[Stage.ALIVE], stages[Stage.DELETED]))


def create_child(call: Call) -> Response | Steps[Response]:
    """Create an object with its attributes."""
    body: CreateRequest = call.body
    with call.transaction("create") as tx:
        key, parent = idempotency_key(call, tx), write_target(call)
        entry = create_once(tx, key, parent, body.name, body.class_, body.attributes)
    return _preferred(call, entry, 201)


def move_object(call: Call) -> Response | Steps[Response]:
    """Rename an object, move it, or both."""
    body: MoveRequest = call.body
    with call.transaction("move") as tx:
        entry = write_target(call)
        parent = None if body.parent is None else lookup.by_id(call.store, body.parent, call.rights)
        move(tx, entry, body.name, parent)
    return _preferred(call, entry)


def put_attribute(call: Call) -> Response | Steps[Response]:
    """Replace an attribute's values."""
    with call.transaction("put") as tx:
        entry = write_target(call)
        put_values(tx, entry, call.arguments[1], call.body.values)
    return _preferred(call, entry)


def edit_attribute(call: Call) -> Response:
    """Remove and add single values."""
    body: EditRequest = call.body
    with call.transaction("edit") as tx:
        entry = write_target(call)
        edit_values(tx, entry, call.arguments[1], body.add, body.remove)
    return _minimal(call, entry)


def _write_subtree(call: Call, action: str, operation: Operation) -> Steps[Entry]:
    tx, top = call.transaction(action), write_target(call)
    yield from write_subtree(call.node, tx, top, operation)
    return top


def delete_object(call: Call) -> Steps[Response]:
    """Delete an object and its subtree, restorably."""
    yield from prepare_to_delete(call.store, [call.target()])
    yield from _write_subtree(call, "delete", deletion.deleting)
    return Response(204)


def restore_object(call: Call) -> Steps[Response]:
    """Restore a tombstone, or with subtree=true all that its delete took. 'name' renames it."""
    subtree, name = call.flag("subtree"), call.query().get("name")
    restoring = partial(deletion.restoring, subtree=subtree, name=name)
    reply = _preferred(call, (yield from _write_subtree(call, "restore", restoring)))
    return reply if isinstance(reply, Response) else (yield from reply)


def shred_object(call: Call) -> Steps[Response]:
    """Erase an object and its subtree for good."""
    yield from prepare_to_delete(call.store, [call.target()])
    reply = _preferred(call, (yield from _write_subtree(call, "shred", deletion.shredding)))
    return reply if isinstance(reply, Response) else (yield from reply)


_route = partial(Route, access=Access.RIGHTS)
_ATTRIBUTE: Final = _OBJECT + "/attributes/{name}"
_LIMIT: Final = {"limit": int}

ROUTES: Final = (
    _route("GET", "/api/root", get_root, response=ObjectPayload, query=_LIMIT),
    _route("GET", "/api/path", get_root, response=ObjectPayload, query=_LIMIT),
    _route("GET", "/api/path/{path*}", get_by_path, response=ObjectPayload, query=_LIMIT),
    _route("GET", _OBJECT, get_object, response=ObjectPayload, query=_LIMIT),
    _route("PATCH", _OBJECT, move_object, MoveRequest, ObjectPayload),
    _route("DELETE", _OBJECT, delete_object),
    _route("GET", _OBJECT + "/children", get_children, response=list[ChildSummary], query=PAGING),
    _route("POST", _OBJECT + "/children", create_child, CreateRequest, ObjectPayload, status=201),
    _route("GET", _OBJECT + "/subtree", count_subtree, response=SubtreeCount),
    _route(
        "GET",
        _OBJECT + "/referencedBy",
        get_referenced_by,
        response=list[BackReference],
        query=PAGING,
    ),
    _route(
        "GET", _OBJECT + "/memberships", get_memberships, response=list[Membership], query=PAGING
    ),
    _route(
        "GET", _ATTRIBUTE, get_attribute, response=AttributePayload, query={**PAGING, "text": str}
    ),
    _route("PUT", _ATTRIBUTE, put_attribute, PutRequest, ObjectPayload),
    _route("PATCH", _ATTRIBUTE, edit_attribute, EditRequest, MinimalReply),
    _route(
        "POST",
        _OBJECT + "/restore",
        restore_object,
        response=ObjectPayload,
        query={"subtree": bool, "name": str},
    ),
    Route(
        "POST", _OBJECT + "/shred", shred_object, response=ObjectPayload, access=Access.ROOT_ADMIN
    ),
)
