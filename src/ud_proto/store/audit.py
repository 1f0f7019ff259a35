"""Who changed what, and when, on a node that has no history file, as an embedded one has not.

It is derived from the log's frames, so it shares each write's fsync, and snapshots carry it on.
It holds GUIDs and never a name or a value, so a shred leaves nothing in it to erase.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Final

from msgspec import Struct, msgpack

from ud_proto.clock import US_PER_SECOND
from ud_proto.merge import EXISTENCE, PLACEMENT, is_creation, split_placement
from ud_proto.store.effects import Change, Frame

# About 100,000 single writes, or 300,000 objects created in batches.
MAX_AUDIT_BYTES: Final = 16 << 20
# Past this age a record has no claim to a share, or years of small actors would fill the log.
PROTECTED_US: Final = 30 * 86_400 * US_PER_SECOND
# A trim may have to read the whole log, so each frees one part in this many.
_TRIMS: Final = 16

CREATED: Final = "c"

Mark = str | tuple[str, str, bool]
"""An attribute that changed, ``CREATED``, or an attribute, a subject and whether that was added.

The subject is a reference's target, a placement's parent, or the stage of an existence.
"""


class AuditRecord(Struct, array_like=True, gc=False):
    """The order of the fields is the stored layout."""

    number: int
    at_us: int
    actor: str | None
    action: str
    changes: list[tuple[str, list[Mark]]]


class _Heading(Struct, array_like=True, gc=False):
    """How an ``AuditRecord`` begins."""

    number: int
    at_us: int
    actor: str | None


_encode = msgpack.Encoder().encode
_heading = msgpack.Decoder(_Heading).decode
decode_record = msgpack.Decoder(AuditRecord).decode


class Audit:
    """Records stay encoded, oldest first, numbered from 1 since the node was made."""

    def __init__(self, dropped: int = 0, records: Iterable[bytes] = ()) -> None:
        self.is_kept = True
        self.dropped = dropped
        self.records = list(records)
        self._bytes = sum(map(len, self.records))
        # Counted at the first trim, to keep it out of every boot.
        self._bytes_by_actor: Counter[str | None] | None = None

    def stop(self) -> None:
        """Forget every record and take no more, on a node whose driver keeps the history."""
        self.is_kept, self.dropped, self.records, self._bytes = False, 0, [], 0

    def note(self, frame: Frame) -> None:
        """Only local writes have an action. What a peer accepted is in that peer's audit."""
        if not (self.is_kept and frame.action):
            return
        changes = [(c.id, _marks(c)) for c in frame.effects if isinstance(c, Change)]
        if changes:
            number = self.dropped + len(self.records) + 1
            record = _encode(AuditRecord(number, frame.at_us, frame.actor, frame.action, changes))
            self.records.append(record)
            self._bytes += len(record)
            if self._bytes_by_actor is not None:
                self._bytes_by_actor[frame.actor] += len(record)
            if self._bytes > MAX_AUDIT_BYTES:
                self._trim(frame.at_us)

    def before(self, number: int | None) -> Sequence[bytes]:
        """The records older than this one, newest first."""
        if number is None:
            return self.records[::-1]
        end = bisect_left(self.records, number, key=lambda record: _heading(record).number)
        return self.records[:end][::-1]

    def _trim(self, now_us: int) -> None:
        """Old records go first. Then those who hold most give way, so a flood harms no other."""
        if self._bytes_by_actor is None:
            self._bytes_by_actor = Counter()
            for record in self.records:
                self._bytes_by_actor[_heading(record).actor] += len(record)
        held, wanted_bytes = self._bytes_by_actor, MAX_AUDIT_BYTES - MAX_AUDIT_BYTES // _TRIMS
        share = _fair_share(held.values(), wanted_bytes)
        kept, judged = [], 0
        for record in islice(self.records, len(self.records) - 1):
            if self._bytes <= wanted_bytes:
                break
            heading, judged = _heading(record), judged + 1
            if held[heading.actor] > share or now_us - heading.at_us > PROTECTED_US:
                held[heading.actor] -= len(record)
                self._bytes -= len(record)
            else:
                kept.append(record)
        self.records[:judged] = kept
        self.dropped += judged - len(kept)
        self._bytes_by_actor = +held


def _fair_share(sizes: Collection[int], room: int) -> int:
    """The most that each may hold for all to fit."""
    for passed, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - passed)):
            return share
        room -= size
    return MAX_AUDIT_BYTES


def _marks(change: Change) -> list[Mark]:
    atoms = change.atoms
    first = atoms[0]
    if first.attribute == EXISTENCE:
        if not is_creation(first, change.created_us):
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
