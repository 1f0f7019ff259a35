"""Sends together the answers that one pass of the event loop makes for several clients.

A send that wakes its reader costs a fifth of a look-up. Sends that follow each other closely wake
a client with many connections only once, and leave the processor's caches to the look-ups.
"""

import asyncio
from typing import Final, Protocol

# Past this, waiting gains nothing, and the clients could be working on what they have.
_MAX_WAITING: Final = 16


class Sender(Protocol):
    def send_held_answer(self) -> None: ...


class Outbox:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._waiting: list[Sender] = []
        self._last_id = 0  # not the sender itself, which would outlive its connection

    def post(self, sender: Sender) -> None:
        """Its answer leaves before the loop next waits."""
        if id(sender) == self._last_id:  # it is alone, and has nobody to wait for
            sender.send_held_answer()
            return
        self._last_id = id(sender)
        if not self._waiting:
            self._loop.call_soon(self._send_all)
        self._waiting.append(sender)
        if len(self._waiting) == _MAX_WAITING:
            self._send_all()

    def _send_all(self) -> None:
        waiting, self._waiting = self._waiting, []
        for sender in waiting:
            sender.send_held_answer()
