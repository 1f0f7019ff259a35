"""Garbage collection: bringing storage in line with the stages that age has already reached."""

from collections.abc import Iterator
from typing import Final

from ud_proto.directory.ageing import Ageing
from ud_proto.directory.effects import Forget, Harden, Purge
from ud_proto.directory.entry import Entry, Stage
from ud_proto.directory.store import Store
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import Atom

# About 10 ms of purging.
_ENTRIES_PER_SLICE: Final = 250
# About 10 ms of passing over entries that hold nothing to collect.
_SCANNED_PER_SLICE: Final = 50_000


def collection_slices(store: Store) -> Iterator[list[Entry]]:
    """Give each slice to ``collect``, in a transaction of its own. Other work may run between."""
    entries = list(store.entries.values())
    for start in range(0, len(entries), _SCANNED_PER_SLICE):
        due = [
            entry
            for entry in entries[start : start + _SCANNED_PER_SLICE]
            if entry.may_hold_absences or entry.stage is not Stage.ALIVE
        ]
        for first in range(0, len(due) or 1, _ENTRIES_PER_SLICE):
            yield due[first : first + _ENTRIES_PER_SLICE]


def collect(tx: Transaction, entries: list[Entry]) -> None:
    """Harden and purge aged tombstones, and forget aged absences."""
    store = tx.store
    ageing = Ageing(store, tx.at_us, tx.frame.running_us)
    restore_us, purge_us = ageing.windows
    for entry in entries:
        if store.entries.get(entry.id) is not entry:
            continue
        age_us = 0 if entry.stage is Stage.ALIVE else ageing.tombstone_age_us(entry)
        if age_us > purge_us:
            _purge(tx, entry)
        elif age_us > restore_us and entry.stage is Stage.DELETED:
            tx.apply(Harden(entry.id))
        elif entry.may_hold_absences:
            aged = [
                a.slot for a in entry.atoms() if a.value is None and ageing.age_us(a) > purge_us
            ]
            if aged:
                tx.apply(Forget(entry.id, aged))


def _purge(tx: Transaction, entry: Entry) -> None:
    for holder, attribute in list(tx.store.back_references.holders(entry.id)):
        if holder is not entry:
            slots = holder.references(attribute)
            held = slots.get(entry.id) or slots[None]
            absence = Atom(
                attribute, held.key, None, None, True, held.version + 1, tx.at_us, tx.origin
            )
            tx.write(holder, [absence])
    tx.apply(Purge(entry.id))
