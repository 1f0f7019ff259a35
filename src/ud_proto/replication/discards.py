"""Telling the journal of input that a merge did not keep.

A write that is replaced by someone who had seen it is not a conflict. Where that cannot be
shown, it is reported.
"""

from itertools import groupby
from operator import attrgetter
from typing import Final

from msgspec.structs import replace

from ud_proto.directory.revocations import can_act, is_revocable, loss_gives_access, revocations_win
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import EXISTENCE, LATCH, Atom, Slot, Vector, absorbing, knows_write
from ud_proto.replication.wording import abridged, atom_text, attribute_label, mentioned, subject
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry, Stage

# The tombstone keeps them all, and a restore brings them back.
MAX_EDITS_QUOTED: Final = 5
_WRITTEN: Final = attrgetter("written")


class Discards:
    def __init__(self, tx: Transaction, ours: Vector, theirs: Vector) -> None:
        self._tx = tx
        self._store = tx.store
        self._ours = ours
        self._theirs = theirs
        self._dropped: set[str] = set()

    def held_lost(self, entry: Entry, held: Atom, incoming: Atom) -> Atom:
        """Returns the winner, or a copy of it that has absorbed a revocation."""
        return self._lost(entry, held, incoming, self._theirs)

    def incoming_lost(self, entry: Entry, incoming: Atom, held: Atom) -> Atom:
        """Returns as ``held_lost`` does."""
        return self._lost(entry, incoming, held, self._ours)

    def increment_lost(self, entry: Entry, loser: Atom, winner: Atom) -> None:
        """A merge cannot tell this from two writes of one value."""
        self._conflict(entry, loser, winner, False, ". It was an increment, and was not counted")

    def note_deletion(
        self, entry: Entry, packed: dict[Slot, Atom], taken: dict[Slot, Atom]
    ) -> None:
        """Report edits and a deletion that did not know of each other, whichever came first."""
        arriving = taken.get((EXISTENCE, None))
        existence = arriving or packed.get((EXISTENCE, None))
        shredding = (LATCH, None) in taken
        if existence is None or (existence.value == "alive" and not shredding):
            return
        if shredding or (arriving and entry.stage is Stage.ALIVE):
            edits = [a for a in entry.atoms() if not knows_write(self._theirs, a)]
        elif not arriving and not knows_write(self._theirs, existence):
            edits = [a for a in taken.values() if not knows_write(self._ours, a)]
        else:
            return
        no_edits = self._store.unaudited | {EXISTENCE, LATCH}
        edits = [atom for atom in edits if atom.attribute not in no_edits]
        if edits and shredding:
            self.dropped(entry.id, "shredded")
        elif edits and entry.stage is not Stage.SHREDDED:
            # Each write has its own author.
            for _, some in groupby(sorted(edits, key=_WRITTEN), _WRITTEN):
                self._edit_of_deleted(entry, existence, [*some])

    def was_once_here(self, atom: Atom) -> bool:
        """A purge can leave an invocation uncited, which then drops out of the vector."""
        return knows_write(self._ours, atom) or knows_write(self._store.state.once_seen, atom)

    def note_return(self, record: Change) -> None:
        """Of an object that was not here. If it once was, a purge took its revocations with it."""
        store, entry = self._store, self._store.entries.get(record.id)
        if (
            entry is not None
            and any(a.attribute == EXISTENCE and a.value == "alive" for a in record.atoms)
            and any(map(self.was_once_here, record.atoms))
            and (can_act(store, entry) or any(is_revocable(store, a) for a in record.atoms))
            and revocations_win(store)
        ):
            self._tx.alarm(
                "restored-after-purge",
                f"{subject(entry)} was restored on another node, and this one had purged it."
                " Access that was taken away meanwhile may be back: check its keys, members,"
                " grants, password and status",
                entry.id,
            )

    def dropped(self, guid: str, stage: str) -> None:
        """Says no more than this, since the object's words must not be kept."""
        if guid not in self._dropped:
            self._dropped.add(guid)
            # It lists no objects, so no erasure takes the little that it says.
            self._tx.journal(
                "edit-of-erased", f"changes that involve {guid} were dropped: it is {stage}"
            )

    def dropped_mention(self, atom: Atom) -> None:
        for guid in mentioned(atom):
            if guid in self._store.latched:
                self.dropped(guid, "shredded")

    def refused(self, entry: Entry, record: Change) -> None:
        lost = "; ".join(self._labelled(atom) for atom in record.atoms[:MAX_EDITS_QUOTED])
        self._tx.journal(
            "record-refused",
            f"{entry.id} has class {entry.class_id} here and {record.class_id} on a peer, or is a"
            f" system object on only one. Refused {len(record.atoms)} of the peer's atoms: {lost}",
            entry.id,
            *(guid for atom in record.atoms[:MAX_EDITS_QUOTED] for guid in _quoted(atom)),
        )

    def _lost(self, entry: Entry, loser: Atom, winner: Atom, winners_side: Vector) -> Atom:
        if loser.stamp == winner.stamp:
            return absorbing(winner, loser.absorbed or ())
        is_conflict = not self._replaced_knowingly(loser, winner, winners_side)
        # The writes that limited access, and that the winner's writer had not heard of.
        unheard = [(i, usn) for i, usn in loser.absorbed or () if winners_side.get(i, 0) < usn]
        store, differ = self._store, (loser.value, loser.meta) != (winner.value, winner.meta)
        judged = replace(loser, restricts=True) if unheard else loser
        if is_conflict and loser.restricts:
            unheard.append((loser.origin, loser.written_usn or loser.cert_usn))
        elif not (is_conflict or unheard):
            return winner
        may_differ = differ or winner.value is None  # hardening leaves absences of some values
        gives_access = may_differ and loss_gives_access(store, entry, judged, winner)
        if gives_access or (differ and is_conflict):
            self._conflict(entry, loser, winner, gives_access)
        if unheard and not gives_access and revocations_win(store):
            return absorbing(winner, unheard)
        return winner

    def _replaced_knowingly(self, loser: Atom, winner: Atom, winners_side: Vector) -> bool:
        # A writer goes past the version that it has seen, so a tie is a conflict. Only a
        # stronger hash of the same password keeps the version, and adds a microsecond.
        if winner.version == loser.version and winner.at_us != loser.at_us + 1:
            return False
        if winner.version < loser.version:
            return False
        if winner.origin == loser.origin and winner.origin not in self._store.state.forked:
            return (winner.written_usn or winner.cert_usn) > (loser.written_usn or loser.cert_usn)
        return knows_write(winners_side, loser)

    def _conflict(
        self, entry: Entry, loser: Atom, winner: Atom, gives_access: bool, remark: str = ""
    ) -> None:
        store = self._store
        if loser.attribute in store.unaudited:
            return
        is_latched = entry.id in store.latched
        is_erased = entry.stage is Stage.SHREDDED and (is_latched or not gives_access)
        if is_erased and loser.attribute != EXISTENCE:
            self.dropped(entry.id, "shredded" if is_latched else "hardened")
            return
        detail = (
            f"{attribute_label(store, loser.attribute)} of {subject(entry)}:"
            f" {atom_text(store, loser)} lost to {atom_text(store, winner)}{remark}"
        )
        objects = (entry.id, *_quoted(loser), *_quoted(winner))
        if gives_access:
            if loser.absorbed:
                detail += ". Another node had taken the same access away"
            kind = "removal-discarded" if loser.value is None else "revocation-discarded"
            self._tx.alarm(kind, detail, *objects)
        else:
            self._tx.journal("write-discarded", detail, *objects)
        self._tx.note_lost(entry.id, loser, winner)

    def _edit_of_deleted(self, entry: Entry, existence: Atom, edits: list[Atom]) -> None:
        quoted = edits[:MAX_EDITS_QUOTED]
        more = f", and {len(edits) - len(quoted)} more" if edits != quoted else ""
        self._tx.journal(
            "edit-of-deleted",
            f"{subject(entry)} was {atom_text(self._store, existence)} while it was being edited."
            f" A restore brings back {'; '.join(map(self._labelled, quoted))}{more}",
            entry.id,
            *(guid for atom in quoted for guid in _quoted(atom)),
        )
        self._tx.note_lost(entry.id, edits[0], existence)

    def _labelled(self, atom: Atom) -> str:
        return f"{attribute_label(self._store, atom.attribute)} {atom_text(self._store, atom)}"


def _quoted(atom: Atom) -> list[str]:
    """The objects that a journal entry about it can name."""
    return mentioned(abridged(atom))
