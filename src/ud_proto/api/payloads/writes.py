"""The bodies of single writes, and their short reply."""

from attrs import define, field


@define
class ValueInput:
    value: str
    meta: dict[str, list[str]] | None = None


@define
class CreateRequest:
    name: str
    class_: str
    attributes: dict[str, list[ValueInput]] = field(factory=dict)


@define
class MoveRequest:
    """Rename, move or both. ``parent`` is a GUID."""

    name: str | None = None
    parent: str | None = None


@define
class PutRequest:
    values: list[ValueInput]


@define
class EditRequest:
    add: list[ValueInput] = field(factory=list)
    remove: list[str] = field(factory=list)


@define
class MinimalReply:
    id: str
    usn_changed: int
