"""What a log frame holds: results, never operations, so replay needs no rules and no clock.

The tags and the order of the fields are the stored layout.
"""

from typing import Final

from msgspec import Struct

from ud_proto.merge import Atom, Vector
from ud_proto.store.membership import Contacts, Endorsements, SetCutOff


class Change(Struct, array_like=True, gc=False, tag=1):
    """Atoms of one object that take one local USN. They overwrite whatever their slots hold."""

    id: str
    class_id: str
    system: bool
    created_us: int
    atoms: list[Atom]


class Revival(Change, tag=17):
    """A restore of an object whose atoms are all packed values. ``atoms`` is its new existence.

    Every other atom is certified again with that one's certificate, and is not repeated here.
    """


class Birth(Struct, array_like=True, gc=False, tag=18):
    """A ``Change`` in short: a new object with plain values, all of version 1 and one stamp.

    It is most of a first sync, where making and checking each atom would be most of the cost.
    In a log it takes the next USN.
    """

    id: str
    class_id: str
    at_us: int
    origin: str
    cert_usn: int
    parent: str
    name: str
    attributes: tuple[str, ...]  # these three have an item for each value
    keys: list[str | None]
    values: list[str]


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


class LostWrite(Struct, array_like=True):
    """An atom that came to nothing, and the one that was kept: in its slot, or a deletion."""

    object: str
    loser: Atom
    winner: Atom | None

    @property
    def crossed_deletion(self) -> bool:
        return self.winner is not None and self.winner.attribute != self.loser.attribute


class LostIncrement(LostWrite):
    """It is lost even if the winner has the same value. Only its report is stored."""


class Overruled(LostWrite):
    """One that the journal has already. It is reported again only if it now gives access."""


INCREMENTING: Final = "increment"  # the action of a write that adds to a number


class JournalEntry(Struct, array_like=True, tag=5):
    """``objects`` lists every object whose name or values ``detail`` may hold."""

    at_us: int
    kind: str
    detail: str
    objects: tuple[str, ...] = ()
    alarm: bool = False  # it is also listed apart, until someone clears it
    lost: LostWrite | None = None  # for the history: the journal in memory leaves it out


class Invocation(Struct, array_like=True, tag=6):
    """A new incarnation of this node's database, whose USNs follow ``after_usn``."""

    id: str
    after_usn: int
    restored: bool = False  # from a backup, so peers are expected to know a later past


class Bookmark(Struct, array_like=True, frozen=True):
    """How far a puller has got in a partner's stream."""

    node_id: str
    invocation: str
    watermark: int
    # The partner's last USN then. What it passed over may have been replaced by anything up to
    # here, so the watermark is good only while the partner still has all of that.
    head: int


class Pulled(Struct, array_like=True, tag=7):
    """A chunk was applied. If it completed the stream, ``growth`` is how the vector grew."""

    machine_id: str
    bookmark: Bookmark
    growth: dict[str, tuple[int, int]] | None  # the USN, and the running time when it was reached


class Inherited(Struct, array_like=True, tag=8):
    """A joiner takes over what its source has forgotten, since it will never hold it either."""

    basis: Vector
    purged: Vector
    floors: dict[str, int]


class Forked(Struct, array_like=True, tag=9):
    invocation: str


class Quarantine(Struct, array_like=True, tag=10):
    reason: str | None  # None lifts it


class SetAside(Struct, array_like=True, tag=11):
    id: str


class Retire(Struct, array_like=True, tag=12):
    """Drop dead invocations from the vector."""

    invocations: list[str]
    running_us: int


class ClearAlarms(Struct, array_like=True, tag=13):
    topics: list[int] = []  # the alarms of any node that this acknowledges, in the history


class Attempts(Struct, array_like=True, gc=False):
    """One attempt to sign in, or ``count`` of them that differed only in their time."""

    account: str | None  # None for an unknown login, or for several accounts
    address: str | None  # None for several, or once it has been erased
    interface: str
    succeeded: bool
    reason: str
    key_id: str | None
    count: int
    first_us: int
    last_us: int


class SignIns(Struct, array_like=True, tag=14):
    """For the history. It changes nothing in the store."""

    attempts: list[Attempts]


_MembershipEffect = Contacts | SetCutOff | Endorsements
StateEffect = (
    Invocation | Pulled | Inherited | Forked | Quarantine | SetAside | Retire | _MembershipEffect
)
_ObjectEffect = Change | Revival | Birth | Harden | Purge | Forget
Effect = _ObjectEffect | JournalEntry | ClearAlarms | SignIns | StateEffect


class Provenance(Struct, array_like=True, gc=False):
    """What the history needs to know of a transaction, besides its effects. Replay ignores it."""

    origin: str  # the invocation
    machine: str
    number: int  # it rises with each frame of that invocation
    replaced: list[list[Atom]]  # by each change of a local write
    groups: dict[str, list[str]]  # of the objects that it deleted or restored
    interface: str = ""
    via: str = ""
    key_id: str | None = None
    unit: str | None = None


class Frame(Struct, array_like=True, gc=False):
    """One all-or-nothing change to a node."""

    at_us: int
    running_us: int
    actor: str | None  # the GUID of the principal that asked for it
    action: str
    effects: list[Effect]
    provenance: Provenance | None = None
