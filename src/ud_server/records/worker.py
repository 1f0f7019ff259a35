"""The child process that runs checks, one at a time, until its input closes."""

import gc
import pickle
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from ud_proto.records import RecordsError, Schema, batches, packing
from ud_proto.records.packing import Packed

# Compiled schemas are kept for the pushes in progress.
_CACHED_PUSHES = 8
# A schema can be built to make errors without end.
_MEMORY_BYTES = 2 * 1024**3


@lru_cache(_CACHED_PUSHES)
def _compiled(texts: tuple[tuple[str, bytes], ...]) -> dict[str, Schema]:
    return {slug: Schema(orjson.loads(text)) for slug, text in texts}


def pack_records(body: bytes, schemas: dict[str, bytes], strip: bool, upload: int) -> Packed:
    records = batches.check_records(body, _compiled(tuple(schemas.items())), strip)
    return packing.pack_records(records, upload)


def pack_deletes(body: bytes, types: set[str], upload: int) -> Packed:
    return packing.pack_deletes(batches.check_deletes(body, types), upload)


def revalidate(texts: list[bytes], slug: str, schema: bytes) -> batches.Faults:
    return batches.revalidate(texts, _compiled(((slug, schema),))[slug])


def _run(cpu_seconds: float, check: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    # Unhandled, this signal ends the process, even deep inside native code.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        return check(*arguments)
    except RecordsError as refusal:
        return refusal
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the limit is lower already, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    gc.freeze()
    gc.set_threshold(100_000)  # a batch is many small objects and no cycles
    # The pipe breaks if the daemon is killed.
    with suppress(BrokenPipeError), open(0, "rb") as jobs, open(1, "wb") as outcomes:
        while jobs.peek(1):
            pickle.dump(_run(*pickle.load(jobs)), outcomes)
            outcomes.flush()
