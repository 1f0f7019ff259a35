"""A channel between two simulated machines."""

from collections import deque
from collections.abc import Callable

from ud_proto.testing.machine import Machine


class End:
    """One machine's session, and the messages on their way out of it."""

    def __init__(self, machine: Machine, peer: Machine) -> None:
        self.machine = machine
        self.session = machine.replicator.open(peer.store.state.machine_id, machine.now)
        self.sent: list[bytes] = []  # all that has been delivered
        self._queue: deque[tuple[int, bytes]] = deque()

    @property
    def in_flight(self) -> int:
        return len(self._queue)

    def poll(self) -> bool:
        """Build one message, if there is anything to say."""
        message = self.session.poll_message(self.machine.now)
        if message is not None:
            self._queue.append((self.machine.node.log_position, message))
        return message is not None

    def take(self) -> bytes | None:
        """The next message, once what it rests on is durable."""
        if not self._queue or self._queue[0][0] > self.machine.durable_position:
            return None
        self.sent.append(self._queue.popleft()[1])
        return self.sent[-1]


class Link:
    def __init__(self, one: Machine, other: Machine, on_message: Callable[[bytes], None]) -> None:
        self._on_message = on_message
        self.ends = {one: End(one, other), other: End(other, one)}

    def opposite(self, machine: Machine) -> End:
        return next(end for end in self.ends.values() if end.machine is not machine)

    def deliver(self, sender: Machine) -> bool:
        """Hand over one message that is ready to go."""
        message = self.ends[sender].take()
        if message is not None:
            self.inject(sender, message)
        return message is not None

    def inject(self, sender: Machine, message: bytes) -> None:
        self._on_message(message)
        receiver = self.opposite(sender)
        receiver.session.handle_message(message, receiver.machine.now)

    def step(self, sender: Machine) -> bool:
        """Build, sync and deliver one message. Returns whether there was one."""
        if not self.ends[sender].in_flight:
            self.ends[sender].poll()
        sender.fsync()
        return self.deliver(sender)

    def close(self) -> None:
        for end in self.ends.values():
            end.session.close()
