"""The ``contests`` table: the keys under which two streams may hold rival writes.

A row stays for as long as it has rivals, since the past must know of them too.
"""

import sqlite3
from collections.abc import Sequence
from typing import Final

from ud_proto.history.archive import EVENTS_PER_READ, Archive, Selection
from ud_proto.history.events import Event
from ud_proto.history.rivals import RivalRules, places_of_rivals, unreported
from ud_proto.store.effects import LostWrite

# The first round only waits for the merge's own report. The later ones wait for this node's.
_ROUNDS: Final = 4

_OPEN: Final = f"""
    INSERT INTO contests (key, after_us, rounds) SELECT ?1, ?2, {_ROUNDS}
    WHERE EXISTS (SELECT 1 FROM contests WHERE key = ?1) OR EXISTS (
        SELECT 1 FROM keys CROSS JOIN events ON events.id = event
        WHERE key = ?1 AND keys.at_us > ?2 AND stream != ?3
    )
    ON CONFLICT (key) DO UPDATE SET after_us = min(after_us, ?2),
        rounds = iif(rounds IN (0, {_ROUNDS}), {_ROUNDS}, {_ROUNDS - 1})
"""


def open_contests(db: sqlite3.Connection, stream: int, events: Sequence[Event]) -> None:
    """Call with events that have just been filed."""
    (machines,) = db.execute("SELECT count(DISTINCT machine) FROM streams").fetchone()
    if machines > 1:
        db.executemany(_OPEN, ((*place, stream) for place in places_of_rivals(events).items()))


def due_contests(db: sqlite3.Connection, after_key: int, limit: int) -> list[tuple[int, int, int]]:
    query = "SELECT key, after_us, rounds FROM contests WHERE rounds AND key > ? ORDER BY 1 LIMIT ?"
    return db.execute(query, (after_key, limit)).fetchall()


def judge_contest(
    db: sqlite3.Connection, archive: Archive, contest: tuple[int, int, int], rules: RivalRules
) -> list[LostWrite]:
    """One round of a contest. Returns its lost writes that the journal lacks."""
    key, after_us, rounds = contest
    found: list[LostWrite] | None = []
    if rounds < _ROUNDS:
        events = _events(archive, Selection([key], after_us + 1))
        found = unreported(events, rules, archive.note)
        if found is None:
            db.execute("DELETE FROM contests WHERE key = ?", (key,))
            return []
        rounds = rounds if found else 1
    db.execute("UPDATE contests SET rounds = ? WHERE key = ?", (rounds - 1, key))
    return found or []


def drop_empty_contests(db: sqlite3.Connection) -> None:
    """Those whose events have all expired."""
    db.execute(
        "DELETE FROM contests WHERE NOT EXISTS (SELECT 1 FROM keys WHERE key = contests.key)"
    )


def _events(archive: Archive, selection: Selection) -> list[Event]:
    found, end = archive.select(selection, EVENTS_PER_READ)
    while end is not None:
        more, end = archive.select(selection._replace(before=end), EVENTS_PER_READ)
        found += more
    return found
