"""Holding back whatever a peer could rely on until the disk has it."""

from collections import deque
from collections.abc import Callable

from ud_proto.directory.node import Node


class DurabilityGate:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._waiting: deque[tuple[int, Callable[[], None]]] = deque()

    def defer(self, action: Callable[[], None]) -> None:
        """Runs it once all that has been logged so far is durable, in the order given."""
        self._waiting.append((self._node.log_position, action))

    def clear(self) -> None:
        """The disk has refused what these were waiting for."""
        self._waiting.clear()

    def release(self, durable_position: int) -> None:
        # With a backlog nothing becomes durable, and sessions say only what already is.
        if self._node.backlog_from is not None:
            durable_position = self._node.log_position
        while self._waiting and self._waiting[0][0] <= durable_position:
            self._waiting.popleft()[1]()
