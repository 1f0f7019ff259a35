"""One replica: its store, and the log frames that its driver has yet to make durable."""

from collections.abc import Callable
from typing import Final, NamedTuple, Protocol

from ud_proto.access.rights import Rights
from ud_proto.clock import US_PER_SECOND, Entropy, Now
from ud_proto.directory.lookup import check_not_cut_off
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import RollbackQuarantine, StorageFailed
from ud_proto.merge import Vector
from ud_proto.naming import new_guid
from ud_proto.store.effects import Bookmark, Frame, Invocation, Provenance
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.wal.log import next_block

# A smaller step back is ridden out, so that one node's writes keep their order in time. A
# larger one is a wrong clock being corrected, and is followed.
_CLOCK_STEP_US: Final = US_PER_SECOND
# Of frames that wait in memory for a disk to take writes again.
MAX_BACKLOG_BYTES: Final = 64 * 1024 * 1024


class Position(NamedTuple):
    """How far a node has got, as it tells its peers."""

    usn: int
    vector: Vector
    bookmarks: dict[str, Bookmark]


class WritesHeld(Exception):
    """A client's write came while ``Node.writes_held``. Its request waits, and then starts again.

    So a request must use up nothing, such as a one-time code, before it opens its transaction.
    """


class SlicedWrite(Protocol):
    """A ``LargeWrite``. When it has ended, it clears ``Node.large_write``."""

    def advance(self, now_us: int) -> None:
        """Do one slice."""

    def finish(self) -> None: ...


def empty_store(domain_id: str, machine_id: str, entropy: Entropy) -> Store:
    """The store of a new node. Write its snapshot first: the log is replayed on top of one."""
    return Store(NodeState(new_guid(entropy(16)), domain_id, machine_id))


class Node:
    """A store that has been booted.

    The driver appends what ``take_log`` gives to the newest WAL and syncs it. It tells nobody,
    client or peer, of a write until the ``log_position`` read after that write is durable.
    """

    def __init__(self, store: Store, now: Now, entropy: Entropy) -> None:
        self.store = store
        self.entropy = entropy
        self.log_position = 0  # frames logged since boot
        self.transactions_opened = 0  # those that changed nothing too
        self.writes_held = False  # by the driver, until peers say that this node is not rolled back
        # A driver that sets this is told of each large write. It must then hold other writes,
        # and advance that one to its end. Otherwise a write of any size is made in one go.
        self.on_large_write: Callable[[], None] | None = None
        self.large_write: SlicedWrite | None = None
        self.storage_failure: str | None = None
        # While the disk refuses writes and pulls go on in memory: how far the disk got.
        self.backlog_from: Position | None = None
        self.on_reload: list[Callable[[], None]] = []  # told when ``store`` has been replaced
        # Higher floors keep these here, since they must last exactly as long as the node.
        self.accounts: object = None  # the latest ``Accounts`` made for it
        self.heads_told: dict[str, int] = {}  # by node, the head that this invocation last sent it
        self._backlog_bytes = 0
        self.on_log: Callable[[], None] = lambda: None  # tells the driver of each new frame
        self.check_thread: Callable[[], None] = lambda: None  # for a driver that shares the node
        self._unwritten: list[bytes] = []
        self._running_base_us = store.state.running_us - now.monotonic_us
        self._last_write_us = 0
        # A folder put back from a copy must never reuse a coordinate, so every boot is a new
        # incarnation.
        self.mint_invocation(now)

    @property
    def domain_id(self) -> str:
        """The GUID of the root."""
        return self.store.state.domain_id

    @property
    def machine_id(self) -> str:
        """The name under which peers know this node."""
        return self.store.state.machine_id

    @property
    def takes_frames(self) -> bool:
        """Whether ``bookkeeping`` is possible."""
        return self.storage_failure is None or self.backlog_from is not None

    @property
    def is_backlog_full(self) -> bool:
        return self._backlog_bytes > MAX_BACKLOG_BYTES

    def position(self) -> Position:
        """Read it at once, and do not change it."""
        state = self.store.state
        return self.backlog_from or Position(state.usn, state.vector(), state.bookmarks)

    def check_storage(self) -> None:
        if self.storage_failure is not None:
            raise StorageFailed(self.storage_failure)

    def check_no_transaction(self, action: str) -> None:
        """What an open transaction has written may yet be undone."""
        if self.large_write is not None:
            self.large_write.finish()
        if self.store.tree.noticed is not None:
            raise RuntimeError(f"cannot {action} inside a transaction: leave its block first")

    def running_us(self, now: Now) -> int:
        return self._running_base_us + now.monotonic_us

    def transaction(self, now: Now, rights: Rights | None = None, action: str = "") -> Transaction:
        """For local writes, which the operations hold to the caller's ``rights``.

        Without any, the node itself is writing. ``action`` names the write in the audit log.
        Raises StorageFailed, RollbackQuarantine, NotReady or, with ``rights``, WritesHeld.
        """
        if not isinstance(now, Now):
            raise TypeError(f"now should be Now, not {type(now).__name__}")
        if not (rights is None or isinstance(rights, Rights)):
            raise TypeError("to write with a user's rights, use transaction_as(node, user, now)")
        if self.writes_held and rights:
            raise WritesHeld
        self._check_writable(self.store)
        if rights is None:
            tx = self._open(now, None, action, "", "", None)
        else:
            caller = rights.caller
            # The caller may then name another interface, or confirm that no admin need be kept.
            tx = self._open(now, caller.principal, action, "http", caller.via, caller.key_id)
            if rights.is_root_admin:
                tx.keeping_an_admin(confirmed=False)
            else:
                tx.limits = rights
        tx.check_writable = self._check_writable
        return tx

    def bookkeeping(self, now: Now, actor: str | None = None, action: str = "") -> Transaction:
        """For what originates nothing: pulled atoms, progress, the journal."""
        if not self.takes_frames:
            raise StorageFailed(self.storage_failure)
        return self._open(now, actor, action, "", "", None)

    def mint_invocation(self, now: Now, restored: bool = False) -> None:
        frame = self._frame(now, None, "")
        frame.effects.append(Invocation(new_guid(self.entropy(16)), self.store.state.usn, restored))
        self.store.replay(frame)
        self._log(frame)

    def record_running_time(self, now: Now) -> None:
        """Call now and then, and before a clean stop, so that idle time ages tombstones too."""
        if not isinstance(now, Now):
            raise TypeError(f"now should be Now, not {type(now).__name__}")
        self.check_no_transaction("record the running time")
        if self.storage_failure is None:
            self._log(self._frame(now, None, ""))

    def take_log(self) -> bytes:
        """The frames up to ``log_position`` that have not been taken yet."""
        frames, self._unwritten = self._unwritten, []
        return b"".join(frames)

    def fail_storage(self, reason: str, durable: Store | None = None) -> None:
        """Refuse writes from now on, and once it is given, read from what the disk holds."""
        if reason is None:  # which would drop the queued frames, and go on taking writes
            raise TypeError("reason should be str, not None")
        self.storage_failure = reason
        self._unwritten.clear()
        if durable is not None:
            durable.state.lineage = durable.state.lineage or self.store.state.lineage
            self._reload(durable)

    def await_storage(self, reason: str, durable: Store, now: Now) -> None:
        """``fail_storage`` for a driver that will try its disk again.

        Local writes are refused, but pulls go on, so that the node still hears of revocations.
        Their frames are the backlog. Call ``resume_storage`` once that is durable.
        """
        self.storage_failure, state = reason, durable.state
        self._unwritten.clear()
        self.store = durable
        if state.joined:
            self.backlog_from = Position(state.usn, state.vector(), dict(state.bookmarks))
        self.mint_invocation(now)  # the USNs of the refused writes will be used again
        self._reload(durable)

    def resume_storage(self) -> None:
        self.storage_failure, self.backlog_from, self._backlog_bytes = None, None, 0

    def _open(
        self, now: Now, actor: str | None, action: str, interface: str, via: str, key_id: str | None
    ) -> Transaction:
        self.transactions_opened += 1
        frame, state = self._frame(now, actor, action), self.store.state
        frame.provenance = Provenance(
            state.invocation_id, state.machine_id, 0, [], {}, interface, via, key_id
        )
        return Transaction(self.store, frame, self.entropy, self._log)

    def _check_writable(self, store: Store) -> None:
        """Asked again when a transaction is entered, which may be long after it was made."""
        self.check_thread()
        state = self.store.state
        if state.quarantine is not None:
            raise RollbackQuarantine(state.quarantine)
        if self.storage_failure is not None or state.cut_off is not None:
            self.check_storage()
            check_not_cut_off(self.store)
        if store is not self.store:
            raise RuntimeError("this transaction is over: ask the node for another")

    def _reload(self, durable: Store) -> None:
        self.store = durable
        for callback in self.on_reload:
            callback()

    def _frame(self, now: Now, actor: str | None, action: str) -> Frame:
        if self.large_write is not None:  # the rare writer that has not waited for it
            self.large_write.finish()
        behind_us = self._last_write_us - now.wall_us
        self._last_write_us = now.wall_us + (
            behind_us + 1 if 0 <= behind_us < _CLOCK_STEP_US else 0
        )
        return Frame(self._last_write_us, self.running_us(now), actor, action, [])

    def _log(self, frame: Frame) -> None:
        self.store.state.running_us = frame.running_us
        if frame.provenance:
            frame.provenance.number = self.log_position
        self.log_block(next_block(self.store, frame))

    def log_block(self, block: bytes) -> None:
        """Queue the next frame, which is already encoded. For a ``LargeWrite``."""
        self._unwritten.append(block)
        if self.backlog_from is not None:
            self._backlog_bytes += len(block)
        self.log_position += 1
        self.on_log()
