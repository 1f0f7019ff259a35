"""A unit: a name that a client gives to several writes, so that they can be undone together."""

import re
from typing import Final

from ud_proto.errors import BadRequest

UNIT_HEADER: Final = "ud-unit"
WRITE_ID: Final = re.compile("([0-9a-f]{11,15})-[0-9a-f]{4}")
_UNIT: Final = re.compile("[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}")


def check_unit(unit: str) -> str:
    if not _UNIT.fullmatch(unit) or WRITE_ID.fullmatch(unit):
        raise BadRequest(
            f"{unit[:100]!r} is no name for a unit, which is up to 64 letters, digits and _.:- "
            "that do not look like the id of a change"
        )
    return unit
