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

    def release(self, durable_position: int) -> None:
        while self._waiting and self._waiting[0][0] <= durable_position:
            self._waiting.popleft()[1]()
