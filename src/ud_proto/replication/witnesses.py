"""Checking that two nodes mean the same writes by the same USNs.

A node whose memory is put back issues some USNs twice, and a vector then covers writes that its
node never had. So a sender names a few of the atoms that it leaves out. Those are *witnesses*. A
puller that covers one must hold it, or something that beat it, or have had cause to erase it.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from ud_proto.merge import EXISTENCE, LATCH, SHORT_CHARS, Atom, covers
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry
from ud_proto.store.hardening import is_digested
from ud_proto.store.store import Store

# What was forgotten is the end of an invocation, and one write of it that still stands is enough.
_ROWS_PER_INVOCATION: Final = 16
_ATOMS_PER_ROW: Final = 4
_USNS_LOOKED_BACK: Final = 256


class Witnesses:
    """Of each invocation, the last rows that one chunk leaves out."""

    def __init__(self) -> None:
        self._rows: dict[str, deque[tuple[Entry, list[Atom]]]] = defaultdict(
            lambda: deque(maxlen=_ROWS_PER_INVOCATION)
        )

    def note(self, entry: Entry, row: list[Atom]) -> None:
        self._rows[row[-1].cert_invocation].append((entry, row))

    def look_back(self, store: Store, start_usn: int) -> None:
        """A pull leaves out what comes before its start, too."""
        for usn, entry in store.changes.rows(max(0, start_usn - _USNS_LOOKED_BACK), start_usn):
            self.note(entry, store.changes.atoms(usn, entry))

    def records(self) -> list[Change]:
        return [_record(entry, row) for rows in self._rows.values() for entry, row in rows]


def _record(entry: Entry, row: list[Atom]) -> Change:
    values = [a for a in row if a.attribute not in (EXISTENCE, LATCH) and _has_short_key(a)]
    atoms = [
        replace(atom, value=atom.value and (atom.target or ""), meta=None)
        for atom in values[-_ATOMS_PER_ROW:]
    ]
    lifecycle = filter(None, (entry.atom(EXISTENCE), entry.atom(LATCH)))
    return Change(entry.id, entry.class_id, entry.system, entry.created_us, [*lifecycle, *atoms])


def _has_short_key(atom: Atom) -> bool:
    return len(atom.key or "") <= SHORT_CHARS


def never_had(store: Store, records: Iterable[Change]) -> Iterator[Atom]:
    """The atoms of a peer that this node's vector covers, although they were never here."""
    state = store.state
    ours = state.trusted(state.vector())
    for record in records:
        if covered := [atom for atom in record.atoms if covers(ours, atom)]:
            for atom in _missing(store, record, covered):
                # Or else it, or whatever beat it, may have been purged.
                if (atom.revocation, atom.version) > state.floor(atom.attribute):
                    yield atom


def _missing(store: Store, record: Change, atoms: list[Atom]) -> list[Atom]:
    """Those that neither a merge, a shred nor a hardening accounts for."""
    lifecycle = {a.attribute: a for a in record.atoms if a.attribute in (EXISTENCE, LATCH)}
    theirs, entry = lifecycle.get(EXISTENCE), store.entries.get(record.id)
    was_never_deleted = LATCH not in lifecycle and (theirs is None or theirs.version == 1)
    if entry is None:
        return [atom for atom in atoms if atom is theirs and was_never_deleted]
    if entry.id in store.latched or entry.id in store.state.set_aside:
        return []
    if (entry.class_id, entry.system) != (record.class_id, record.system):
        return []  # a node that set the record aside has vouched for it
    existence = entry.atom(EXISTENCE)
    # After a restore every atom is certified again, so the certificates tell the truth once more.
    is_whole = (
        existence is not None
        and existence.value == "alive"
        and LATCH not in lifecycle
        and (existence.stamp == theirs.stamp if theirs else existence.version == 1)
    )
    return [
        atom
        for atom in atoms
        if (is_whole or atom.attribute in lifecycle)
        and not is_digested(atom)
        and ((held := entry.atom(*atom.slot)) is None or held.stamp < atom.stamp)
        and not _may_name_shredded(store, atom)
    ]


def _may_name_shredded(store: Store, atom: Atom) -> bool:
    """A merge drops what names a shredded object, whose latch may have been purged since."""
    named = () if atom.is_structural else filter(None, (atom.attribute, atom.target))
    return any(guid in store.latched or guid not in store.entries for guid in named)
