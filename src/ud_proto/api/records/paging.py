"""Pages of things in order of type and id, and the cursors between them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import msgspec

from ud_proto.api.records.call import RecordsCall
from ud_proto.api.rendering.paging import cursor_bytes, cursor_text
from ud_proto.records import RecordsError
from ud_proto.records.differences import RecordDifference
from ud_proto.records.rows import StoredRecord
from ud_proto.records.views import VersionView

Item = TypeVar("Item", StoredRecord, RecordDifference)

START = ("", "")


def cursor(call: RecordsCall) -> tuple[str, str]:
    if not (text := call.query.get("cursor")):
        return START
    try:
        return msgspec.json.decode(cursor_bytes(text), type=tuple[str, str])
    except ValueError:
        raise RecordsError(400, "Invalid cursor") from None


def page(items: Iterable[Item], limit: int) -> tuple[list[Item], dict[str, Any]]:
    taken = list(islice(items, limit + 1))
    following = None
    if len(taken) > limit:
        del taken[limit:]
        following = cursor_text(msgspec.json.encode((taken[-1].type, taken[-1].id)))
    return taken, {"limit": limit, "hasMore": following is not None, "nextCursor": following}


def types_asked(call: RecordsCall, view: VersionView) -> list[str]:
    """An unreadable type is as empty as an unknown one."""
    wanted = call.query.get("type")
    return [slug for slug in view.schemas if not wanted or slug == wanted]


def entries(
    view: VersionView,
    types: list[str],
    after: tuple[str, str] = START,
    skip: int = 0,
    **options: Any,
) -> Iterator[StoredRecord]:
    """``skip`` counts from the start, so it is ignored beside ``after``."""
    skip = skip if after == START else 0
    for slug in types:
        if skip and skip >= (count := view.totals(slug).count):
            skip -= count
        elif slug >= after[0]:
            yield from view.scan(slug, after[1] if slug == after[0] else "", skip=skip, **options)
            skip = 0
