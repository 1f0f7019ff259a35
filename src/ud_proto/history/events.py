"""Events: what a node adds to the history. The tags and the order of the fields are stored.

Each invocation of a node has a *stream* of events, which only grows. So nothing merges: a peer
asks for what follows the last position that it holds.
"""

from hashlib import blake2b
from typing import Annotated, Final

from msgspec import Meta, Struct, msgpack

from ud_proto.merge import EXISTENCE, LATCH, Atom, is_creation
from ud_proto.store.effects import Attempts, LostWrite

# A position is a frame's number and then this many bits, which count that frame's events.
INDEX_BITS: Final = 26


class Edit(Struct, array_like=True, gc=False):
    """An atom that was written, and the one that its author held in that slot."""

    new: Atom
    old: Atom | None
    # Of a secret, or of what was erased: the stamps are true, and any value is empty.
    # One of a set of secrets keeps its key, which is only an id, until it is erased.
    withheld: bool = False

    @property
    def chars(self) -> int:
        """How much text it holds."""
        return _chars(self.new) + (_chars(self.old) if self.old else 0)


def _chars(atom: Atom) -> int:
    meta = sum(len(v) for values in atom.meta.values() for v in values) if atom.meta else 0
    return len(atom.value or atom.key or "") + meta


class Author(Struct, array_like=True, gc=False, frozen=True):
    """Who made a write, and how."""

    actor: str | None
    action: str
    interface: str = ""  # empty for the node's own work
    via: str = ""
    key_id: str | None = None
    unit: str | None = None  # chosen by a client, to tie several writes together

    @property
    def account(self) -> str:
        """The actor, or else ``admin-token``, or else nothing for the node's own work."""
        return self.actor or self.via


class BaseEvent(Struct, array_like=True, gc=False):
    origin: str  # the invocation
    position: int
    at_us: int
    machine: str

    @property
    def written(self) -> tuple[int, str]:
        """What the events of one transaction share with each other, and with its atoms."""
        return self.at_us, self.origin


class Written(BaseEvent, tag=1):
    """What one transaction did to one object. A large change takes several."""

    author: Author
    object: str
    class_id: str
    created_us: int
    edits: Annotated[list[Edit], Meta(min_length=1)]
    groups: list[str] = []  # that held the object when it was deleted or restored

    @property
    def existence(self) -> Edit | None:
        for edit in self.edits:
            if edit.new.attribute == EXISTENCE:
                return edit
        return None

    @property
    def creates(self) -> bool:
        edit = self.existence
        return edit is not None and edit.old is None and is_creation(edit.new, self.created_us)

    @property
    def shreds(self) -> bool:
        return self.edits[-1].new.attribute == LATCH


class Noted(BaseEvent, tag=2):
    """A journal entry. Nodes that report the same lost write give it the same ``topic``."""

    topic: int
    kind: str
    detail: str
    objects: tuple[str, ...]
    alarm: bool
    lost: LostWrite | None


class Acknowledged(BaseEvent, tag=3):
    """Someone has seen these alarms."""

    topics: list[int]


class Hardened(BaseEvent, tag=4):
    """These tombstones aged, so the history forgets the names and values that they have had."""

    objects: list[str]
    # The object and the time of each earlier event that a fast clock dated after this one.
    misdated: list[tuple[str, int]] = []


class Began(BaseEvent, tag=5):
    """The node was upgraded from a release that kept no values. ``dropped`` is its audit's."""

    dropped: int


class Attempted(BaseEvent, tag=6):
    """A sign-in or a failure, or several alike. Its time is that of the last."""

    attempts: Attempts


Event = Written | Noted | Acknowledged | Hardened | Began | Attempted

encode_event: Final = msgpack.Encoder().encode
decode_event: Final = msgpack.Decoder(Event).decode


def fingerprint(*parts: str) -> int:
    """A number that stands for these words on every node. It fits a signed 64-bit integer."""
    return int.from_bytes(blake2b("\0".join(parts).encode(), digest_size=8).digest()) >> 1


def topic_of(lost: LostWrite) -> int:
    """It is the loser's alone, since the winner may have been replaced before a node reports."""
    atom = lost.loser
    place = lost.object, atom.attribute, atom.key or "", str(atom.at_us), atom.origin
    return fingerprint(*place, "deleted") if lost.crossed_deletion else fingerprint(*place)


def write_id(at_us: int, origin: str) -> str:
    """How users name one write."""
    return f"{at_us:x}-{origin[:4]}"
