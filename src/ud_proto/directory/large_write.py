"""A delete, restore or shred of a large subtree: one transaction and one frame, made in slices.

Meanwhile nothing else writes, and the store's ``Curtain`` keeps readers from seeing a part of it.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, Final, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction, decode_undo
from ud_proto.errors import StorageFailed
from ud_proto.steps import AWAIT_WRITABLE, Steps, finish, next_step
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry
from ud_proto.wal.log import GAP, next_block_in_slices

T = TypeVar("T")

# About 30 ms in one go.
MAX_SMALL_SUBTREE: Final = 1000
_ARRAY_32, _MAP_32 = b"\xdd", b"\xdf"

Operation = Callable[[Transaction, Entry, Curtain | None], Steps[None]]
"""Given a curtain, it covers what it writes. Its pauses are the ends of the slices."""
Work = Callable[[Curtain], Steps[None]]


def write_subtree(node: Node, tx: Transaction, top: Entry, operation: Operation) -> Steps[None]:
    """Carry out an operation in a transaction that has not been entered."""
    if is_large(node, [top]):
        yield from write_in_slices(node, tx, partial(operation, tx, top))
    else:
        with tx:
            finish(operation(tx, top, None))


def write_in_slices(node: Node, tx: Transaction, work: Work) -> Steps[None]:
    """It is left to the node's driver, so it ends even if its client goes."""
    assert node.on_large_write is not None
    node.large_write = write = LargeWrite(node, tx, work)
    node.on_large_write()
    yield AWAIT_WRITABLE
    assert node.large_write is not write
    if write.error is not None:
        raise write.error


def between_large_writes(node: Node, steps: Steps[T]) -> Steps[T]:
    """The same work, but none of it is done while a large write is under way."""
    result = None
    while True:
        while node.large_write is not None:
            yield AWAIT_WRITABLE
        try:
            step = next_step(steps, result)
        except StopIteration as done:
            value: T = done.value
            return value
        result = yield step


def is_large(node: Node, tops: Iterable[Entry]) -> bool:
    """Whether a write to these subtrees should be made in slices, and can be."""
    # The audit log takes a frame only as a whole.
    if node.on_large_write is None or node.store.audit.is_kept:
        return False
    size = 0
    for top in tops:
        found = [top]
        for entry in found:
            children = node.store.tree.stored_children(entry.id)
            if size + len(found) + len(children) > MAX_SMALL_SUBTREE:
                return True
            found += (child for child in children if child is not top)
        size += len(found)
    return False


class _Encoded:
    """A list or a dictionary that is kept as the pieces of its msgpack form."""

    def __init__(self, kind: bytes) -> None:
        self.count = 0
        self._kind = kind
        self._pieces: deque[bytes] = deque()

    def take(self, items: list[Any] | dict[str, Any]) -> None:
        """Leaves ``items`` empty."""
        count = len(items)
        header_bytes = 1 if count < 16 else 3 if count < 1 << 16 else 5
        self._pieces.append(msgpack.encode(items)[header_bytes:])
        self.count += count
        items.clear()

    def drain(self) -> Iterator[bytes]:
        """Its encoded form, freeing each piece in turn."""
        yield self._kind + self.count.to_bytes(4)
        while self._pieces:
            yield self._pieces.popleft()


class LargeWrite:
    """What each slice wrote is encoded at once. As objects it would lie scattered among what the
    entries keep, and Python could never give its memory back to the system."""

    def __init__(self, node: Node, tx: Transaction, work: Work) -> None:
        self.error: Exception | None = None
        self._node, self._tx = node, tx
        self._now_us = tx.at_us
        self._curtain = tx.store.derived(Curtain)
        self._curtain.in_use = True
        self._effects, self._replaced = _Encoded(_ARRAY_32), _Encoded(_ARRAY_32)
        self._groups = _Encoded(_MAP_32)
        self._undo: list[bytes] | None = []
        tx.log = lambda frame: None
        self._slices = self._run(work(self._curtain))

    def advance(self, now_us: int) -> None:
        self._now_us = now_us
        next(self._slices, None)

    def finish(self) -> None:
        for _ in self._slices:
            pass

    def _run(self, steps: Steps[None]) -> Generator[None, None, None]:
        try:
            for _ in self._work(steps):
                with self._curtain.down():
                    yield
        finally:
            self._curtain.uncover(self._now_us)
            self._node.large_write = None

    def _work(self, steps: Steps[None]) -> Iterator[None]:
        tx = self._tx
        try:
            with tx:
                for _ in steps:
                    self._take_slice()
                    yield
                self._take_slice()
        except Exception as error:
            self.error = error
            if self._undo is not None and tx.take_undo() is not None:
                yield from self._take_back(self._undo)
                return
        self._undo = None
        self._take_slice()  # the journal, or what cannot be undone
        yield from self._commit()

    def _take_slice(self) -> None:
        tx = self._tx
        if (undo := tx.take_undo()) is None:
            self._undo = None
        elif self._undo is not None:
            self._undo.append(msgpack.encode(undo))
        tx.store.state.note_revocations(tx.frame)
        self._effects.take(tx.frame.effects)
        self._replaced.take(tx.provenance.replaced)
        self._groups.take(tx.provenance.groups)

    def _take_back(self, pieces: list[bytes]) -> Iterator[None]:
        while pieces:
            if steps := decode_undo(pieces.pop()):
                for step in reversed(steps):
                    self._tx.store.undo_change(*step)
                yield

    def _commit(self) -> Iterator[None]:
        tx, node = self._tx, self._node
        yield
        block = b""
        if self._effects.count:
            provenance = replace(tx.provenance, number=node.log_position, replaced=GAP, groups=GAP)
            frame = replace(tx.frame, effects=GAP, provenance=provenance)
            fillings = self._effects.drain(), self._replaced.drain(), self._groups.drain()
            block = yield from next_block_in_slices(tx.store, frame, *fillings)
        if node.store is not tx.store or node.storage_failure is not None:
            self.error = StorageFailed(node.storage_failure or "the disk refused a write")
        elif block:
            tx.store.state.running_us = tx.frame.running_us
            node.log_block(block)
