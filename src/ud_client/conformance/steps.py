"""Writes as plain data, so that a failing sequence can be cut down and run again.

Until a step is bound, ``@label`` stands for an object's GUID and ``NS-`` for the prefix of the
scratch namespace. ``@ou`` and ``@ns`` are the scratch OU and namespace, ``@schema`` holds the
namespaces, ``@base:user`` is a base definition and ``@nothing`` is the GUID of no object.
``@delegate`` is a user with the writer right on the scratch OU. In a batch, ``$0`` is the object
of its first write.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs
from attrs import Factory, frozen

T = TypeVar("T")


@frozen
class Value:
    text: str
    meta: dict[str, list[str]] = Factory(dict)


@frozen
class Create:
    label: str  # without its @
    target: str  # the parent
    name: str
    class_: str = "user"
    attributes: dict[str, list[Value]] = Factory(dict)


@frozen
class Ensure(Create):
    """Only a batch can hold one."""


@frozen
class Move:
    target: str
    name: str | None = None
    parent: str | None = None


@frozen
class Put:
    target: str
    attribute: str
    values: list[Value]


@frozen
class Edit:
    target: str
    attribute: str
    add: list[Value]
    remove: list[str]


@frozen
class Delete:
    target: str


@frozen
class Restore:
    target: str
    subtree: bool = False


@frozen
class Shred:
    target: str


@frozen
class Restrict:
    """A change to who sees an attribute. ``target`` is its definition."""

    target: str
    attribute: str
    hidden: bool | None = None
    open_to: list[str] = Factory(list)
    close_to: list[str] = Factory(list)


Batchable = Create | Move | Put | Edit | Delete
Write = Batchable | Restore | Shred | Restrict


@frozen
class Batch:
    writes: list[Batchable]


@frozen
class ReadMorgue:
    """Kept out of the ordinary checks, since a morgue can be long."""


@frozen
class ReadHistory:
    """The audit log and the past of every object so far."""


@frozen
class ReadAsDelegate:
    """All of the scratch OU, as ``@delegate`` sees it."""


Step = Write | Batch | ReadMorgue | ReadHistory | ReadAsDelegate


def values(*given: str | Value) -> list[Value]:
    return [Value(item) if isinstance(item, str) else item for item in given]


def bind(item: T, resolve: Callable[[str], str]) -> T:
    """A copy of ``item`` with every string in it passed through ``resolve``."""
    bound: Any = item
    if isinstance(item, str):
        bound = resolve(item)
    elif isinstance(item, list):
        bound = [bind(each, resolve) for each in item]
    elif isinstance(item, dict):
        bound = {resolve(key): bind(each, resolve) for key, each in item.items()}
    elif attrs.has(type(item)):
        bound = type(item)(*bind(list(attrs.astuple(bound, recurse=False)), resolve))
    result: T = bound
    return result
