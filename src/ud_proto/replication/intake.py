"""Merging a chunk's records into the store."""

from msgspec.structs import replace

from ud_proto.directory.transaction import Transaction
from ud_proto.merge import (
    EXISTENCE,
    LATCH,
    Atom,
    Slot,
    Vector,
    absorbing,
    covers,
    recertified,
    skeletal,
    supersedes,
    without,
)
from ud_proto.replication.discards import Discards
from ud_proto.replication.undefined_uses import note_undefined_uses
from ud_proto.store.births import as_change
from ud_proto.store.effects import Birth, Change, SetAside
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.hardening import digested_rivals, hardened

_EXISTENCE: Slot = (EXISTENCE, None)
_LATCH: Slot = (LATCH, None)


class Intake:
    """One chunk's merge, given the vector that its sender had when it built it."""

    def __init__(self, tx: Transaction, sender_vector: Vector) -> None:
        state = tx.store.state
        self._tx = tx
        self._store = tx.store
        self._ours = state.trusted(state.vector()) if state.joined else {}
        self._theirs = state.trusted(sender_vector)
        self._forked = state.forked
        self._discards = Discards(tx, self._ours, self._theirs)
        self.certified = False  # whether it wrote something that the sender needs in turn

    def take(self, record: Change | Birth) -> None:
        entry = self._store.entries.get(record.id)
        if entry is None and self._is_plainly_new(record):
            self._tx.write_pulled_object(record)
        else:
            self._merge(entry, as_change(record))
        if self._ours and self._store.dead:
            note_undefined_uses(self._tx, as_change(record), self._ours, self._theirs)

    def _is_plainly_new(self, record: Change | Birth) -> bool:
        """Nearly all of a first sync: there is nothing to compare, drop or certify."""
        if self._forked:
            return False
        ours, latched = self._ours, self._store.latched
        if isinstance(record, Birth) and not (ours or latched):
            return True
        for atom in as_change(record).atoms:
            if atom.attribute == LATCH or (
                ours and (covers(ours, atom) or self._discards.was_once_here(atom))
            ):
                return False
            if latched and without(atom, latched) is not atom:
                return False
        return True

    def _merge(self, entry: Entry | None, record: Change) -> None:
        lifecycle = {a.slot: a for a in record.atoms if a.attribute in (EXISTENCE, LATCH)}
        news = [atom for atom in record.atoms if not covers(self._ours, atom)]
        if not news:
            return
        if entry is None and self._was_purged(lifecycle):
            self._discards.dropped(record.id, "purged")
            return
        if entry is not None and self._sets_aside(entry, record, lifecycle):
            return
        packed = {atom.slot: atom for atom in entry.packed_atoms()} if entry else {}
        incoming = self._erase(entry, record.id, lifecycle | {a.slot: a for a in news}, packed)
        taken, offered = self._contest(entry, incoming, packed)
        if _LATCH in packed and _LATCH not in lifecycle and covers(self._theirs, packed[_LATCH]):
            offered[_LATCH] = packed[_LATCH]  # the sender purged it, and used the GUID again
        if entry is not None:
            offered |= self._contest_digests(entry, packed, taken)
            self._discards.note_deletion(entry, packed, taken)
        again = self._to_certify(entry, lifecycle.get(_EXISTENCE), packed, taken) | offered
        atoms = taken | {slot: recertified(atom, self._tx.origin) for slot, atom in again.items()}
        self.certified |= bool(again)
        # Two nodes can create one chosen GUID, so the creation time goes with the existence.
        born = record if entry is None or _EXISTENCE in taken else entry
        known = entry or record
        # The existence goes first and the latch last, should they be split over several USNs.
        ordered = sorted(atoms.values(), key=lambda a: (a.attribute == LATCH, not a.is_structural))
        self._tx.write_change(
            Change(known.id, known.class_id, known.system, born.created_us, ordered)
        )
        if entry is None:
            self._discards.note_return(record)

    def _was_purged(self, lifecycle: dict[Slot, Atom]) -> bool:
        """Of an unknown object: this node has seen its deletion, so it has been through here."""
        mark = lifecycle.get(_LATCH) or lifecycle.get(_EXISTENCE)
        return mark is not None and mark.value != "alive" and covers(self._ours, mark)

    def _sets_aside(self, entry: Entry, record: Change, lifecycle: dict[Slot, Atom]) -> bool:
        if (entry.class_id, entry.system) == (record.class_id, record.system):
            return False
        if entry.id in self._store.latched or (_LATCH in lifecycle and not entry.system):
            return False
        if entry.id not in self._store.state.set_aside:
            self._tx.apply(SetAside(entry.id))
        self._discards.refused(entry, record)
        return True

    def _erase(
        self, entry: Entry | None, guid: str, atoms: dict[Slot, Atom], packed: dict[Slot, Atom]
    ) -> dict[Slot, Atom]:
        """What is left of the incoming atoms after every shred, and after hardening here."""
        existence = atoms.get(_EXISTENCE)
        latched = _LATCH in atoms or _LATCH in packed
        stays_hardened = (
            entry is not None
            and entry.stage is Stage.SHREDDED
            and not (existence and supersedes(existence, packed[_EXISTENCE]))
        )
        kept: dict[Slot, Atom] = {}
        for atom in atoms.values():
            left = skeletal(atom) if latched else atom
            if left and stays_hardened:
                left = hardened(self._store, left)
            if left is None or left.value != atom.value:
                self._discards.dropped(guid, "shredded" if latched else "hardened")
            elif (rest := without(left, self._store.latched)) is not left:
                self._discards.dropped_mention(atom)
                left = rest
            # A removal may come both with its key and with the digest of that.
            if left is not None and supersedes(left, kept.get(left.slot)):
                kept[left.slot] = left
        return kept

    def _contest(
        self, entry: Entry | None, incoming: dict[Slot, Atom], packed: dict[Slot, Atom]
    ) -> tuple[dict[Slot, Atom], dict[Slot, Atom]]:
        """The incoming atoms that win, and the winners that this node must offer again.

        Those are held ones that the sender has seen yet lacks, and any that absorb a revocation.
        """
        if entry is None:
            return incoming, {}
        taken, offered = {}, {}
        for slot, atom in incoming.items():
            held = packed.get(slot) or entry.references(atom.attribute).get(atom.key)
            if held is None:
                taken[slot] = atom
            elif supersedes(atom, held):
                taken[slot] = atom
                if (winner := self._discards.held_lost(entry, held, atom)) is not atom:
                    offered[slot] = winner
            elif atom.stamp != held.stamp:
                winner = self._discards.incoming_lost(entry, atom, held)
                if winner is not held or covers(self._theirs, held):
                    offered[slot] = winner
            elif atom.absorbed and (joined := absorbing(held, atom.absorbed)) is not held:
                # A certificate that is kept ends the matter, where two new ones would cross.
                if joined.absorbed == atom.absorbed and not supersedes(held, atom):
                    taken[slot] = atom
                else:
                    offered[slot] = joined
        return taken, offered

    def _contest_digests(
        self, entry: Entry, packed: dict[Slot, Atom], taken: dict[Slot, Atom]
    ) -> dict[Slot, Atom]:
        """The winners to offer, where a removal that was hardened meets the value that it names."""
        offered: dict[Slot, Atom] = {}
        if all(atom.key is None or atom.is_reference for atom in taken.values()):
            return offered
        for digested, rival in digested_rivals(packed | taken):
            if digested.stamp == rival.stamp or not (digested.slot in taken or rival.slot in taken):
                continue
            removal = replace(digested, key=rival.key)
            loser, winner = sorted((removal, rival), key=lambda atom: atom.stamp)
            is_new = (digested if winner is removal else rival).slot in taken
            lost = self._discards.held_lost if is_new else self._discards.incoming_lost
            if (winner := lost(entry, loser, winner)) is not rival:
                offered[rival.slot] = winner
        return offered

    def _to_certify(
        self,
        entry: Entry | None,
        their_existence: Atom | None,
        packed: dict[Slot, Atom],
        taken: dict[Slot, Atom],
    ) -> dict[Slot, Atom]:
        """The atoms whose certificates would not carry them to every node that lacks them.

        Some node may have hardened a restored object, dropping atoms that its vector covers.
        So each atom of one needs a certificate issued by a node that had seen the restore.
        """
        again = {
            slot: atom
            for slot, atom in taken.items()
            if covers(self._ours, atom) or atom.cert_invocation in self._forked
        }
        existence = taken.get(_EXISTENCE) or packed.get(_EXISTENCE)
        if existence is None or existence.value != "alive" or existence.version == 1:
            return again
        if _LATCH in taken or _LATCH in packed:
            return again
        if their_existence is None or their_existence.stamp != existence.stamp:
            return dict(taken)
        if _EXISTENCE in taken and entry is not None:
            again |= {atom.slot: atom for atom in entry.atoms() if atom.slot not in taken}
        return again
