"""Asks the kernel which clients have stopped sending, for sockets that nothing is reading."""

import select
from collections.abc import Iterable
from typing import Final

# Only Linux has the first. Elsewhere, the second tells of the end of input.
_ENDED: Final = getattr(select, "POLLRDHUP", 0) | select.POLLHUP | select.POLLERR


def with_ended_input(descriptors: Iterable[int]) -> list[int]:
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, _ENDED)
    return [descriptor for descriptor, _ in poller.poll(0)]
