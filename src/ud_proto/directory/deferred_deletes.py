"""The deletes of a large batch: each is checked in its turn, and all are written at the end.

Readers see all that is written by the time of a pause. So by the first pause after a change, every
operation of the batch must have passed its checks, and only tombstones may be left to write.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from ud_proto.directory.deletion import CheckedDelete, checking_delete, delete, writing_deletes
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError
from ud_proto.steps import Steps, finish
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import ALIVE, Entry

T = TypeVar("T")


class _Depends(Exception):
    """Takes back a write whose outcome the deletes could have changed."""


class DeferredDeletes:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._checked: list[CheckedDelete] = []
        self._tops: set[str] = set()
        self._lineages: set[str] = set()  # the tops, and all above them
        self._doomed: set[str] = set()

    def add(self, find_top: Callable[[], Entry]) -> Steps[Entry]:
        """The earlier ones are written first, in one go, if this one's outcome depends on them."""
        tx, tree = self._tx, self._tx.store.tree
        top = find_top()
        is_unusual = top.stage is not ALIVE or tx.store.is_schema_object(top)
        lineage = {above.id for above in tree.lineage(top)}
        overlaps = top.id in self._lineages or not lineage.isdisjoint(self._tops)
        if self._checked and (is_unusual or overlaps or top.id in tree.conflicted):
            finish(self.write(None))
            return (yield from self.add(find_top))
        if is_unusual:
            delete(tx, top)
            return top
        checks = checking_delete(tx, top)
        may_pause = tree.has_children(top) and not tx.frame.effects
        self._checked.append((yield from checks) if may_pause else finish(checks))
        self._tops.add(top.id)
        self._doomed.update(entry.id for entry in self._checked[-1].doomed)
        self._lineages |= lineage
        return top

    def overtake(self, write: Callable[[], T], named: Callable[[T], Iterable[str]]) -> T:
        """Make another kind of write. ``named`` gives the GUIDs of all that it was about.

        If it fails, or names what is to go, it is made again once the deletes have been written.
        """
        tx, tree = self._tx, self._tx.store.tree
        # A rival for a top's name would get that name, and lose the one that it has now.
        if self._checked and self._tops.isdisjoint(tree.conflicted):
            with suppress(DirectoryError, _Depends), tx.all_or_nothing():
                outcome = write()
                if not self._doomed.isdisjoint(named(outcome)):
                    raise _Depends
                return outcome
        finish(self.write(None))
        return write()

    def note_moved(self, entry: Entry) -> None:
        if entry.id in self._lineages:
            self._lineages.update(above.id for above in self._tx.store.tree.lineage(entry))

    def write(self, curtain: Curtain | None) -> Steps[None]:
        checked, self._checked = self._checked, []
        self._tops, self._lineages, self._doomed = set(), set(), set()
        return writing_deletes(self._tx, checked, curtain)
