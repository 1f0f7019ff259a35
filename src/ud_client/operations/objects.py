"""Reading, creating and moving objects."""

from collections.abc import Mapping

from ud_client.calls import fetch, json_call
from ud_client.client_base import ClientBase, iteration, operation
from ud_client.references import PathResolver
from ud_client.results import DirectoryObject, read_object
from ud_client.steps import Call, Emit, Items, Steps
from ud_client.targets import Target, object_target, read_target, resolve
from ud_client.values import Values, to_attributes
from ud_proto.api.payloads import (
    ChildSummary,
    CreateRequest,
    MoveRequest,
)


def precondition(etag: str | None) -> dict[str, str]:
    """The header that refuses a write unless the object is as it was when ``etag`` was read."""
    return {} if etag is None else {"if-match": etag}


def whole_object(client: ClientBase, call: Call) -> Steps[DirectoryObject]:
    return (yield from read_object(client, call, DirectoryObject))[0]


class ObjectOperations(ClientBase):
    @operation
    def get(self, target: Target) -> Steps[DirectoryObject]:
        """The object. A tombstone is found by its GUID only. Raises ``NoSuchObject``."""
        return whole_object(self, Call("GET", read_target(target)))

    @operation
    def get_with_etag(self, target: Target) -> Steps[tuple[DirectoryObject, str]]:
        """The object, and the tag to give as ``if_match`` when writing it back."""
        found, reply = yield from read_object(
            self, Call("GET", read_target(target)), DirectoryObject
        )
        return found, reply.headers["etag"]

    @operation
    def resolve(self, target: Target) -> Steps[str]:
        """The object's GUID, without reading its values."""
        return resolve(target)

    @operation
    def children(self, target: Target = "/") -> Steps[list[ChildSummary]]:
        """The live children, in caseless name order."""
        url = yield from object_target(target, "children")
        return (yield from fetch(list[ChildSummary], "GET", url))

    @iteration
    def walk(
        self, target: Target = "/", *, depth: int | None = None
    ) -> Items[tuple[int, ChildSummary]]:
        """Each descendant with its depth, 1 for a child, parents first."""
        levels = [(yield from ObjectOperations.children.steps(self, target))[::-1]]
        while levels:
            if not levels[-1]:
                levels.pop()
                continue
            child = levels[-1].pop()
            yield Emit((len(levels), child))
            if child.has_children and (depth is None or len(levels) < depth):
                levels.append((yield from ObjectOperations.children.steps(self, child))[::-1])

    @operation
    def create(
        self,
        parent: Target,
        name: str,
        class_: str,
        attributes: Mapping[str, Values] | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Steps[DirectoryObject]:
        """Create an object whole. Each attribute takes one value or several.

        Repeated with the same ``new_idempotency_key()``, on any node, it makes only one object.
        """
        values = yield from PathResolver(self).attributes(to_attributes(attributes))
        url = yield from object_target(parent, "children")
        call = json_call("POST", url, CreateRequest(name, class_, values))
        return (
            yield from whole_object(self, self._with_key(call, idempotency_key, repeatable=True))
        )

    @operation
    def move(
        self,
        target: Target,
        *,
        parent: Target | None = None,
        name: str | None = None,
        if_match: str | None = None,
    ) -> Steps[DirectoryObject]:
        """Give the object another parent, another name or both."""
        request = MoveRequest(name, None if parent is None else (yield from resolve(parent)))
        url = yield from object_target(target)
        headers = precondition(if_match)
        return (yield from whole_object(self, json_call("PATCH", url, request, headers)))
