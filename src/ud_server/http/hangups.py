"""Finds the clients that have gone while their requests are being worked on.

Nothing waits on a socket during that time, so the server's watchdog asks the kernel. A quick
request thus pays nothing.
"""

from collections.abc import Iterable, Iterator

from ud_server.http.wire import Wire
from ud_server.runtime.ended_input import with_ended_input


def hung_up(wires: Iterable[Wire]) -> Iterator[Wire]:
    by_descriptor = {}
    for wire in wires:
        if wire.tcp.is_open:
            by_descriptor[wire.tcp.socket.fileno()] = wire
        else:
            yield wire  # the event loop saw a reset, and closed it
    for descriptor in with_ended_input(by_descriptor):
        if not by_descriptor[descriptor].may_still_read():
            yield by_descriptor[descriptor]
