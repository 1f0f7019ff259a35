"""One simulated machine: a real node, its disk and its clock."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Final, NamedTuple

import orjson
from attrs import define

from ud_proto.api.dispatch import Api
from ud_proto.api.http import Request, Response
from ud_proto.clock import Entropy, Now
from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.node import Node
from ud_proto.replication import Replicator
from ud_proto.store.store import Store
from ud_proto.testing.disk import Disk

_EPOCH_US: Final = 1_800_000_000_000_000


@define
class Time:
    """The true time, which no node can read."""

    elapsed_us: int = 0


class Frozen(NamedTuple):
    """A running machine, as a snapshot of a virtual machine holds it."""

    disk: Disk
    replicator: Replicator


class Machine:
    def __init__(
        self, name: str, disk: Disk, time: Time, entropy: Entropy, max_chunk_bytes: int
    ) -> None:
        self.name = name
        self.disk = disk
        self.clock_error_us = 0
        self.running = False
        self.durable_position = 0
        self.on_durable: Callable[[bytes], None] = lambda frames: None
        self._time = time
        self._entropy = entropy
        self.max_chunk_bytes = max_chunk_bytes
        self.boot()

    def __repr__(self) -> str:
        return self.name

    @property
    def store(self) -> Store:
        return self.node.store

    @property
    def now(self) -> Now:
        elapsed_us = self._time.elapsed_us
        return Now(_EPOCH_US + elapsed_us + self.clock_error_us, elapsed_us)

    def boot(self) -> None:
        store, self.disk = self.disk.recover()
        self.node = Node(store, self.now, self._entropy)
        install_at_boot(self.node, self.now)
        self.api = Api(self.node, admin_token=None)
        self.replicator = Replicator(self.node, self.now, max_chunk_bytes=self.max_chunk_bytes)
        self.running, self.durable_position = True, 0
        self._compacted_erasures = 0

    def fsync(self) -> None:
        if self.durable_position < self.node.log_position:
            self.durable_position = self.node.log_position
            self._append(self.node.take_log())

    def crash(self, written: float = 0.0) -> None:
        """Lose power, with this fraction of the bytes that were not yet synced on the disk."""
        tail = self.node.take_log()
        self.running = False
        self._append(tail[: int(len(tail) * written)])

    def stop(self) -> None:
        self.node.record_running_time(self.now)
        self.fsync()
        self.running = False

    def restart(self) -> None:
        self.stop()
        self.boot()

    def freeze(self) -> Frozen:
        self.fsync()
        return Frozen(self.disk, deepcopy(self.replicator, {id(self.node): self.node}))

    def thaw(self, frozen: Frozen) -> None:
        """Put back its memory and its disk, once, with no boot. Cut its links first."""
        self.fsync()
        self.node.store, self.disk = frozen.disk.recover()
        self.api, self.replicator = Api(self.node, admin_token=None), frozen.replicator
        self._compacted_erasures = 0

    def compact(self) -> None:
        self.fsync()
        self.disk, self._compacted_erasures = self.disk.compacted(), self.store.erasures

    def pay_erasure_debt(self) -> None:
        """As a daemon does, this compacts only if the node says that it must."""
        self.fsync()
        if self.store.erasures > self._compacted_erasures:
            self.compact()

    def send(
        self, method: str, target: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> Response:
        """A request to ``/api/{target}``. A write is acknowledged only by the next ``fsync``."""
        headers = {"content-type": "application/json", **(headers or {})}
        content = b"" if body is None else orjson.dumps(body)
        return self.api.answer(Request(method, f"/api/{target}", headers, content), self.now)

    def _append(self, frames: bytes) -> None:
        self.disk = self.disk.appended(frames)
        self.on_durable(frames)
