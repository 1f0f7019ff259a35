"""What this node holds, in the order of its own USNs, down to single values."""

from collections.abc import Collection, Iterable, Iterator
from typing import Final

from ud_proto.merge import Atom
from ud_proto.steps import PAUSE, Steps, finish
from ud_proto.store.entry import Entry

# Rows are kept in blocks of 64 USNs: a row goes in constant time, and a scan starts anywhere. A
# larger block would waste more where later writes have left only one of its rows.
_BLOCK_BITS: Final = 6
_BLOCK_ROWS: Final = 1 << _BLOCK_BITS
# About 2 ms.
_LOADED_PER_SLICE: Final = 10_000


class ChangeIndex:
    """One row for each USN that still has an atom. A USN belongs to a single entry."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[Entry | None]] = {}
        self._loose: dict[int, list[Atom]] = {}
        self._unfiled: list[Entry] = []  # loaded, and their packed atoms may lack rows

    @property
    def loose_rows(self) -> int:
        return len(self._loose)

    def rows(self, after_usn: int, up_to_usn: int) -> Iterator[tuple[int, Entry]]:
        """Do not write to the store while iterating; start again from the last USN instead."""
        if self._unfiled:
            finish(self.finish_loading())
        for number in range(after_usn >> _BLOCK_BITS, (up_to_usn >> _BLOCK_BITS) + 1):
            if block := self._blocks.get(number):
                for usn, entry in enumerate(block, number << _BLOCK_BITS):
                    if entry is not None and after_usn < usn <= up_to_usn:
                        yield usn, entry

    def has_loose(self, usn: int) -> bool:
        return usn in self._loose

    def atoms(self, usn: int, entry: Entry) -> list[Atom]:
        """The atoms of one row."""
        loose = self._loose.get(usn, [])
        if usn not in (usns := entry.packed_usns):
            return list(loose)
        if len(usns) == 1:
            return entry.packed_atoms() + loose
        return [atom for atom in entry.packed_atoms() if atom.local_usn == usn] + loose

    def update(self, entry: Entry, removed: Collection[Atom], loose: Collection[Atom]) -> None:
        """``loose`` are the added atoms that the entry did not pack."""
        packed_usns = entry.packed_usns
        for atom in removed:
            usn = atom.local_usn
            if (row := self._loose.get(usn)) and atom in row:
                row.remove(atom)
                if not row:
                    del self._loose[usn]
            if usn not in self._loose and usn not in packed_usns:
                self._drop_row(usn)
        for usn in packed_usns:
            self.add_row(usn, entry)
        for atom in loose:
            usn = atom.local_usn
            if usn in self._loose:
                self._loose[usn].append(atom)
            else:
                self._loose[usn] = [atom]
                self.add_row(usn, entry)

    def replace_packed(self, entry: Entry, former_usn: int, usn: int) -> None:
        """``update`` for one packed atom that has taken the place of another."""
        if former_usn not in entry.packed_usns and former_usn not in self._loose:
            self._drop_row(former_usn)
        self.add_row(usn, entry)

    def move_rows(self, entry: Entry, former_usns: Iterable[int]) -> None:
        """Follow an entry without loose atoms, whose packed ones were at these USNs."""
        for usn in former_usns:
            self._drop_row(usn)
        for usn in entry.packed_usns:
            self.add_row(usn, entry)

    def load(self, entries: list[Entry]) -> None:
        """Their packed atoms get rows by ``finish_loading``, or when rows are first read.

        A write need not wait for that: an entry is filed by what it holds when its turn comes.
        """
        self._unfiled = entries.copy()

    def finish_loading(self) -> Steps[None]:
        while self._unfiled:
            self._add_packed_rows(self._unfiled[-_LOADED_PER_SLICE:])
            del self._unfiled[-_LOADED_PER_SLICE:]
            yield PAUSE

    def _add_packed_rows(self, entries: Iterable[Entry]) -> None:
        """``add_row`` for the packed atoms of each. Neighbours mostly share a block."""
        number, block = -1, list[Entry | None]()
        for entry in entries:
            for usn in entry.packed_usns:
                if usn >> _BLOCK_BITS == number:
                    block[usn % _BLOCK_ROWS] = entry
                else:
                    self.add_row(usn, entry)
                    block = self._blocks[number := usn >> _BLOCK_BITS]

    def add_row(self, usn: int, entry: Entry) -> None:
        try:
            block = self._blocks[usn >> _BLOCK_BITS]
        except KeyError:
            block = self._blocks[usn >> _BLOCK_BITS] = [None] * _BLOCK_ROWS
        block[usn % _BLOCK_ROWS] = entry

    def _drop_row(self, usn: int) -> None:
        if block := self._blocks.get(usn >> _BLOCK_BITS):
            block[usn % _BLOCK_ROWS] = None
            if not any(block):
                del self._blocks[usn >> _BLOCK_BITS]
