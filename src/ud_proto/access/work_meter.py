"""Bounds the work of a delegate's transaction, which nothing can interrupt.

Some operations read far more than they write: a rename is checked against all that lies beneath.
One request may do that to the whole directory, but not over and over.
"""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.errors import TooLarge
from ud_proto.store.store import Store

# Room for a full batch of operations on users who are each in dozens of groups.
_BASE_ALLOWANCE: Final = 50_000
# A subtree may be moved, and then deleted.
_READS_PER_OBJECT: Final = 2


class WorkMeter:
    """The objects, memberships and absences that writes have read, for as long as the store is."""

    def __init__(self, store: Store) -> None:
        self.reads = 0


def charge(store: Store, reads: int) -> None:
    store.derived(WorkMeter).reads += reads


class Allowance:
    """Make one as a transaction of several operations opens, and ``check`` it before each."""

    def __init__(self, limits: Rights | None) -> None:
        self._meter, self._most = None, 0
        if limits is not None:
            self._meter = limits.store.derived(WorkMeter)
            objects = len(limits.store.entries)
            self._most = self._meter.reads + _BASE_ALLOWANCE + _READS_PER_OBJECT * objects

    def check(self) -> None:
        if self._meter is not None and self._meter.reads > self._most:
            raise TooLarge(
                "the operations before this one went over large subtrees or groups too often: "
                "send them in several requests"
            )
