"""Each step as an HTTP request."""

from typing import Any
from urllib.parse import quote

from ud_client.conformance.steps import (
    Batch,
    Batchable,
    Create,
    Delete,
    Edit,
    Move,
    Put,
    Restore,
    Restrict,
    Shred,
    Value,
    Write,
)


def request_for(step: Write | Batch) -> tuple[str, str, Any]:
    """The method, the target after ``/api/`` and the body."""
    if isinstance(step, Batch):
        return "POST", "batch", {"operations": [_operation(write) for write in step.writes]}
    target = f"objects/{step.target}"
    match step:
        case Create():
            return "POST", f"{target}/children", _body(step)
        case Move():
            return "PATCH", target, _body(step)
        case Put() | Edit():
            method = "PUT" if isinstance(step, Put) else "PATCH"
            return method, f"{target}/attributes/{quote(step.attribute, safe='')}", _body(step)
        case Delete():
            return "DELETE", target, None
        case Restore():
            return "POST", f"{target}/restore" + "?subtree=true" * step.subtree, None
        case Shred():
            return "POST", f"{target}/shred", None
        case Restrict():
            body: dict[str, Any] = {} if step.hidden is None else {"hidden": step.hidden}
            body |= {"openTo": [{"value": guid} for guid in step.open_to], "closeTo": step.close_to}
            return "PATCH", f"schema/attributes/{quote(step.attribute, safe='')}", body


def _operation(write: Batchable) -> dict[str, Any]:
    operation = {"op": type(write).__name__.lower(), **_body(write)}
    operation["parent" if isinstance(write, Create) else "id"] = write.target
    if isinstance(write, Put | Edit):
        operation["attribute"] = write.attribute
    return operation


def _body(write: Batchable) -> dict[str, Any]:
    match write:
        case Create():
            attributes = {name: _values(given) for name, given in write.attributes.items()}
            body = {"name": write.name, "class": write.class_}
            return {**body, "attributes": attributes} if attributes else body
        case Move():
            given = {"name": write.name, "parent": write.parent}
            return {key: value for key, value in given.items() if value is not None}
        case Put():
            return {"values": _values(write.values)}
        case Edit():
            return {"add": _values(write.add), "remove": write.remove}
        case Delete():
            return {}


def _values(given: list[Value]) -> list[dict[str, Any]]:
    return [{"value": v.text, "meta": v.meta} if v.meta else {"value": v.text} for v in given]
