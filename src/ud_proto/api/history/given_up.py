"""The writes that a salvage gave up and that no peer sent back. Only the history still has them."""

from collections.abc import Iterable

from ud_proto.directory.transaction import Transaction
from ud_proto.history.events import Edit, Written
from ud_proto.history.settling import peers_of
from ud_proto.merge import Slot, Vector, without
from ud_proto.replication.puller import CompletedPulls
from ud_proto.replication.unsent_reports import report_unsent
from ud_proto.replication.wording import is_secret
from ud_proto.store.journal import SALVAGE_SETTLED, SALVAGED
from ud_proto.store.knobs import windows
from ud_proto.store.store import Store


def unsettled_salvage_us(store: Store) -> int | None:
    """The earliest time of a write that a salvage may have given up, until those are reported."""
    since_us = None
    for entry in store.journal:
        if entry.kind == SALVAGE_SETTLED:
            since_us = None
        elif entry.kind == SALVAGED and since_us is None:
            # The vector need not remember an invocation that is older.
            since_us = entry.at_us - windows(store).purge_us
    return since_us


def has_all_back(store: Store) -> bool:
    return store.state.quarantine is None and peers_of(store) <= store.derived(CompletedPulls).peers


def writes_taken_in(store: Store) -> Vector:
    return store.state.once_seen | store.state.vector()


def last_edits(events: Iterable[Written]) -> list[tuple[str, Edit]]:
    """Each with its object, oldest first. One that a later write replaced is no loss."""
    last: dict[tuple[str, Slot], Edit] = {}
    for event in sorted(events, key=lambda event: (event.at_us, event.position)):
        for edit in event.edits:
            last[event.object, edit.new.slot] = edit
    return [(guid, edit) for (guid, _), edit in last.items()]


def journal_given_up(tx: Transaction, edits: Iterable[tuple[str, Edit]]) -> int:
    """Returns how many were lost."""
    store, lost = tx.store, 0
    for guid, edit in edits:
        atom = edit.new
        # An erasure has left an empty text in the place of its value.
        if (
            edit.withheld
            and atom.value == ""
            and not (atom.is_structural or is_secret(store, atom))
        ):
            continue
        entry = store.entries.get(guid)
        held = entry.atom(*atom.slot) if entry else None
        # A pull that broke off leaves atoms that no vector covers.
        if guid in store.latched or (held and held.stamp == atom.stamp):
            continue
        if atom.value is None and (held is None or held.value is None):
            continue
        if left := without(atom, store.latched):
            report_unsent(tx, store, guid, left, "its node's log was salvaged")
            lost += 1
    return lost


def settle_salvage(tx: Transaction, lost: int) -> None:
    tx.journal(
        SALVAGE_SETTLED,
        f"every peer has sent back what it had. Changes listed as write-unsent: {lost:,}",
    )
