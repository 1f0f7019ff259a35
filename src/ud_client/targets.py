"""The ways to name an object: a GUID, a path, or anything that has the GUID as its ``id``."""

from uuid import UUID

from ud_client.calls import MINIMAL, api_target, fetch
from ud_client.steps import Steps
from ud_proto.api.payloads import MinimalReply
from ud_proto.errors import BadObjectId
from ud_proto.naming import parse_guid
from ud_proto.plain_values import Identified


class Handle(str):
    """The object that an operation of a batch makes, for later operations of that batch.

    ``place`` is the operation's index, and so that of its GUID in the batch's result.
    """

    batch: object
    place: int

    @classmethod
    def of(cls, batch: object, place: int) -> "Handle":
        handle = cls(f"${place}")
        handle.batch, handle.place = batch, place
        return handle

    def text_in(self, batch: object) -> str:
        if batch is not self.batch:
            raise ValueError("a handle names an object only within the batch that gave it")
        return str.__str__(self)


Target = str | UUID | Identified


def address(target: Target) -> str:
    """The GUID or the path. Raises ``BadObjectId`` for text that is neither."""
    if isinstance(target, UUID):
        return str(target)
    if not isinstance(target, str):
        if not isinstance(guid := getattr(target, "id", None), str):
            raise TypeError(f"an object is a path, a GUID or a result, not {type(target).__name__}")
        return guid
    if isinstance(target, Handle):
        return target.text_in(None)
    if target.startswith("/"):
        return target.rstrip("/") or "/"
    if guid := parse_guid(target):
        return guid
    raise BadObjectId(f"{target!r} is neither a GUID nor a path, which starts with /")


def read_target(target: Target) -> str:
    """Where to GET the object."""
    found = address(target)
    if found == "/":
        return "/api/root"
    if found.startswith("/"):
        return api_target("path", *found[1:].split("/"))
    return f"/api/objects/{found}"


def glance(target: Target) -> Steps[MinimalReply]:
    """The object's GUID and the number of its last change, without its values."""
    return fetch(MinimalReply, "GET", read_target(target), headers=MINIMAL)


def resolve(target: Target) -> Steps[str]:
    """The object's GUID. Only a path costs a request."""
    found = address(target)
    if not found.startswith("/"):
        return found
    return (yield from glance(found)).id


def object_target(target: Target, *segments: str, **query: str | int | None) -> Steps[str]:
    """``/api/objects/{id}`` and the segments under it."""
    return api_target("objects", (yield from resolve(target)), *segments, **query)
