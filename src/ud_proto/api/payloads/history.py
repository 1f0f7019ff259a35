"""The change feed, the audit log, sign-ins and undoing."""

from typing import Literal

from attrs import define, field

ChangeKind = Literal["created", "changed", "moved", "deleted", "restored", "shredded"]


@define
class ChangeEvent:
    """``path`` is the object's now, and null once it is shredded. ``cursor`` resumes after it."""

    id: str
    kind: ChangeKind
    class_: str
    path: str | None
    attributes: list[str]
    at: str
    cursor: str


@define
class ChangePage:
    """``next`` is never null. ``more`` says that the feed has not been read to its end."""

    changes: list[ChangeEvent]
    next: str
    more: bool


@define
class Named:
    """The log holds only ``id``. ``path`` is looked up now, and is null once the name is gone."""

    id: str
    path: str | None


@define
class AuditedLink:
    attribute: str
    target: Named
    added: bool


@define
class AuditedValue:
    """One value before and after. ``old`` is null if it was added, and ``new`` if it was removed.

    With ``withheld``, the history does not hold the values, and any that there was is empty.
    ``target`` is the object that a reference names. In the plan of an undo, ``reason`` says why it
    makes a change that takes nothing back.
    """

    attribute: str
    old: str | None
    new: str | None
    old_meta: dict[str, list[str]] | None = None
    new_meta: dict[str, list[str]] | None = None
    target: Named | None = None
    withheld: bool = False
    reason: str | None = None


@define
class AuditedChange:
    """``links`` are the references added and removed. ``parent`` is where a move went.

    ``groups`` held the object when it was deleted or restored.
    """

    object: Named
    kind: ChangeKind
    attributes: list[str] = field(factory=list)
    links: list[AuditedLink] = field(factory=list)
    parent: Named | None = None
    values: list[AuditedValue] = field(factory=list)
    name: str | None = None
    old_name: str | None = None
    old_parent: Named | None = None
    groups: list[Named] = field(factory=list)


@define
class AuditEntry:
    """One write. ``actor`` is null for the admin token, and for the node's own work.

    ``id`` names it on every node, and ``unit`` names all that one import or job wrote.
    ``interface`` is http or ldap. ``via`` is admin-token, password or key, and ``key`` a key's id.
    """

    number: int
    at: str
    actor: Named | None
    action: str
    changes: list[AuditedChange]
    id: str | None = None
    node: Named | None = None
    interface: str | None = None
    via: str | None = None
    key: str | None = None
    unit: str | None = None


@define
class AuditPage:
    """The newest first. ``dropped`` counts the entries that the log no longer holds.

    ``copying`` says that a peer was still sending, so there may be entries to come.
    """

    entries: list[AuditEntry]
    next: str | None
    dropped: int
    copying: bool = False


@define
class SignInEntry:
    """One attempt to sign in, or ``count`` alike from ``first_at`` to ``at``.

    ``account`` is null for an unknown or contested login, and where it stands for several.
    ``address`` is null for several, and once it has been erased. ``key`` is an API key's id.
    """

    at: str
    node: Named
    account: Named | None
    address: str | None
    interface: str
    succeeded: bool
    reason: str
    key: str | None
    count: int
    first_at: str


@define
class SignInPage:
    """The newest first. ``copying`` says that a peer was still sending."""

    entries: list[SignInEntry]
    next: str | None
    copying: bool = False


@define
class WriteSummary:
    """One side of a conflict. ``change`` is its id in the audit log.

    ``value`` is null for a removal. ``actor`` is null also if the history does not say.
    """

    value: str | None
    meta: dict[str, list[str]] | None
    at: str
    change: str
    actor: Named | None
    node: Named | None
    via: str | None = None  # as in the audit log, so ``admin-token`` where that has no actor


@define
class LostWritePayload:
    """A write that came to nothing. ``key`` is the member of a set that it was about.

    ``winner`` is what was kept in its place, if anything was, or the deletion that it crossed.
    """

    object: Named
    attribute: str
    key: str | None
    loser: WriteSummary
    winner: WriteSummary | None


@define
class HistoryStatus:
    """``begins`` is the earliest time that ``at`` takes."""

    begins: str
    retention_s: int
    bytes: int
    copying: bool = False


@define
class UndoRequest:
    """Give ``changes``, which are ids of writes or names of units, or ``actor`` and ``since``.

    ``actor`` is a GUID or ``admin-token``.
    """

    changes: list[str] = field(factory=list)
    actor: str | None = None
    since: str | None = None
    dry_run: bool = False


@define
class LeftAlone:
    object: Named
    attribute: str
    value: str | None
    reason: str


@define
class UndoPlan:
    """What was done, or in a dry run would be. ``id`` is that of the undo, if it wrote anything."""

    id: str | None
    changes: list[AuditedChange]
    left: list[LeftAlone]
