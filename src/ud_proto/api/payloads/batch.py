"""Several writes that succeed or fail together.

An object is named by GUID, by path, or as ``$N``: that of ``operations[N]``, which must be earlier.
``$N`` also serves as a value of a reference. ``if_match`` is an ETag from before the batch.
"""

from typing import Literal

from attrs import define, field

from ud_proto.api.payloads.writes import ValueInput

MAX_BATCH_OPERATIONS = 1000


@define
class CreateOperation:
    """``id`` chooses the new object's GUID. ``texts`` is a shorter and faster way to give those
    attributes that have one value and no metadata."""

    parent: str
    name: str
    class_: str
    attributes: dict[str, list[ValueInput]] = field(factory=dict)
    id: str | None = None
    op: Literal["create"] = "create"
    texts: dict[str, str] | None = None


@define
class EnsureOperation:
    """Creates the object, or writes those of the given attributes that differ."""

    parent: str
    name: str
    class_: str
    attributes: dict[str, list[ValueInput]] = field(factory=dict)
    op: Literal["ensure"] = "ensure"


@define
class PutOperation:
    id: str
    attribute: str
    values: list[ValueInput]
    op: Literal["put"] = "put"
    if_match: str | None = None


@define
class EditOperation:
    id: str
    attribute: str
    add: list[ValueInput] = field(factory=list)
    remove: list[str] = field(factory=list)
    op: Literal["edit"] = "edit"
    if_match: str | None = None


@define
class MoveOperation:
    id: str
    name: str | None = None
    parent: str | None = None
    op: Literal["move"] = "move"
    if_match: str | None = None


@define
class DeleteOperation:
    id: str
    op: Literal["delete"] = "delete"
    if_match: str | None = None


BatchOperation = (
    CreateOperation
    | PutOperation
    | EditOperation
    | MoveOperation
    | DeleteOperation
    | EnsureOperation
)


@define
class BatchRequest:
    """With ``share_posix_ids``, a POSIX id that is taken becomes a conflict, and no refusal."""

    operations: list[BatchOperation]
    share_posix_ids: bool | None = None


@define
class BatchResult:
    id: str
    outcome: Literal["created", "updated", "unchanged"] | None = None  # of an ensure


@define
class BatchReply:
    results: list[BatchResult]
