"""Places in one node's stream of changes, which stay good across its restarts."""

import re
from typing import Final, NamedTuple

from ud_proto.errors import BadRequest, CursorExpired
from ud_proto.store.state import NodeState

_CURSOR: Final = re.compile(r"([0-9a-f-]{36})\.([0-9]{1,19})\.([0-9]{1,19})")
_START_AGAIN: Final = "read the feed from its start, by leaving out 'since'"


class Position(NamedTuple):
    usn: int
    # What was purged before a reader started from nothing is no loss to it.
    purged_at_start: int

    def cursor(self, state: NodeState) -> str:
        return f"{state.invocation_id}.{self.usn}.{self.purged_at_start}"

    def check_not_purged(self, state: NodeState) -> None:
        if state.purge_horizon > max(self):
            raise CursorExpired(f"changes after this cursor have been purged: {_START_AGAIN}")


def position_of(state: NodeState, cursor: str) -> Position:
    """``cursor`` may also be empty, for the start, or ``now``. Raises ``CursorExpired``."""
    if cursor in ("", "0", "now"):
        return Position(state.usn if cursor == "now" else 0, state.purge_horizon)
    if (match := _CURSOR.fullmatch(cursor)) is None:
        raise BadRequest("since should be a cursor that this feed gave, or 'now'")
    ended_at = state.usn
    for invocation in reversed(state.lineage):
        if invocation.id == match[1] and int(match[2]) <= ended_at:
            return Position(int(match[2]), int(match[3]))
        ended_at = invocation.after_usn
    raise CursorExpired(
        f"the cursor is another node's, or this one was restored since: {_START_AGAIN}"
    )
