"""Writing a plan in batches, preparing one while the server works on another."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Semaphore

from ud_client.calls import decoded, exchange, json_call
from ud_client.client import Client
from ud_client.errors import TransportError
from ud_client.transfer.planning import Plan
from ud_client.transfer.repeats import RemoveAgain
from ud_client.transfer.writes import Create, Write
from ud_proto.api.payloads import MAX_BATCH_OPERATIONS, BatchOperation, BatchReply, BatchRequest
from ud_proto.errors import DirectoryError

# A full batch is no faster, and those in flight would keep other callers waiting twice as long.
_BATCH_WEIGHT = MAX_BATCH_OPERATIONS // 2
# Well under the server's limit, so that photographs never push a batch past it.
_MAX_BATCH_BYTES = 8 << 20
# One being applied, one being synced, one on its way.
_IN_FLIGHT = 3
# The server often answers several at once, and must not idle while their successors are encoded.
_ENCODED_AHEAD = 3


class Interrupted(Exception):
    """A batch failed. Those before it stand, and importing the file again makes the rest."""


def send_plan(client: Client, plan: Plan, progress: Callable[[int], None] = lambda _: None) -> None:
    """``progress`` is told how many writes each batch made. Raises ``Interrupted``."""
    pool = ThreadPoolExecutor(_IN_FLIGHT + _ENCODED_AHEAD)
    send = partial(_send, client, Semaphore(_IN_FLIGHT))
    try:
        for stage in plan.stages:
            send_each = pool.map if stage.independent else map
            for count in send_each(send, _batches(stage.writes)):
                progress(count)
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(writes: Sequence[Write]) -> Iterator[Sequence[Write]]:
    start = weight = 0
    for index, write in enumerate(writes):
        weight += write.weight()
        if weight >= _BATCH_WEIGHT or index == len(writes) - 1:
            yield writes[start : index + 1]
            start, weight = index + 1, 0


def _send(client: Client, in_flight: Semaphore, writes: Sequence[Write]) -> int:
    for write in writes:
        if isinstance(write, RemoveAgain):
            with _blaming([write]):
                client.run(write.look_up())
    operations: list[BatchOperation] = []
    authors: list[Write] = []  # of each operation
    for write in writes:
        operations += write.operations()
        authors += [write] * (len(operations) - len(authors))
    call = json_call("POST", "/api/batch", BatchRequest(operations, share_posix_ids=True))
    assert isinstance(call.body, bytes)
    if len(call.body) > _MAX_BATCH_BYTES and len(writes) > 1:
        half = len(writes) // 2
        return sum(_send(client, in_flight, part) for part in (writes[:half], writes[half:]))
    with _blaming(authors):
        with in_flight:
            reply = client.run(exchange(call))
        results = decoded(reply, BatchReply).results
    for write, result in zip(authors, results, strict=True):
        if isinstance(write, Create):
            write.entry.guid = result.id
    return len(writes)


@contextmanager
def _blaming(writes: Sequence[Write]) -> Iterator[None]:
    try:
        yield
    except (DirectoryError, TransportError) as error:
        raise Interrupted(_blame(writes, str(error))) from error


def _blame(writes: Sequence[Write], message: str) -> str:
    found = re.fullmatch(r"operations\[(\d+)\]: (.*)", message, re.DOTALL)
    return str(writes[int(found[1])].entry.finding(found[2])) if found else message
