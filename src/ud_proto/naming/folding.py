"""Canonical caseless matching (Unicode §3.13), pinned to Unicode 14."""

import re
from collections.abc import Iterator
from functools import cache

from ud_proto.naming.normal_forms import normal_form
from ud_proto.naming.unicode14 import ASSIGNED_RANGES


def fold(text: str) -> str:
    """Return the key under which ``text`` compares caselessly, the same on every Python.

    Unicode's stability policies fix the fold of assigned characters only, so code points that
    Unicode 14 leaves unassigned pass through untouched and the runs between them are folded.
    """
    if text.isascii():
        return text.lower()
    return _assigned_run().sub(_fold_run, text)


def fold_each(texts: list[str]) -> Iterator[str]:
    return map(str.lower if all(map(str.isascii, texts)) else fold, texts)


def _fold_run(run: re.Match[str]) -> str:
    return normal_form("NFD", normal_form("NFD", run[0]).casefold())


@cache
def _assigned_run() -> re.Pattern[str]:
    ranges = (
        "-".join(f"\\U{bound:0>8}" for bound in span.split("-")) for span in ASSIGNED_RANGES.split()
    )
    return re.compile(f"[{''.join(ranges)}]+")
