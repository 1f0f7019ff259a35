"""One replica: its store, and the log frames that its driver has yet to make durable."""

from collections.abc import Callable
from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.clock import US_PER_SECOND, Entropy, Now
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import RollbackQuarantine, StorageFailed
from ud_proto.naming import new_guid
from ud_proto.store.effects import Frame, Invocation
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.wal.log import next_block

# A smaller step back is ridden out, so that one node's writes keep their order in time. A
# larger one is a wrong clock being corrected, and is followed.
_CLOCK_STEP_US: Final = US_PER_SECOND


class WritesHeld(Exception):
    """A client's write came while ``Node.writes_held``. Its request waits, and then starts again.

    So a request must use up nothing, such as a one-time code, before it opens its transaction.
    """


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
        self.storage_failure: str | None = None
        self.on_log: Callable[[], None] = lambda: None  # tells the driver of each new frame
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

    def running_us(self, now: Now) -> int:
        return self._running_base_us + now.monotonic_us

    def transaction(self, now: Now, rights: Rights | None = None, action: str = "") -> Transaction:
        """For local writes, which the operations hold to the caller's ``rights``.

        Without any, the node itself is writing. ``action`` names the write in the audit log.
        Raises StorageFailed, RollbackQuarantine or, with ``rights``, WritesHeld.
        """
        if self.writes_held and rights:
            raise WritesHeld
        if self.store.state.quarantine is not None:
            raise RollbackQuarantine(self.store.state.quarantine)
        tx = self.bookkeeping(now, rights.caller.principal if rights else None, action)
        if rights and not rights.is_root_admin:
            tx.limits = rights
        return tx

    def bookkeeping(self, now: Now, actor: str | None = None, action: str = "") -> Transaction:
        """For what originates nothing: pulled atoms, progress, the journal."""
        if self.storage_failure is not None:
            raise StorageFailed(self.storage_failure)
        self.transactions_opened += 1
        return Transaction(self.store, self._frame(now, actor, action), self.entropy, self._log)

    def mint_invocation(self, now: Now, restored: bool = False) -> None:
        frame = self._frame(now, None, "")
        frame.effects.append(Invocation(new_guid(self.entropy(16)), self.store.state.usn, restored))
        self.store.replay(frame)
        self._log(frame)

    def record_running_time(self, now: Now) -> None:
        """Call now and then, and before a clean stop, so that idle time ages tombstones too."""
        if self.storage_failure is None:
            self._log(self._frame(now, None, ""))

    def take_log(self) -> bytes:
        """The frames up to ``log_position`` that have not been taken yet."""
        frames, self._unwritten = self._unwritten, []
        return b"".join(frames)

    def fail_storage(self, reason: str, durable: Store | None = None) -> None:
        """Refuse writes from now on, and once it is given, read from what the disk holds."""
        self.storage_failure = reason
        self._unwritten.clear()
        if durable is not None:
            durable.state.lineage = durable.state.lineage or self.store.state.lineage
            self.store = durable

    def _frame(self, now: Now, actor: str | None, action: str) -> Frame:
        behind_us = self._last_write_us - now.wall_us
        self._last_write_us = now.wall_us + (
            behind_us + 1 if 0 <= behind_us < _CLOCK_STEP_US else 0
        )
        return Frame(self._last_write_us, self.running_us(now), actor, action, [])

    def _log(self, frame: Frame) -> None:
        self.store.state.running_us = frame.running_us
        self._unwritten.append(next_block(self.store, frame))
        self.log_position += 1
        self.on_log()
