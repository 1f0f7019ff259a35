"""Prints the API's payloads as TypeScript, so that the console is checked against the real ones."""

import json
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from ud_proto.api import payloads

_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


def _type(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " | ".join(map(_type, arguments))
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin is list:
        return f"Array<{_type(arguments[0])}>"
    if origin is dict:
        return f"Record<string, {_type(arguments[1])}>"
    return hint.__name__ if attrs.has(hint) else _PLAIN.get(hint, "unknown")


def _interface(payload: type) -> Iterator[str]:
    yield f"  interface {payload.__name__} {{"
    for field in attrs.fields(attrs.resolve_types(payload)):
        first, *rest = field.name.split("_")
        optional = "" if field.default is attrs.NOTHING else "?"
        yield f"    {first}{''.join(map(str.title, rest))}{optional}: {_type(field.type)};"
    yield "  }"


def main() -> None:
    print("declare namespace Api {")
    for found in pkgutil.iter_modules(payloads.__path__):
        module = import_module(f"{payloads.__name__}.{found.name}")
        for member in vars(module).values():
            if isinstance(member, type) and member.__module__ == module.__name__:
                print(*_interface(member), sep="\n")
    print("}")


if __name__ == "__main__":
    main()
