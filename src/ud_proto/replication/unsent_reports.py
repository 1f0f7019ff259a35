"""Journalling a write that reached no peer, and that its own node then gave up."""

from msgspec.structs import replace

from ud_proto.directory.revocations import loss_gives_access
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import LATCH, Atom
from ud_proto.replication.wording import (
    abridged,
    atom_text,
    attribute_label,
    mentioned,
    stamp_text,
    subject,
)
from ud_proto.store.entry import Entry
from ud_proto.store.journal import UNSENT
from ud_proto.store.store import Store


def report_unsent(tx: Transaction, writer: Store, guid: str, atom: Atom, when: str) -> None:
    """``writer`` has the names and the definitions of the node that made the write."""
    fate = f"had reached no peer when {when}"
    entry = tx.store.entries.get(guid)
    if atom.attribute == LATCH:
        # It lists no objects, or the history, which has had the shred, would erase these words.
        report = tx.journal if entry is None else tx.alarm
        report(UNSENT, f"the shred of {guid} ({stamp_text(atom)}) {fate}")
        return
    kept = entry.atom(*atom.slot) if entry else None
    known = entry or writer.entries.get(guid)
    report = tx.alarm if entry and _leaves_access(tx.store, entry, atom, kept) else tx.journal
    report(
        UNSENT,
        f"{attribute_label(writer, atom.attribute)} of {subject(known) if known else guid}:"
        f" {atom_text(writer, atom)} {fate}",
        guid,
        *(other for one in (atom, kept) if one for other in mentioned(abridged(one))),
    )
    tx.note_lost(guid, atom, kept)


def _leaves_access(store: Store, entry: Entry, atom: Atom, kept: Atom | None) -> bool:
    kept = kept or replace(atom, value=None, meta=None)
    differs = (kept.value, kept.meta) != (atom.value, atom.meta)
    return differs and loss_gives_access(store, entry, atom, kept)
