"""The questions that the history file answers."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Final

from ud_proto.history.archive import Cursor, Selection, StreamEnd, Summary
from ud_proto.history.copying import ANSWER_BYTES, CLOSED, Answer, Heads, Tips, pack
from ud_proto.history.events import Event, Noted, Written, decode_event
from ud_proto.merge import Vector, knows_write
from ud_server.history.database import checked

BODY: Final = "JOIN bodies ON bodies.id = events.body_id"
# A read ends early once it has this much, since one event can hold megabytes.
_BYTES_PER_READ: Final = 2 << 20

_BY_TIME: Final = f"""
    SELECT at_us, events.id, body, checksum FROM events {BODY}
    WHERE is_sign_in = ? AND at_us >= ? AND (at_us, events.id) < (?, ?)
    ORDER BY at_us DESC, events.id DESC
"""
_BY_KEYS: Final = """
    SELECT at_us, event FROM keys WHERE key IN ({}) AND at_us >= ? AND (at_us, event) < (?, ?)
    ORDER BY at_us DESC, event DESC LIMIT ?
"""


class SqliteArchive:
    """The ``Archive`` of ``ud_proto.history``."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def select(self, selection: Selection, limit: int) -> tuple[list[Event], Cursor | None]:
        bounds = selection.since_us, *selection.before
        if selection.keys is None:
            return _page(self.db.execute(_BY_TIME, (selection.sign_ins, *bounds)), limit)
        query = _BY_KEYS.format(placeholders(selection.keys))
        places = self.db.execute(query, (*selection.keys, *bounds, limit)).fetchall()
        rows = ((at_us, row_id, *self._body(row_id)) for at_us, row_id in dict.fromkeys(places))
        events, cursor = _page(rows, limit)
        return events, cursor or (places[-1] if len(places) == limit else None)

    def journal(
        self, before: Cursor, limit: int, kind: str | None = None, alarms: bool = False
    ) -> tuple[list[Noted], Cursor | None]:
        rows = self.db.execute(
            f"""SELECT topics.at_us, event, body, checksum
            FROM topics CROSS JOIN events ON events.id = event {BODY}
            WHERE (topics.at_us, event) < (?, ?) AND kind = coalesce(?, kind)
            {"AND alarm AND NOT acknowledged" if alarms else ""}
            ORDER BY topics.at_us DESC, event DESC""",
            (*before, kind),
        )
        return _page(rows, limit)

    def note(self, topic: int) -> Noted | None:
        row = self.db.execute("SELECT event FROM topics WHERE topic = ?", (topic,)).fetchone()
        event = self.event(row[0]) if row and row[0] else None
        return event if isinstance(event, Noted) else None

    def contested(self, keys: Collection[int]) -> dict[int, int]:
        query = f"SELECT key, after_us FROM contests WHERE key IN ({placeholders(keys)})"
        return dict(self.db.execute(query, [*keys]))

    def hardened_since(self, since_us: int) -> list[str]:
        rows = self.db.execute("SELECT guid FROM erasures WHERE until_us >= ?", (since_us,))
        return [guid for (guid,) in rows]

    def machines(self, origins: Collection[str]) -> dict[str, str]:
        query = f"SELECT name, machine FROM streams WHERE name IN ({placeholders(origins)})"
        return {name: machine for name, machine in self.db.execute(query, [*origins]) if machine}

    def stream_ends(self) -> dict[str, StreamEnd]:
        rows = self.db.execute(
            "SELECT name, machine, at_us FROM streams"
            " JOIN events ON stream = streams.id AND position = head ORDER BY at_us"
        )
        # A forked stream has several names, which each start with its invocation.
        return {name.partition("/")[0]: StreamEnd(*end) for name, *end in rows}

    def event(self, row_id: int) -> Event:
        event: Event = decode_event(checked(*self._body(row_id)))
        return event

    def events_of(self, machine: str, place: int, limit: int) -> tuple[list[Event], int]:
        """One machine's events that arrived after a place in this file, and the place reached."""
        (last,) = self.db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
        rows = self.db.execute(
            f"""SELECT at_us, events.id, body, checksum FROM events {BODY}
            WHERE events.id > ? AND +stream IN (SELECT id FROM streams WHERE machine = ?)
            ORDER BY events.id""",
            (place, machine),
        )
        events, cursor = _page(rows, limit)
        return events, cursor[1] if cursor else max(last, place)

    def writes_beyond(self, machine: str, vector: Vector, since_us: int) -> list[Written]:
        """The last writes of each of a machine's unforked streams, which the vector lacks."""
        found = []
        query = "SELECT id FROM streams WHERE machine = ? AND head != ? AND instr(name, '/') = 0"
        for (stream,) in self.db.execute(query, (machine, CLOSED)).fetchall():
            for body, checksum in self.db.execute(
                f"""SELECT body, checksum FROM events {BODY}
                WHERE stream = ? AND +at_us >= ? AND NOT +is_sign_in ORDER BY position DESC""",
                (stream, since_us),
            ):
                if type(event := decode_event(checked(body, checksum))) is Written:
                    if knows_write(vector, event.edits[-1].new):
                        break
                    found.append(event)
        return found

    def event_log_place(self) -> int:
        return self.fact("event_log_place")

    def heads(self) -> Heads:
        return dict(self.db.execute("SELECT name, head FROM streams"))

    def tips(self) -> Tips:
        rows = self.db.execute(
            "SELECT name, head, at_us FROM streams CROSS JOIN events"
            " ON stream = streams.id AND position = head WHERE instr(name, '/') = 0"
        )
        return {name: (head, at_us) for name, head, at_us in rows}

    def forks(self, tips: Tips) -> list[str]:
        """The invocations whose streams have passed a peer's tips, by way of other events."""
        expired_us, forks = self.fact("expired_us"), []
        for name, (position, at_us) in tips.items():
            row = self.db.execute(
                "SELECT at_us FROM streams LEFT JOIN events ON stream = streams.id"
                " AND position = ?1 WHERE name = ?2 AND head >= ?1 AND head < ?3",
                (position, name, CLOSED),
            ).fetchone()
            if row and (at_us > expired_us if row[0] is None else at_us != row[0]):
                forks.append(name)
        return forks

    def answer(self, theirs: Heads) -> Answer:
        """The events that a peer with these heads lacks, or the first of them.

        ``theirs`` is moved on past those events.
        """
        streams: dict[str, list[bytes]] = {}
        size, expired_us = 0, self.fact("expired_us")
        for name, position, body in self._after(theirs):
            if size > ANSWER_BYTES:
                return Answer(pack(streams, expired_us), more=True)
            streams.setdefault(name, []).append(body)
            size, theirs[name] = size + len(body), position
        return Answer(pack(streams, expired_us), more=False)

    def fact(self, name: str) -> int:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else 0

    def summary(self) -> Summary:
        alarms, size = self.db.execute(
            "SELECT (SELECT count(*) FROM topics WHERE alarm AND NOT acknowledged),"
            " page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        return Summary(self.fact("complete_from_us"), self.fact("dropped"), alarms, size)

    def _body(self, row_id: int) -> tuple[bytes, int]:
        query = f"SELECT body, checksum FROM events {BODY} WHERE events.id = ?"
        return self.db.execute(query, (row_id,)).fetchone() or (b"", -1)

    def _after(self, theirs: Heads) -> Iterator[tuple[str, int, bytes]]:
        # The newest streams first, so that a new node can soon answer for the recent past.
        streams = self.db.execute("SELECT id, name, head FROM streams ORDER BY id DESC").fetchall()
        for stream, name, head in streams:
            if theirs.get(name, -1) < head < CLOSED:
                rows = self.db.execute(
                    f"SELECT position, body, checksum FROM events {BODY}"
                    " WHERE stream = ? AND position > ? ORDER BY position",
                    (stream, theirs.get(name, -1)),
                )
                yield from ((name, position, checked(*row)) for position, *row in rows)


def placeholders(values: Collection[object]) -> str:
    return ",".join("?" * len(values))


def _page(rows: Iterable[tuple[int, int, bytes, int]], limit: int) -> tuple[Any, Cursor | None]:
    events, size = [], 0
    for at_us, row_id, body, checksum in rows:
        events.append(decode_event(checked(body, checksum)))
        size += len(body)
        if len(events) == limit or size > _BYTES_PER_READ:
            return events, (at_us, row_id)
    return events, None
