"""The OpenAPI 3.1 document, derived from the routes and their payload classes."""

import re
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Final, Literal, Union, get_args, get_origin

import attrs
import msgspec

from ud_proto.api.converters import camel_case
from ud_proto.api.payloads import ErrorPayload
from ud_proto.api.routing import Access, Route, path_variables

Json = dict[str, Any]

_SCALARS: Final = {str: "string", int: "integer", float: "number", bool: "boolean"}
_MEDIA_TYPES: Final = {str: "text/plain", bytes: "*/*"}
_CALLERS: Final = {
    Access.PUBLIC: "Anyone may call this.",
    Access.ANY_TOKEN: "This needs a token or a key of any kind.",
    Access.RIGHTS: "The caller's rights decide what this shows and allows.",
    Access.CREDENTIALS: "Any caller with the right, even one that must first change credentials.",
    Access.MONITOR: "This needs the reader right on the root, by a key of any scope.",
    Access.ROOT_ADMIN: "This needs an admin of the root.",
    Access.RECORDS: "The caller's organisations decide what this shows and allows.",
}
_COMPONENTS: Final = "#/components/schemas/{name}"


@attrs.frozen
class RecordsErrorPayload:
    """A refusal by the records API. Some have further members, which tell of the cause."""

    error: str
    status_code: int


def openapi_document(routes: Iterable[Route]) -> Json:
    components: Json = {}
    paths: dict[str, Json] = {}
    for route in routes:
        operations = paths.setdefault(route.path.replace("*}", "}"), {})
        operations[route.method.lower()] = _operation(route, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Universal Directory", "version": "1"},
        "paths": dict(sorted(paths.items())),
        "security": [{"bearer": []}],
        "components": {
            "schemas": dict(sorted(components.items())),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, components: Json) -> Json:
    def content(payload: Any, closed: bool = False) -> Json:
        if payload in _MEDIA_TYPES:
            return {_MEDIA_TYPES[payload]: {}}
        return {"application/json": {"schema": _schema(payload, components, closed)}}

    success: Json = {"204": {"description": "Done."}}
    if route.response is not None:
        done = {"description": "Done.", "content": content(route.response)}
        moved = {"description": "It is at the URL in `Location`."}
        statuses = route.status, *route.other_statuses
        success = {str(status): moved if status == 302 else done for status in statuses}
    error = RecordsErrorPayload if route.access is Access.RECORDS else ErrorPayload
    refusal = {"description": "A refusal, with its code.", "content": content(error)}
    operation = {
        "operationId": "_".join(re.findall(r"\w+", route.method.lower() + route.path)),
        "summary": (route.handler.__doc__ or "").partition("\n")[0],
        "description": _CALLERS[route.access or Access.ROOT_ADMIN],
        "parameters": [
            *(
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in path_variables(route.path)
            ),
            *(
                {"name": name, "in": "query", "schema": _schema(kind, components, False)}
                for name, kind in route.query.items()
            ),
        ],
        "responses": {**success, "4XX": refusal, "503": refusal},
    }
    if route.request is not None:
        operation["requestBody"] = {
            "required": route.needs_body,
            "content": content(route.request, True),
        }
    if route.access is Access.PUBLIC:
        operation["security"] = []
    elif route.access is Access.RECORDS:
        operation["security"] = [{}, {"bearer": []}]
    return operation


def _schema(annotation: Any, components: Json, closed: bool) -> Json:
    """A request is ``closed``: a member that its class lacks is refused."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _SCALARS:
        return {"type": _SCALARS[annotation]}
    if annotation is NoneType:
        return {"type": "null"}
    if annotation is Any:
        return {}
    if origin is Literal:
        return {"enum": list(arguments)}
    inner = [_schema(argument, components, closed) for argument in arguments]
    if origin in (Union, UnionType):
        return {"anyOf": inner}
    if origin is list:
        return {"type": "array", "items": inner[0]}
    if origin is dict:
        return {"type": "object", "additionalProperties": inner[1]}
    if issubclass(annotation, msgspec.Struct):
        (reference,), named = msgspec.json.schema_components([annotation], ref_template=_COMPONENTS)
        components.update(named)
        return reference
    name = annotation.__name__
    if name not in components:
        components[name] = {}  # a class may hold itself
        components[name] = _class_schema(annotation, components, closed)
    return {"$ref": _COMPONENTS.format(name=name)}


def _class_schema(cls: type, components: Json, closed: bool) -> Json:
    fields = {camel_case(field.name): field for field in attrs.fields(cls)}
    schema = {
        "type": "object",
        "properties": {name: _schema(f.type, components, closed) for name, f in fields.items()},
        "required": [
            name
            for name, field in fields.items()
            if field.default is attrs.NOTHING or get_origin(field.type) is Literal
        ],
    }
    if cls.__doc__:
        schema["description"] = " ".join(cls.__doc__.split()).replace("``", "`")
    return {**schema, "additionalProperties": False} if closed else schema
