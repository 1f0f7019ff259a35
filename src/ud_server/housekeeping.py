"""What a daemon does unasked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from ud_proto.access.uniqueness import index_claims_in_use
from ud_proto.directory import collection
from ud_proto.directory.large_write import between_large_writes
from ud_proto.errors import NotReady, RollbackQuarantine, StorageFailed
from ud_server.daemon import Daemon
from ud_server.runtime.clock import now
from ud_server.runtime.large_writes import drive_large_writes

# An aged tombstone must leave the files within two minutes, and the rebuild needs its share.
COLLECTION_INTERVAL_S = 45.0
# A crash forgets this much running time, which only makes tombstones last that much longer.
_RUNNING_TIME_INTERVAL_S = 600.0
# The clients that have been waiting for a start are answered first.
_INDEXING_DELAY_S = 0.05


@asynccontextmanager
async def keeping_house(daemon: Daemon) -> AsyncIterator[None]:
    async with anyio.create_task_group() as background:
        background.start_soon(collect_garbage, daemon)
        background.start_soon(record_running_time, daemon)
        background.start_soon(drive_large_writes, daemon.runner)
        background.start_soon(finish_indexes, daemon)
        yield
        background.cancel_scope.cancel()


async def finish_indexes(daemon: Daemon) -> None:
    await anyio.sleep(_INDEXING_DELAY_S)
    await daemon.runner.run(daemon.node.store.finish_indexes())
    await daemon.runner.run(index_claims_in_use(daemon.node.store))


async def collect_garbage(daemon: Daemon) -> None:
    node = daemon.node
    while True:
        await anyio.sleep(COLLECTION_INTERVAL_S)
        with suppress(StorageFailed, RollbackQuarantine, NotReady):
            steps = collection.collect_garbage(
                node.store, lambda: node.transaction(now(), action="gc")
            )
            await daemon.runner.run(between_large_writes(node, steps))


async def record_running_time(daemon: Daemon) -> None:
    while True:
        await anyio.sleep(_RUNNING_TIME_INTERVAL_S)
        await daemon.runner.await_writable()
        daemon.node.record_running_time(now())
