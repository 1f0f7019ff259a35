"""What a node says about itself."""

from typing import Any

from attrs import define


@define
class MachineIdentity:
    object: str
    machine_key: str


@define
class CutOffStatus:
    """Unless it is ``released``, the node refuses writes and sign-ins."""

    cause: str
    detail: str
    released: bool


@define
class NodeStatus:
    """``utd`` and ``watermarks`` map a GUID to a USN."""

    node_id: str
    invocation_id: str
    usn: int
    has_root: bool
    purge_horizon: int
    morgue_size: int
    rollback_latched: bool
    erasure_debt: bool
    storage: dict[str, Any]
    boot: dict[str, Any]
    machine: MachineIdentity | None
    utd: dict[str, int]
    watermarks: dict[str, int]
    cut_off: CutOffStatus | None = None


@define
class JournalEntry:
    at: str
    kind: str
    detail: str
    objects: list[str]


@define
class GcReply:
    purge_horizon: int


@define
class ErrorPayload:
    error: str
    message: str
