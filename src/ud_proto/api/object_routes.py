"""Reading and writing one object."""

from typing import Final

from ud_proto.api.call import JSON_TYPE, Call, json_reply
from ud_proto.api.converters import encode
from ud_proto.api.http import Response
from ud_proto.api.long_lists import render_list
from ud_proto.api.object_view import child_summary, object_payload
from ud_proto.api.payloads import (
    ChildSummary,
    CreateRequest,
    EditRequest,
    MinimalReply,
    MoveRequest,
    ObjectPayload,
    PutRequest,
    SubtreeCount,
)
from ud_proto.api.routing import Route
from ud_proto.directory import deletion, lookup
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.creation import create
from ud_proto.directory.entry import Entry, Stage
from ud_proto.directory.placement import move
from ud_proto.errors import PreconditionFailed
from ud_proto.steps import Steps

_OBJECT: Final = "/api/objects/{id}"


def _etag(call: Call, entry: Entry) -> str:
    # A USN means something on one node only, and a proxy may stand in front of several.
    return f'"{call.store.state.node_id[:8]}-{entry.usn_changed}"'


def write_target(call: Call) -> Entry:
    """The route's object, once it has passed any ``If-Match``."""
    entry = call.target()
    condition = call.request.headers.get("if-match", "*")
    if condition != "*" and _etag(call, entry) not in map(str.strip, condition.split(",")):
        raise PreconditionFailed(f"{entry.id} has changed since it was read")
    return entry


def _whole(call: Call, entry: Entry, status: int = 200) -> Steps[Response]:
    headers = (JSON_TYPE, ("etag", _etag(call, entry)))
    return Response(status, headers, encode((yield from object_payload(call, entry))))


def _minimal(call: Call, entry: Entry, status: int = 200) -> Response:
    headers = (JSON_TYPE, ("etag", _etag(call, entry)))
    return Response(status, headers, encode(MinimalReply(entry.id, entry.usn_changed)))


def _preferred(call: Call, entry: Entry, status: int = 200) -> Response | Steps[Response]:
    minimal = "return=minimal" in call.request.headers.get("prefer", "").lower()
    return _minimal(call, entry, status) if minimal else _whole(call, entry, status)


def get_root(call: Call) -> Response | Steps[Response]:
    """The root object."""
    return _preferred(call, lookup.root(call.store))


def get_by_path(call: Call) -> Response | Steps[Response]:
    """The live object at a path, compared caselessly."""
    return _preferred(call, lookup.by_path(call.store, "/" + call.arguments[0]))


def get_object(call: Call) -> Response | Steps[Response]:
    """An object or a tombstone."""
    return _preferred(call, call.target())


def get_children(call: Call) -> Steps[Response]:
    """Live children, in caseless name order."""
    store = call.store
    named = store.tree.children_by_name(call.target().id)
    children = [named[name] for name in sorted(named)]
    return json_reply((yield from render_list(children, lambda e: child_summary(store, e))))


def count_subtree(call: Call) -> Response:
    """How many objects a delete or a shred would take."""
    stages = [entry.stage for entry in deletion.shred_scope(call.store, call.target())]
    return json_reply(SubtreeCount(stages.count(Stage.ALIVE), stages.count(Stage.DELETED)))


def create_child(call: Call) -> Response | Steps[Response]:
    """Create an object with its attributes."""
    body: CreateRequest = call.body
    with call.transaction("create") as tx:
        entry = create(tx, write_target(call), body.name, body.class_, body.attributes)
    return _preferred(call, entry, 201)


def move_object(call: Call) -> Response | Steps[Response]:
    """Rename an object, move it, or both."""
    body: MoveRequest = call.body
    with call.transaction("move") as tx:
        entry = write_target(call)
        parent = None if body.parent is None else lookup.by_id(call.store, body.parent)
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


def delete_object(call: Call) -> Response:
    """Delete an object and its subtree, restorably."""
    with call.transaction("delete") as tx:
        deletion.delete(tx, write_target(call))
    return Response(204)


def restore_object(call: Call) -> Response | Steps[Response]:
    """Restore a tombstone, or with subtree=true all that its delete took."""
    with call.transaction("restore") as tx:
        entry = write_target(call)
        deletion.restore(tx, entry, call.flag("subtree"))
    return _preferred(call, entry)


def shred_object(call: Call) -> Response | Steps[Response]:
    """Erase an object and its subtree for good."""
    with call.transaction("shred") as tx:
        entry = write_target(call)
        deletion.shred(tx, entry)
    return _preferred(call, entry)


ROUTES: Final = (
    Route("GET", "/api/root", get_root, response=ObjectPayload),
    Route("GET", "/api/path", get_root, response=ObjectPayload),
    Route("GET", "/api/path/{path*}", get_by_path, response=ObjectPayload),
    Route("GET", _OBJECT, get_object, response=ObjectPayload),
    Route("PATCH", _OBJECT, move_object, MoveRequest, ObjectPayload),
    Route("DELETE", _OBJECT, delete_object),
    Route("GET", _OBJECT + "/children", get_children, response=list[ChildSummary]),
    Route("POST", _OBJECT + "/children", create_child, CreateRequest, ObjectPayload),
    Route("GET", _OBJECT + "/subtree", count_subtree, response=SubtreeCount),
    Route("PUT", _OBJECT + "/attributes/{name}", put_attribute, PutRequest, ObjectPayload),
    Route("PATCH", _OBJECT + "/attributes/{name}", edit_attribute, EditRequest, MinimalReply),
    Route("POST", _OBJECT + "/restore", restore_object, response=ObjectPayload),
    Route("POST", _OBJECT + "/shred", shred_object, response=ObjectPayload),
)
