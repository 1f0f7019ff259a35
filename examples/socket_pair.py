"""Replication over a plain socket pair, with one thread for each node and no event loop.

A session needs an ordered, reliable channel of messages. It trusts its peer with every password
hash, so across a network that channel must also be encrypted and authenticated.
"""

import os
import socket
import time
from collections.abc import Callable
from select import select
from threading import Thread

import ud_proto as ud


def now() -> ud.Now:
    return ud.Now(time.time_ns() // 1000, time.monotonic_ns() // 1000)


class Link:
    """Carries one session's messages, each behind its length in four bytes."""

    def __init__(self, node: ud.Node, session: ud.Session, stream: socket.socket) -> None:
        self.session = session
        self._node, self._stream = node, stream
        self._incoming, self._outgoing = bytearray(), bytearray()
        stream.setblocking(False)

    def run_until(self, done: Callable[[], bool]) -> None:
        """Or until the peer hangs up."""
        while not done():
            if not self._outgoing and (message := self.session.poll_message(now())):
                self._node.take_log()  # A node with a disk stores these bytes before it sends.
                self._outgoing += len(message).to_bytes(4) + message
            due_us = None if self._outgoing else self.session.deadline_us
            wait_s = None if due_us is None else max(due_us - now().monotonic_us, 0) / 1e6
            writers = [self._stream] if self._outgoing else []
            readable, writable, _ = select([self._stream], writers, [], wait_s)
            if readable:
                if not (data := self._stream.recv(1 << 16)):
                    return self.session.close()
                self._receive(data)
            if writable:
                del self._outgoing[: self._stream.send(self._outgoing)]

    def _receive(self, data: bytes) -> None:
        self._incoming += data
        while len(self._incoming) >= (end := 4 + int.from_bytes(self._incoming[:4])):
            self.session.handle_message(bytes(self._incoming[4:end]), now())
            del self._incoming[:end]


def main() -> None:
    first = ud.new_domain(now(), os.urandom)
    with first.transaction(now()) as tx:
        for number in range(2000):
            ud.create(tx, "/", f"user{number}", "user")
    second = ud.new_replica(first.domain_id, now(), os.urandom)
    # One for the life of each node, however often it reconnects.
    at_first, at_second = ud.Replicator(first, now()), ud.Replicator(second, now())

    def connect_and_write(user: str, surname: str) -> None:
        left, right = socket.socketpair()
        with left, right:
            serving = Link(first, at_first.open(second.machine_id, now()), left)
            thread = Thread(target=serving.run_until, args=[lambda: False], daemon=True)
            thread.start()  # From here until it ends, only that thread touches the first node.

            link = Link(second, at_second.open(first.machine_id, now()), right)
            link.run_until(lambda: link.session.completed)
            with second.transaction(now()) as tx:
                ud.put_values(tx, user, "surname", surname)
            link.run_until(lambda: link.session.lag.ahead == 0)
            right.shutdown(socket.SHUT_WR)
            thread.join()
            link.session.close()
        print("the first node has", *ud.values_of(first, user, "surname"))

    connect_and_write("/user7", "Seven")
    print("the second node has", ud.path_of(second, "/user1999"))
    connect_and_write("/user8", "Eight")
    for entry in (*first.store.journal, *second.store.journal):
        print("journal:", entry.kind, entry.detail)


if __name__ == "__main__":
    main()
