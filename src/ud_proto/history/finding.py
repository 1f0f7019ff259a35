"""Finding the events that a user names."""

import re
from typing import Final

from ud_proto.errors import BadRequest
from ud_proto.history import keys
from ud_proto.history.archive import History, Selection, read_all
from ud_proto.history.events import Written, write_id
from ud_proto.history.units import WRITE_ID, check_unit
from ud_proto.steps import Steps

_TOPIC: Final = re.compile("[0-7][0-9a-f]{15}")


def topic_id(topic: int) -> str:
    return f"{topic:016x}"


def parse_topic(text: str) -> int:
    if not _TOPIC.fullmatch(text):
        raise BadRequest(f"{text[:100]!r} is not the id of a journal entry")
    return int(text, 16)


def selection_of(change: str) -> Selection:
    """Where to look for the id of one write, or the name of a unit."""
    if match := WRITE_ID.fullmatch(change):
        return written_at(int(match[1], 16))
    return Selection([keys.in_unit(check_unit(change))])


def is_part_of(event: Written, change: str) -> bool:
    return change in (event.author.unit, write_id(*event.written))


def written_at(at_us: int) -> Selection:
    return Selection(None, at_us, (at_us + 1, 0))


def writes(history: History, selection: Selection) -> Steps[list[Written]]:
    return [e for e in (yield from read_all(history, selection)) if type(e) is Written]
