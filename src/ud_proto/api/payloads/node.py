"""What a node says about itself."""

from typing import Any

from attrs import define

from ud_proto.api.payloads.history import LostWritePayload, Named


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
    """``node`` is the one that reported it. ``lost`` is there for a write that another beat."""

    at: str
    kind: str
    detail: str
    objects: list[str]
    id: str | None = None
    node: Named | None = None
    lost: LostWritePayload | None = None


@define
class GcReply:
    purge_horizon: int
