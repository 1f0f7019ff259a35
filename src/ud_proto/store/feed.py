"""Places in one node's stream of changes, which stay good across its restarts."""

import re
from typing import Final, NamedTuple

from ud_proto.errors import BadRequest, CursorExpired
from ud_proto.store.state import NodeState

_NUMBER: Final = r"\.([0-9]{1,19})"
_CURSOR: Final = re.compile(rf"([0-9a-f-]{{36}}){_NUMBER}{_NUMBER}(?:{_NUMBER}{_NUMBER})?")
START_AGAIN: Final = "read the feed from its start, by leaving out 'since'"


class Position(NamedTuple):
    usn: int
    # What was purged before a reader started from nothing is no loss to it.
    purged_at_start: int
    # Of a reader that sees only a part: a fingerprint of that part, and the USN up to which
    # nothing had been moved out of it.
    view: int = 0
    view_usn: int = 0

    def cursor(self, state: NodeState) -> str:
        view = f".{self.view}.{self.view_usn}" if self.view else ""
        return f"{state.invocation_id}.{self.usn}.{self.purged_at_start}{view}"

    def check_not_purged(self, state: NodeState) -> None:
        if state.purge_horizon > max(self.usn, self.purged_at_start):
            raise CursorExpired(f"changes after this cursor have been purged: {START_AGAIN}")


def position_of(state: NodeState, cursor: str, view: int = 0) -> Position:
    """``cursor`` may also be empty, for the start, or ``now``, which both take this ``view``.

    Raises ``CursorExpired``.
    """
    if cursor in ("", "0", "now"):
        return Position(state.usn if cursor == "now" else 0, state.purge_horizon, view, state.usn)
    if (match := _CURSOR.fullmatch(cursor)) is None:
        raise BadRequest("since should be a cursor that this feed gave, or 'now'")
    position, ended_at = Position(*map(int, match.groups("0")[1:])), state.usn
    for invocation in reversed(state.lineage):
        if invocation.id == match[1] and max(position.usn, position.view_usn) <= ended_at:
            return position
        ended_at = invocation.after_usn
    raise CursorExpired(
        f"the cursor is another node's, or this one was restored since: {START_AGAIN}"
    )
