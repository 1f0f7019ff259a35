"""When most of a group's members joined it, where one write added them, as an import does.

A link is several trips to memory away, and its group is at hand.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Final

from msgspec import Struct

from ud_proto.merge import Atom

# Each write to a group has its links counted again.
_MAX_LINKS: Final = 300
_MAX_OTHERS: Final = 16


class Founding(Struct, frozen=True, gc=False):
    """Each link but those of ``others`` has this USN and time, and no expiry."""

    usn: int
    arrived_us: int
    others: Collection[str | None] | None  # None for all


NO_FOUNDING: Final = Founding(0, 0, None)
_NOBODY: Final = frozenset[str | None]()


def founding_of(links: Mapping[str | None, Atom]) -> Founding:
    if len(links) > _MAX_LINKS:
        return NO_FOUNDING
    writes = {
        guid: (atom.local_usn, atom.arrived_us) for guid, atom in links.items() if not atom.meta
    }
    for write, count in Counter(writes.values()).most_common(1):
        if len(links) - count <= _MAX_OTHERS:
            others = frozenset(guid for guid in links if writes.get(guid) != write)
            return Founding(*write, others or _NOBODY)
    return NO_FOUNDING
