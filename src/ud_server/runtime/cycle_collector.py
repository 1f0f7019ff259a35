"""Tunes Python's cycle collector for a process that holds a large directory."""

import gc
import sys
import weakref
from itertools import count
from time import process_time

import anyio

from ud_proto.directory.node import Node
from ud_proto.store.store import Store
from ud_server.runtime.allocator import return_free_pages
from ud_server.runtime.fair_queue import Slots
from ud_server.runtime.word_lists import forget_word_lists

_CYCLE_CHECK_INTERVAL_S = 0.25
_FREEZE_AFTER_GROWTH = 10_000
# A batch holds about half as many objects at once, and none is part of a cycle.
_COLLECT_AT_ONCE_AFTER_OBJECTS = 50_000
_COLLECT_SOON_AFTER_OBJECTS = 700
_PASSES_PER_FULL_PASS = 100
_CHECKS_PER_RETURN = 20  # of free pages to the system
_BUSY_CPU_S = 0.01  # between two checks: about one step of a long job
# Python 3.13 deprecates the second in favour of the first.
_clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


async def steer_cycle_collector(node: Node, threads: Slots) -> None:
    """Keep Python's cycle collector off the directory, and off a request's short-lived objects.

    A full pass over the first would stall requests, and tracing the second slows bulk writes.
    """
    gc.set_threshold(_COLLECT_AT_ONCE_AFTER_OBJECTS)
    frozen_size, store = _size(node), weakref.ref(node.store)
    replaced: weakref.ref[Store] | None = None  # until it is freed, which a request can put off
    is_busy = False
    for check in count(1):
        cpu_s = process_time()
        await anyio.sleep(_CYCLE_CHECK_INTERVAL_S)
        # It keeps a string from each step of a long job, and each pins an arena of 1 MiB. A quiet
        # node seldom clears it, or each of its few requests would have to fill it again.
        was_busy, is_busy = is_busy, process_time() - cpu_s > _BUSY_CPU_S
        if is_busy or check % _CHECKS_PER_RETURN == 0:
            _clear_type_cache()
        if check % _CHECKS_PER_RETURN == 0:
            if threads.free == threads.count:
                forget_word_lists()
            return_free_pages()
        elif was_busy and not is_busy:  # a long read leaves megabytes
            return_free_pages()
        if store() is not node.store:  # reloaded after a refused write
            replaced, store = store, weakref.ref(node.store)
            gc.unfreeze()  # or the old one, which is full of cycles, would stay for good
            gc.collect()
        young, _, passes = gc.get_count()
        has_grown = _size(node) >= frozen_size + _FREEZE_AFTER_GROWTH
        if has_grown or (replaced is not None and replaced() is None):
            frozen_size, replaced = _size(node), None
            gc.collect()
            gc.freeze()
        elif young >= _COLLECT_SOON_AFTER_OBJECTS:
            gc.collect(2 if passes >= _PASSES_PER_FULL_PASS else 1)


def _size(node: Node) -> int:
    """Grows with the containers that the directory is made of."""
    return len(node.store.entries) + node.store.changes.loose_rows
