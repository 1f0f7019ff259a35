"""Several writes that succeed or fail together. Objects are named by GUID or by path."""

from typing import Literal

from attrs import define, field

from ud_proto.api.payloads.writes import ValueInput

MAX_BATCH_OPERATIONS = 1000


@define
class CreateOperation:
    """``id`` chooses the new object's GUID."""

    parent: str
    name: str
    class_: str
    attributes: dict[str, list[ValueInput]] = field(factory=dict)
    id: str | None = None
    op: Literal["create"] = "create"


@define
class PutOperation:
    id: str
    attribute: str
    values: list[ValueInput]
    op: Literal["put"] = "put"


@define
class EditOperation:
    id: str
    attribute: str
    add: list[ValueInput] = field(factory=list)
    remove: list[str] = field(factory=list)
    op: Literal["edit"] = "edit"


@define
class MoveOperation:
    id: str
    name: str | None = None
    parent: str | None = None
    op: Literal["move"] = "move"


@define
class DeleteOperation:
    id: str
    op: Literal["delete"] = "delete"


BatchOperation = CreateOperation | PutOperation | EditOperation | MoveOperation | DeleteOperation


@define
class BatchRequest:
    operations: list[BatchOperation]


@define
class BatchResult:
    id: str


@define
class BatchReply:
    results: list[BatchResult]
