"""Atoms: the smallest facts that merge on their own.

The order of the fields is the stored and the wire layout.
"""

from typing import Final

from msgspec import Struct

from ud_proto.clock import US_PER_SECOND

# An object's own facts are atoms too, under these stand-ins for an attribute's GUID, so that
# one merge, one change stream and one digest serve them all.
EXISTENCE: Final = "e"  # the value is "alive", "deleted" or "shredded"
PLACEMENT: Final = "p"  # the value is "<parent GUID>/<name>"; an erased name is empty
LATCH: Final = "s"  # present once the object has been shredded
STRUCTURAL: Final = frozenset({EXISTENCE, PLACEMENT, LATCH})

Stamp = tuple[int, int, int, str]
"""Revocation, version, wall time in microseconds and origin. The greater stamp wins."""

Slot = tuple[str, str | None]
"""Attribute and set key. An object holds one atom in each slot."""

Meta = dict[str, list[str]]
"""A value's metadata, by the GUID of each meta key."""


Absorbed = tuple[tuple[str, int], ...]
"""The origin and USN of concurrent revocations that lost to an atom which allows no more.

No node holds those any longer, so this is how one can tell that a later write did not hear of them.
"""
MAX_ABSORBED: Final = 8  # origins


class Atom(Struct, array_like=True, gc=False, omit_defaults=True):
    """One value, or with ``value`` None its absence. Never changed once it is in a store."""

    attribute: str
    key: str | None  # None where the whole attribute is one atom
    value: str | None
    meta: Meta | None
    # Said here and not looked up, since a shred must find references whose schema is missing.
    is_reference: bool
    version: int
    at_us: int
    origin: str
    cert_usn: int = 0
    recertified_by: str | None = None
    written_usn: int = 0  # the origin's own certificate, once there is a newer one
    # These two are private to a node, which sets them when it takes the atom.
    local_usn: int = 0
    held_from_us: int = 0  # the node's running time then, for atoms that age
    # Raised only by a write that takes access away. Any other copies that of the atom it replaces.
    revocation: int = 0
    restricts: bool = False  # this very write took access away, or shortened an expiry
    absorbed: Absorbed | None = None
    # Private too: how long after ``at_us`` this node took it. As a difference it is short to store.
    delay_s: int = 0

    @property
    def slot(self) -> Slot:
        return self.attribute, self.key

    @property
    def is_structural(self) -> bool:
        return self.attribute in STRUCTURAL

    @property
    def stamp(self) -> Stamp:
        return self.revocation, self.version, self.at_us, self.origin

    @property
    def written(self) -> tuple[int, str]:
        """When and where it was written."""
        return self.at_us, self.origin

    @property
    def arrived_us(self) -> int:
        """The start of the second in which this node took it."""
        return (self.at_us // US_PER_SECOND + self.delay_s) * US_PER_SECOND

    def note_arrival(self, now_us: int) -> None:
        self.delay_s = delay_of(self.at_us, now_us)

    @property
    def cert_invocation(self) -> str:
        """With ``cert_usn``, where the atom stands in a change stream."""
        return self.recertified_by or self.origin

    @property
    def target(self) -> str | None:
        """The object that a reference, or the absence of one, names."""
        return (self.key or self.value) if self.is_reference else None


def delay_of(at_us: int, arrived_us: int) -> int:
    """An atom's ``delay_s``."""
    return arrived_us // US_PER_SECOND - at_us // US_PER_SECOND


def is_creation(existence: Atom, created_us: int) -> bool:
    """Not every one has version 1: a chosen GUID starts above whatever has been purged."""
    return existence.value == "alive" and (existence.version == 1 or existence.at_us == created_us)


def placement_value(parent: str | None, name: str) -> str:
    return f"{parent or ''}/{name}"


def split_placement(atom: Atom) -> tuple[str | None, str]:
    parent, _, name = (atom.value or "").partition("/")
    return parent or None, name
