"""A first sync in one process, with no network or disk: what the core alone costs."""

import gc
import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.rows import Row
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.creation import create
from ud_proto.directory.lookup import root
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.values import Value
from ud_proto.naming import new_guid
from ud_proto.replication import Replicator
from ud_proto.replication.digest import Digests
from ud_server.runtime.clock import now

APPLY_BUDGET_S_PER_USER = 2 / 100_000


def populated(users: int) -> Node:
    node = Node(first_store(os.urandom), now(), os.urandom)
    create_domain(node, now(), machine_name="first")
    with node.transaction(now()) as tx:
        top = root(node.store)
        units = [
            create(tx, top, data.unit_name(n), "organizationalUnit") for n in range(data.UNITS)
        ]
    for number in range(users):
        values = data.user_values(number).items()
        attributes = {data.JSON_NAMES.get(name, name): [Value(value)] for name, value in values}
        with node.transaction(now()) as tx:
            create(tx, units[number % data.UNITS], data.user_name(number), "user", attributes)
    node.take_log()
    return node


def first_sync(source: Node) -> tuple[float, float, int]:
    """Seconds to serve and seconds to apply, log frames included, and the bytes sent."""
    domain_id, machine_id = source.store.state.domain_id, new_guid(os.urandom(16))
    joiner = Node(empty_store(domain_id, machine_id, os.urandom), now(), os.urandom)
    serving = Replicator(source, now()).open(machine_id, now())
    pulling = Replicator(joiner, now()).open(source.store.state.machine_id, now())
    serve_s = apply_s = 0.0
    sent = 0
    while not pulling.completed:
        started = time.perf_counter()
        message = serving.poll_message(now())
        served = time.perf_counter()
        if message is not None:
            pulling.handle_message(message, now())
            sent += len(message)
        joiner.take_log()
        reply = pulling.poll_message(now())
        serve_s, apply_s = serve_s + served - started, apply_s + time.perf_counter() - served
        if reply is not None:
            serving.handle_message(reply, now())
    if joiner.store.derived(Digests).digest() != Digests(source.store).digest():
        raise AssertionError("the joiner's directory differs from its source's")
    return serve_s, apply_s, sent


def rows(folder: Path, users: int) -> Iterator[Row]:
    source = populated(users)
    gc.freeze()  # as a daemon does with what it has loaded
    serve_s, apply_s, sent = first_sync(source)
    budget_s = users * APPLY_BUDGET_S_PER_USER
    yield Row("Apply a first sync, in process", apply_s, budget_s, "s", 1, "budget")
    yield Row(f"Serve it ({sent / 1e6:.1f} MB), in process", serve_s, budget_s, "s", 1, "budget")
