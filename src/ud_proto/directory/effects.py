"""What a log frame holds: results, never operations, so replay needs no rules and no clock.

The tags and the order of the fields are the stored layout.
"""

from msgspec import Struct

from ud_proto.merge import Atom


class Change(Struct, array_like=True, gc=False, tag=1):
    """Atoms of one object that take one local USN. They overwrite whatever their slots hold."""

    id: str
    class_id: str
    system: bool
    created_us: int
    atoms: list[Atom]


class Harden(Struct, array_like=True, tag=2):
    """Erase an aged tombstone's name and values, on this node alone."""

    id: str


class Purge(Struct, array_like=True, tag=3):
    """Forget an object altogether."""

    id: str


class Forget(Struct, array_like=True, tag=4):
    """Drop aged absences, given by attribute and key."""

    id: str
    slots: list[tuple[str, str | None]]


class JournalEntry(Struct, array_like=True, tag=5):
    """``objects`` lists every object whose name or values ``detail`` may hold."""

    at_us: int
    kind: str
    detail: str
    objects: tuple[str, ...] = ()


class Invocation(Struct, array_like=True, tag=6):
    """A new incarnation of this node's database, whose USNs follow ``after_usn``."""

    id: str
    after_usn: int


Effect = Change | Harden | Purge | Forget | JournalEntry | Invocation


class Frame(Struct, array_like=True, gc=False):
    """One all-or-nothing change to a node."""

    at_us: int
    running_us: int
    actor: str | None  # the GUID of the principal that asked for it
    action: str
    effects: list[Effect]
