"""Drives a node's large writes, a slice at a time, while other writes wait."""

import anyio

from ud_server.runtime.clock import now
from ud_server.runtime.runner import Runner

# A request takes several passes of the loop, and should not have a slice between each two.
_REST_S = 0.002


async def drive_large_writes(runner: Runner) -> None:
    """Until cancelled. A write that is under way is then finished in one go."""
    node, begun = runner.log.node, anyio.Event()

    def begin() -> None:
        runner.hold_writes()
        begun.set()

    node.on_large_write = begin
    try:
        while True:
            await begun.wait()
            begun = anyio.Event()
            # The log notes the store's USN as durable, so it must have nothing left to write.
            await runner.log.synced()
            while node.large_write is not None:
                node.large_write.advance(now().wall_us)
                await anyio.sleep(_REST_S)
            runner.release_writes()
    finally:
        node.on_large_write = None
        if node.large_write is not None:
            node.large_write.finish()
        runner.release_writes()
