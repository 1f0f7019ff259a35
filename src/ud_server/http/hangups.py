"""Finds the clients that have gone while their requests are being worked on.

Nothing reads from a socket during that time, so the server's watchdog asks the kernel. A quick
request thus pays nothing.
"""

import select
from collections.abc import Iterable, Iterator
from typing import Final

from ud_server.http.wire import Wire

# Only Linux has the first. Elsewhere, the second tells of the end of input.
_ENDED: Final = getattr(select, "POLLRDHUP", 0) | select.POLLHUP | select.POLLERR


def hung_up(wires: Iterable[Wire]) -> Iterator[Wire]:
    poller, by_descriptor = select.poll(), {}
    for wire in wires:
        if (descriptor := wire.socket.fileno()) < 0:
            yield wire  # the event loop saw a reset, and closed it
        else:
            by_descriptor[descriptor] = wire
            poller.register(descriptor, _ENDED)
    for descriptor, _ in poller.poll(0):
        if not by_descriptor[descriptor].may_still_read():
            yield by_descriptor[descriptor]
