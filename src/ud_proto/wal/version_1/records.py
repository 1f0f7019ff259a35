"""The records of format version 1. Fields are stored by position, so nothing here may change."""

from msgspec import Struct

Vector = dict[str, int]


class _Record(Struct, array_like=True, gc=False):
    pass


class Atom(_Record):
    attribute: str
    key: str | None
    value: str | None
    meta: dict[str, list[str]] | None
    is_reference: bool
    version: int
    at_us: int
    origin: str
    cert_usn: int
    recertified_by: str | None
    written_usn: int
    local_usn: int
    held_from_us: int


class Bookmark(_Record):
    node_id: str
    invocation: str
    watermark: int
    head: int


class Change(_Record, tag=1):
    id: str
    class_id: str
    system: bool
    created_us: int
    atoms: list[Atom]


class Harden(_Record, tag=2):
    id: str


class Purge(_Record, tag=3):
    id: str


class Forget(_Record, tag=4):
    id: str
    slots: list[tuple[str, str | None]]


class JournalEntry(_Record, tag=5):
    at_us: int
    kind: str
    detail: str
    objects: tuple[str, ...]
    alarm: bool


class Invocation(_Record, tag=6):
    id: str
    after_usn: int
    restored: bool


class Pulled(_Record, tag=7):
    machine_id: str
    bookmark: Bookmark
    growth: dict[str, tuple[int, int]] | None


class Inherited(_Record, tag=8):
    basis: Vector
    purged: Vector
    floors: dict[str, int]


class Forked(_Record, tag=9):
    invocation: str


class Quarantine(_Record, tag=10):
    reason: str | None


class SetAside(_Record, tag=11):
    id: str


class Retire(_Record, tag=12):
    invocations: list[str]
    running_us: int


class ClearAlarms(_Record, tag=13):
    pass


Effect = (
    Change
    | Harden
    | Purge
    | Forget
    | JournalEntry
    | Invocation
    | Pulled
    | Inherited
    | Forked
    | Quarantine
    | SetAside
    | Retire
    | ClearAlarms
)


class Frame(_Record):
    at_us: int
    running_us: int
    actor: str | None
    action: str
    effects: list[Effect]


class NodeState(_Record):
    node_id: str
    domain_id: str
    machine_id: str
    usn: int
    running_us: int
    lineage: list[Invocation]
    floors: dict[str, int]
    purge_horizon: int
    purged: Vector
    seen: Vector
    grew_us: dict[str, int]
    retired_us: int
    bookmarks: dict[str, Bookmark]
    joined: bool
    basis: Vector | None
    forked: list[str]
    quarantine: str | None
    set_aside: list[str]


class AuditRecord(_Record):
    number: int
    at_us: int
    actor: str | None
    action: str
    changes: list[tuple[str, list[str | tuple[str, str, bool]]]]


class Head(_Record):
    state: NodeState
    journal: list[JournalEntry]
    alarms: list[JournalEntry]
    entry_count: int
    audit_dropped: int
    audit: list[bytes]  # each an encoded AuditRecord


class Entry(_Record):
    id: str
    class_id: str
    system: bool
    created_us: int
    arrived_us: int
    usn_changed: int
    # These five repeat what the atoms say.
    stage: str
    parent: str | None
    name: str
    packed_usns: tuple[int, ...]
    packs_absences: bool
    packed: bytes  # an encoded list of Atom
    loose: dict[str, dict[str | None, Atom]] | None
