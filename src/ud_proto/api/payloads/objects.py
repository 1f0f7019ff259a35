"""Objects as the API shows them. Times are RFC 3339 text in UTC."""

from attrs import define


@define
class Certificate:
    """Where an atom stands in a change stream."""

    invocation: str
    usn: int


@define
class StampPayload:
    """``revocation`` outranks the rest. It is there once a write has taken access away here."""

    version: int
    at: str
    origin: str
    cert: Certificate
    local_usn: int
    revocation: int | None = None


@define
class ValuePayload:
    """``ref_state`` is set on references only; their ``ref_path`` is null unless it is alive."""

    value: str
    stamp: StampPayload
    meta: dict[str, list[str]] | None = None
    ref_path: str | None = None
    ref_state: str | None = None


@define
class AbsencePayload:
    """A removed value. ``key`` is null where the attribute is single-valued."""

    key: str | None
    stamp: StampPayload


@define
class AttributePayload:
    """Where ``limit`` cut it short, ``next`` is a cursor and ``total`` counts all its values."""

    name: str
    values: list[ValuePayload]
    absent: list[AbsencePayload] | None = None
    next: str | None = None
    total: int | None = None


@define
class BackReference:
    id: str
    path: str | None
    attribute: str


@define
class Membership:
    """A group that names an object as a member, though ``expiry`` may have passed."""

    id: str
    path: str
    expiry: str | None = None


@define
class ObjectPayload:
    id: str
    parent: str | None
    name: str
    class_: str
    class_id: str
    system: bool
    facets: list[str]
    dn: str | None
    path: str | None
    has_children: bool
    stage: str
    effective_stage: str
    ghost: bool
    existence: StampPayload
    placement: StampPayload
    usn_changed: int
    referenced_by: list[BackReference]
    attributes: list[AttributePayload]
    conflicted: bool = False
    orphaned: bool = False
    cycle_broken: bool = False
    effective_name: str | None = None
    effective_parent: str | None = None
    referenced_by_next: str | None = None  # where ``limit`` cut ``referenced_by`` short

    def values(self, attribute: str) -> list[str]:
        """The values of ``attribute``, named caselessly, as text. Empty if it has none."""
        wanted = attribute.lower()
        return [
            held.value
            for found in self.attributes
            if found.name.lower() == wanted
            for held in found.values
        ]


@define
class ChildSummary:
    id: str
    name: str
    class_: str
    system: bool
    has_children: bool
    ghost: bool
    conflicted: bool
    orphaned: bool
    cycle_broken: bool


@define
class MorgueEntry:
    id: str
    name: str
    class_: str
    stage: str
    effective_stage: str
    at: str
    last_path: str | None
    restorable_for_s: int | None = None  # absent once it cannot be restored
    has_children: bool = False  # whether tombstones lie beneath it


@define
class SubtreeCount:
    """What a delete or a shred would take, the object itself included."""

    alive: int
    deleted: int
