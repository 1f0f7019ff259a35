"""Who changed what, and when, on this node.

It is derived from the log's frames, so it shares each write's fsync, and snapshots carry it on.
It holds GUIDs and never a name or a value, so a shred leaves nothing in it to erase.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Final

from msgspec import Struct, msgpack

from ud_proto.directory.effects import Change, Frame
from ud_proto.merge import EXISTENCE, PLACEMENT, split_placement

# About 100,000 single writes, or 300,000 objects created in batches. The oldest go first.
MAX_AUDIT_BYTES: Final = 16 << 20

CREATED: Final = "c"

Mark = str | tuple[str, str, bool]
"""An attribute that changed, ``CREATED``, or an attribute, a subject and whether that was added.

The subject is a reference's target, a placement's parent, or the stage of an existence.
"""


class AuditRecord(Struct, array_like=True, gc=False):
    """The order of the fields is the stored layout."""

    at_us: int
    actor: str | None
    action: str
    changes: list[tuple[str, list[Mark]]]


_encode = msgpack.Encoder().encode
decode_record = msgpack.Decoder(AuditRecord).decode


class Audit:
    """Records stay encoded, numbered from 1 since the node was made."""

    def __init__(self, dropped: int = 0, records: Iterable[bytes] = ()) -> None:
        self.dropped = dropped
        self.records = deque(records)
        self._bytes = sum(map(len, self.records))

    def note(self, frame: Frame) -> None:
        """Only local writes have an action. What a peer accepted is in that peer's audit."""
        if not frame.action:
            return
        changes = [(c.id, _marks(c)) for c in frame.effects if type(c) is Change]
        if changes:
            record = _encode(AuditRecord(frame.at_us, frame.actor, frame.action, changes))
            self.records.append(record)
            self._bytes += len(record)
            while self._bytes > MAX_AUDIT_BYTES and len(self.records) > 1:
                self._bytes -= len(self.records.popleft())
                self.dropped += 1

    def before(self, number: int | None) -> tuple[int, Sequence[bytes]]:
        """The records older than this one, newest first, and the number of the first of them."""
        newest = self.dropped + len(self.records)
        skipped = 0 if number is None else min(max(newest - number + 1, 0), len(self.records))
        return newest - skipped, list(islice(reversed(self.records), skipped, None))


def _marks(change: Change) -> list[Mark]:
    atoms = change.atoms
    first = atoms[0]
    if first.attribute == EXISTENCE:
        if first.version > 1:
            return [(EXISTENCE, first.value or "", True)]
        # Of a new object's values only references are listed: they are what gives rights.
        atoms = [atom for atom in atoms if atom.is_reference]
    marks: list[Mark] = [CREATED] if first.attribute == EXISTENCE else []
    for atom in atoms:
        if atom.recertified_by:
            continue
        if target := atom.target:
            marks.append((atom.attribute, target, atom.value is not None))
        elif atom.attribute == PLACEMENT:
            marks.append((PLACEMENT, split_placement(atom)[0] or "", True))
        elif not marks or marks[-1] != atom.attribute:
            marks.append(atom.attribute)
    return marks
