"""Garbage collection: bringing storage in line with the stages that age has already reached."""

from collections.abc import Callable, Generator, Iterator, Sequence
from math import inf
from typing import Final, NamedTuple

from ud_proto.directory.transaction import Transaction
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.ageing import Ageing
from ud_proto.store.effects import Forget, Harden, Purge, Retire
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.hardening import hardened
from ud_proto.store.knobs import windows
from ud_proto.store.other_versions import other_versions
from ud_proto.store.store import Store

# About 4 ms of hardening or purging. A request can wait for four slices.
_ENTRIES_PER_SLICE: Final = 100
# About 4 ms of reading certificates.
_READ_PER_SLICE: Final = 1_000
# Finding which vector entries can retire reads every atom, so it is done this often a window.
_RETIREMENTS_PER_WINDOW: Final = 10


class Slice(NamedTuple):
    entries: Sequence[Entry] = ()
    retiring: list[str] | None = None


def collect_garbage(store: Store, transaction: Callable[[], Transaction]) -> Steps[None]:
    """Each slice of the work opens a transaction of its own."""
    for work in _slices(store):
        with transaction() as tx:
            _collect(tx, work)
        yield PAUSE


def _slices(store: Store) -> Iterator[Slice]:
    if not store.state.joined:
        return  # it may not have the knobs yet
    yield from map(Slice, slices([*store.dead.values()], _ENTRIES_PER_SLICE))
    for some in slices([*store.with_absences.values()], _ENTRIES_PER_SLICE):
        yield Slice([entry for entry in some if entry.stage is Stage.ALIVE])
    if dead := _dead_invocations(store):
        yield Slice(retiring=(yield from _uncited(store, dead)))


def _collect(tx: Transaction, work: Slice) -> None:
    """Harden and purge aged tombstones, forget aged absences and retire dead invocations."""
    store = tx.store
    ageing = Ageing(store, tx.at_us, tx.frame.running_us)
    restore_us = ageing.windows.restore_us
    # A peer that waits for an upgrade would have to rejoin if a deletion were purged meanwhile.
    purge_us = inf if other_versions(store) else ageing.windows.purge_us
    for entry in work.entries:
        if store.entries.get(entry.id) is not entry:
            continue
        age_us = 0 if entry.stage is Stage.ALIVE else ageing.tombstone_age_us(entry)
        if age_us > purge_us and entry.id not in store.state.set_aside:
            _purge(tx, entry)
        elif age_us > restore_us:
            if any(hardened(store, atom) != atom for atom in entry.atoms()):
                tx.apply(Harden(entry.id))
        elif entry.may_hold_absences:
            aged = [
                a.slot for a in entry.atoms() if a.value is None and ageing.age_us(a) > purge_us
            ]
            if aged:
                tx.apply(Forget(entry.id, aged))
    if work.retiring is not None:
        still_dead = _dead_invocations(store)
        tx.apply(Retire([i for i in work.retiring if i in still_dead], tx.frame.running_us))


def _purge(tx: Transaction, entry: Entry) -> None:
    for holder, attribute in list(tx.store.back_references.holders(entry.id)):
        if holder is not entry:
            slots = holder.references(attribute)
            tx.write(holder, [tx.absence(slots.get(entry.id) or slots[None])])
    tx.apply(Purge(entry.id))


def _dead_invocations(store: Store) -> set[str]:
    """Those that stood still for a whole window while others went on.

    A node in touch uses a USN for every write that it takes, so in a domain that is merely
    idle nothing looks dead.
    """
    state, purge_us = store.state, windows(store).purge_us
    if other_versions(store):
        return set()  # such a peer has not stood still; it only cannot be heard
    if state.running_us - state.retired_us < purge_us // _RETIREMENTS_PER_WINDOW:
        return set()
    latest_us = max(state.grew_us.values(), default=0)
    return {i for i, grew_us in state.grew_us.items() if latest_us - grew_us > purge_us}


def _uncited(store: Store, invocations: set[str]) -> Generator[Slice, None, list[str]]:
    """An entry must stay while an atom cites it, or that atom would look new to everyone."""
    for entries in slices(list(store.entries.values()), _READ_PER_SLICE):
        for entry in entries:
            for atom in entry.atoms():
                invocations -= {atom.origin, atom.cert_invocation, *dict(atom.absorbed or ())}
        if not invocations:
            break
        yield Slice()
    return sorted(invocations)
