"""Whether a reader of the change feed still has the view that its cursor was made for.

The feed names only what its reader may read. So where an object has left the view, all that it can
say is to start again.
"""

from collections import deque
from collections.abc import Sequence
from hashlib import blake2b
from itertools import takewhile
from typing import Final, NamedTuple

from ud_proto.access.rights import Rights, inheritance
from ud_proto.errors import CursorExpired
from ud_proto.merge import PLACEMENT, Atom, split_placement
from ud_proto.store.entry import Entry
from ud_proto.store.feed import START_AGAIN, Position, position_of
from ud_proto.store.store import Store

# Going through this many of either takes some tens of milliseconds.
MAX_MOVES_KEPT: Final = 10_000
MAX_USNS_SEARCHED: Final = 10_000


def resume(rights: Rights, cursor: str) -> Position:
    """Where this reader goes on from. Raises ``CursorExpired``."""
    state, view = rights.store.state, _fingerprint(rights)
    position = position_of(state, cursor, view)
    if position.view != view or _may_have_lost_sight(rights, position.view_usn):
        raise CursorExpired(f"what you may read has changed since this cursor: {START_AGAIN}")
    return position._replace(view_usn=state.usn)


def _fingerprint(rights: Rights) -> int:
    """Of all that decides what the reader sees, but for moves. It is 0 for one that sees all."""
    if rights.sees_all:
        return 0
    parts = [*rights.hidden]
    if not rights.reads_all:
        entries = rights.store.entries
        parts += [f"self {rights.principal}", *(f"grant {guid}" for guid in rights.grants)]
        # A merge puts these in /LostAndFound without any write to them.
        for guid in rights.store.tree.displaced:
            parent = entries.get(entries[guid].parent or "")
            if parent and rights.can_read(parent):
                parts.append(f"displaced {guid}")
    return int.from_bytes(blake2b("\0".join(sorted(parts)).encode(), digest_size=7).digest()) + 1


def _may_have_lost_sight(rights: Rights, after_usn: int) -> bool:
    if rights.reads_all or not rights.grants:
        return False
    store, granted = rights.store, rights.grants.keys()
    recent = store.derived(_RecentMoves)
    if after_usn >= recent.known_after_usn:
        moves = takewhile(lambda move: move.usn > after_usn, reversed(recent.moves))
        return any(granted.isdisjoint(m.after) and not granted.isdisjoint(m.before) for m in moves)
    # An atom does not say where its object was before, so any that is now out of sight counts.
    return store.state.usn - after_usn > MAX_USNS_SEARCHED or any(
        _was_moved(entry, usn) and not rights.can_read(entry)
        for usn, entry in store.changes.rows(after_usn, store.state.usn)
    )


def _was_moved(entry: Entry, usn: int) -> bool:
    atom = entry.atom(PLACEMENT)
    return atom is not None and atom.local_usn == usn and atom.at_us != entry.created_us


class _Move(NamedTuple):
    """With the containers whose grants reached the object before it, and those that do after."""

    usn: int
    before: tuple[str, ...]
    after: tuple[str, ...]


class _RecentMoves:
    """The changes of parent since a reader first asked. They are kept only in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.moves: deque[_Move] = deque()
        self.known_after_usn = store.state.usn
        store.observers.append(self._observe)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if (old := _placement(removed)) is None or (new := _placement(added)) is None:
            return
        store, moves = self._store, self.moves
        if old.local_usn > store.state.usn:  # a failed transaction is being undone
            if moves and moves[-1].usn == old.local_usn:
                moves.pop()
            return
        parent = store.entries.get(split_placement(old)[0] or "")
        if parent is not None and parent.id != entry.parent:
            moves.append(_Move(new.local_usn, self._above(parent), self._above(entry)))
            if len(moves) > MAX_MOVES_KEPT:
                self.known_after_usn = moves.popleft().usn

    def _above(self, entry: Entry) -> tuple[str, ...]:
        return (*inheritance(self._store, entry),)


def _placement(atoms: Sequence[Atom]) -> Atom | None:
    for atom in atoms:
        if atom.attribute == PLACEMENT:
            return atom
    return None
