"""Checks a batch of records, on several cores at once if it is large."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

from ud_proto.records import LIMITS, RecordsError
from ud_proto.records.packing import Packed
from ud_proto.records.plans import PushPlan
from ud_server.records import worker
from ud_server.records.checker import MAX_WORKERS, Checker

# Below this, handing a part to another process costs as much as checking it.
_PART_BYTES = 512 * 1024


def check_batch(checker: Checker, body: bytes, plan: PushPlan, uploads: range) -> list[Packed]:
    """Each part takes the next of ``uploads``, so a later line still wins."""
    schemas = {slug: planned.text for slug, planned in plan.types.items()}

    def check(part: bytes, upload: int) -> Packed:
        return checker.run(worker.pack_records, part, schemas, plan.strip_unknown_fields, upload)

    count = min(MAX_WORKERS, len(uploads), len(body) // _PART_BYTES)
    if count > 1:
        cuts = [body.rfind(b"\n", 0, len(body) * n // count) + 1 for n in range(count)]
        parts = (body[start:end] for start, end in pairwise([*cuts, len(body)]))
        # A refusal has to count and number the lines of the whole, so it is made again below.
        with suppress(RecordsError), ThreadPoolExecutor(count) as pool:
            packed = list(pool.map(check, parts, uploads))
            if sum(part.lines for part in packed) <= LIMITS.batch_lines:
                return packed
    return [check(body, uploads[0])]
