"""What a daemon does unasked."""

import gc
from contextlib import suppress

import anyio
from anyio.lowlevel import checkpoint

from ud_proto.directory.collection import collect, collection_slices
from ud_proto.directory.node import Node
from ud_proto.errors import RollbackQuarantine, StorageFailed
from ud_server.clock import now

# An aged tombstone must leave the files within two minutes, and the rebuild needs its share.
COLLECTION_INTERVAL_S = 45.0
# A crash forgets this much running time, which only makes tombstones last that much longer.
_RUNNING_TIME_INTERVAL_S = 600.0
_FREEZE_CHECK_INTERVAL_S = 0.25
_FREEZE_AFTER_OBJECTS = 5_000


async def collect_garbage(node: Node) -> None:
    while True:
        await anyio.sleep(COLLECTION_INTERVAL_S)
        with suppress(StorageFailed, RollbackQuarantine):
            for entries in collection_slices(node.store):
                with node.transaction(now(), action="gc") as tx:
                    collect(tx, entries)
                await checkpoint()


async def record_running_time(node: Node) -> None:
    while True:
        await anyio.sleep(_RUNNING_TIME_INTERVAL_S)
        node.record_running_time(now())


async def freeze_heap_as_it_grows(node: Node) -> None:
    """Keep the directory out of Python's cycle collector, whose full pass would stall requests."""
    frozen_objects = len(node.store.entries)
    while True:
        await anyio.sleep(_FREEZE_CHECK_INTERVAL_S)
        if len(node.store.entries) >= frozen_objects + _FREEZE_AFTER_OBJECTS:
            frozen_objects = len(node.store.entries)
            gc.collect()
            gc.freeze()
