"""Digests, conflicts and alarms."""

from attrs import define, field

from ud_proto.api.payloads.history import Named


@define
class DigestReply:
    digest: str


@define
class DigestParts:
    """Digests by the first two digits of the GUID, or within one such part, by object."""

    parts: dict[str, str]


@define
class Conflict:
    """``kind`` is name-conflict, orphaned, cycle-broken or duplicate-value, or else one of these.

    After a schema race it is undefined-class, undefined-attribute or attribute-not-permitted.
    ``winner`` is the object that keeps the name or the value. A duplicate value has its
    ``attribute``, and is ``tied`` if it is a POSIX id that LDAP does not show on ``winner`` either.
    """

    kind: str
    id: str
    path: str
    detail: str
    winner: str | None = None
    attribute: str | None = None
    tied: bool | None = None


@define
class Alarm:
    """``at`` is null for a condition, which ends with its cause and cannot be cleared."""

    kind: str
    detail: str
    at: str | None
    objects: list[str] = field(factory=list)
    id: str | None = None  # of its journal entry
    node: Named | None = None  # that raised it
