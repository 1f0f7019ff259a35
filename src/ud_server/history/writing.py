"""Changing the history file. Each public method is one transaction, and can be repeated."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Final
from zlib import crc32

from ud_proto.history import keys, retention
from ud_proto.history.copying import CLOSED, unpack
from ud_proto.history.erasure import (
    SHREDDED_US,
    Misdated,
    after_erasures,
    attributes_in,
    erasures_by,
    exposed,
    is_restored,
)
from ud_proto.history.events import (
    Acknowledged,
    Attempted,
    Began,
    Event,
    Hardened,
    Noted,
    Written,
    encode_event,
)
from ud_proto.history.recording import Omissions, Recording, record
from ud_proto.history.retention import DAY_US, SteadyClock
from ud_proto.history.rivals import RivalRules
from ud_proto.steps import slices
from ud_proto.store.effects import Frame, LostWrite
from ud_proto.wal import read_frames
from ud_server.history.contests import (
    drop_empty_contests,
    due_contests,
    judge_contest,
    open_contests,
)
from ud_server.history.reading import BODY, SqliteArchive, placeholders

_BATCH: Final = 2_000
# Few enough to stay in the processor's cache from their decoding to their last row.
_EFFECTS_AT_ONCE: Final = 200
# About 10 ms of work, and about a second, after which reads have their turn.
_FEW_EXPIRED: Final = 100
_MANY_EXPIRED: Final = 10_000
_CONTESTS_PER_JOB: Final = 100
_CLOCK_STEP_US: Final = DAY_US // 24
_MIN_VACUUM_BYTES: Final = 1 << 20
_NAME_BYTES: Final = 8

# Of several reports of one lost write, every node shows the same: an alarm, and then the first.
_FILE_TOPIC: Final = """
    INSERT INTO topics (topic, event, at_us, kind, alarm) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (topic) DO UPDATE SET
        event = excluded.event, at_us = excluded.at_us, kind = excluded.kind, alarm = excluded.alarm
    WHERE event IS NULL OR (excluded.alarm, -excluded.at_us) > (alarm, -at_us)
"""

Flood = tuple[str | None, int]
"""An account that has just passed its day's allowance, and the bytes that it has added."""


class WritableArchive(SqliteArchive):
    def feed(
        self, log: bytes, generation: int, omissions: Omissions, running: str | None = None
    ) -> list[Flood]:
        """Take in whole frames of this node's durable log, which follow that log's header.

        ``running`` is the node's present invocation.
        """
        frames = (frame for _, frame in read_frames(log, generation))
        return self._take((record(some, omissions) for some in _few_at_a_time(frames)), running)

    def take_recording(self, recording: Recording) -> list[Flood]:
        return self._take([recording])

    def _take(self, recordings: Iterable[Recording], running: str | None = None) -> list[Flood]:
        added: Counter[tuple[str | None, int]] = Counter()
        with self._transaction():
            forked, own_name = [], os.urandom(_NAME_BYTES).hex()
            is_new = not self.heads()
            from_their_start = {running}
            for recording in recordings:
                from_their_start.update(recording.started)
                self._erase(dict.fromkeys(recording.shredded, SHREDDED_US))
                for (origin, hardens), run in groupby(recording.events, _origin_and_hardening):
                    events = [*run]
                    for event in events if hardens else ():
                        assert type(event) is Hardened
                        event.misdated = self._dated_after(event)
                    if is_new and origin not in from_their_start:
                        # The file was lost, and a head here would claim what only peers have.
                        self._close_forked(origin, events[0].machine)
                    for event, size in self._append_own(origin, own_name, events):
                        if type(event) is Written:
                            added[event.author.actor, event.at_us // DAY_US] += size
                forked += recording.forked
            for invocation in forked:
                self._close_forked(invocation)
            return [flood for key, size in added.items() for flood in self._charge(*key, size)]

    def take_answer(self, packed: bytes) -> None:
        """Take in what a peer sent. Raises ``BadMessage``."""
        streams, expired_us = unpack(packed)
        if expired_us > self.fact("expired_us"):
            self._set("expired_us", expired_us)
        for name, events in streams.items():
            self.take_stream(name, events)

    def take_stream(self, name: str, events: Sequence[Event]) -> None:
        with self._transaction():
            for origin, machine in {(event.origin, event.machine) for event in events}:
                if origin != name:
                    self._close_forked(origin, machine)
            self._append(name, events)

    def is_expiry_due(self, wall_us: int, running_us: int, retention_us: int) -> bool:
        """Whether an event is too old, or the clock has moved enough to be worth storing."""
        clock = self._clock(wall_us, running_us)
        is_stale = abs(clock.now_us - self.fact("now_us")) > min(_CLOCK_STEP_US, retention_us // 4)
        return is_stale or bool(self._expired(clock, retention_us, 1))

    def expire(self, wall_us: int, running_us: int, retention_us: int, many: bool = True) -> bool:
        """Remove some of the events that are too old. Returns whether there may be more."""
        limit = _MANY_EXPIRED if many else _FEW_EXPIRED
        with self._transaction():
            clock = self._clock(wall_us, running_us)
            if not self.fact("now_us"):
                self.db.execute("UPDATE events SET arrived_us = ?", (clock.now_us,))
            self._set("now_us", clock.now_us)
            self._set("running_us", clock.running_us)
            expired = self._expired(clock, retention_us, limit)
            self._set("last_id", self._last_id())
            dropped, expired_us = self.fact("dropped"), self.fact("expired_us")
            for row_id in expired:
                self._remove(row_id, event := self.event(row_id))
                dropped += type(event) is not Attempted
                expired_us = max(expired_us, event.at_us)
            self._set("dropped", dropped)
            self._set("expired_us", expired_us)
        return len(expired) == limit

    def set_event_log_place(self, place: int) -> None:
        self._set("event_log_place", place)

    def judge_contests(
        self, rules: RivalRules, after_key: int = -1
    ) -> tuple[list[LostWrite], int | None]:
        """Some lost writes that the journal lacks, and the key to go on from if there is more."""
        if not (due := due_contests(self.db, after_key, _CONTESTS_PER_JOB)):
            return [], None
        with self._transaction():
            found = [lost for one in due for lost in judge_contest(self.db, self, one, rules)]
        return found, due[-1][0]

    def is_worth_shrinking(self) -> bool:
        return self.fact("dead_bytes") > max(_MIN_VACUUM_BYTES, self.summary().bytes // 4)

    def shrink(self) -> None:
        """Give back the space of what was erased or expired.

        Erasures and streams stay, since a node that was long away can still bring old events.
        """
        drop_empty_contests(self.db)
        self.db.execute("DELETE FROM usage WHERE day < ?", (self.fact("now_us") // DAY_US,))
        self.db.execute("DELETE FROM bodies WHERE id NOT IN (SELECT body_id FROM events)")
        self.db.execute("VACUUM")
        self._set("dead_bytes", 0)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def _set(self, name: str, value: int) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _last_id(self) -> int:
        """No id is used twice, even after every event has expired, so that one can mark a place."""
        (held,) = self.db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
        return max(int(held), self.fact("last_id"))

    def _clock(self, wall_us: int, running_us: int) -> SteadyClock:
        stored = SteadyClock(self.fact("now_us") or wall_us, self.fact("running_us"))
        return stored.advanced(wall_us, running_us)

    def _expired(self, clock: SteadyClock, retention_us: int, limit: int) -> list[int]:
        rows = self.db.execute(
            "SELECT id FROM events WHERE is_sign_in IN (0, 1) AND at_us < ? AND arrived_us < ?"
            " AND id NOT IN (SELECT event FROM topics WHERE alarm AND NOT acknowledged) LIMIT ?",
            (*clock.expiry(retention_us), limit),
        )
        return [row_id for (row_id,) in rows]

    def _stream(self, name: str) -> tuple[int, int]:
        """Its row and its head."""
        self.db.execute("INSERT OR IGNORE INTO streams (name, head) VALUES (?, -1)", (name,))
        query = "SELECT id, head FROM streams WHERE name = ?"
        found: tuple[int, int] = self.db.execute(query, (name,)).fetchone()
        return found

    def _append_own(self, origin: str, name: str, events: list[Event]) -> list[tuple[Event, int]]:
        """A stream can be closed before the file has all that the log holds of it."""
        if self._stream(origin)[1] != CLOSED:
            return self._append(origin, events)
        events = [event for event in events if not self._holds(event)]
        return self._append(f"{origin}/{name}", events) if events else []

    def _append(self, name: str, events: Sequence[Event]) -> list[tuple[Event, int]]:
        """Returns those that were new, each with its size."""
        stream, head = self._stream(name)
        if not (events := [event for event in events if event.position > head]):
            return []
        self.db.execute(
            "UPDATE streams SET head = ?, machine = ? WHERE id = ?",
            (events[-1].position, events[-1].machine, stream),
        )
        events = [event for event in events if event.origin == name or not self._holds(event)]
        # First, so that what these events erase of each other is never written.
        misdated = {one for event in events if type(event) is Hardened for one in event.misdated}
        self._erase(erasures_by(events), misdated)
        return [new for some in slices(events, _BATCH) for new in self._insert(stream, some)]

    def _holds(self, event: Event) -> bool:
        """A forked stream comes under as many names as there were nodes that held some of it."""
        rows = self.db.execute(
            "SELECT id FROM events WHERE +at_us = ? AND position = ?"
            " AND stream IN (SELECT id FROM streams WHERE name >= ? AND name < ?3 || '0')",
            (event.at_us, event.position, event.origin),
        )
        return rows.fetchone() is not None

    def _insert(self, stream: int, events: Sequence[Event]) -> list[tuple[Event, int]]:
        db, arrived_us = self.db, self.fact("now_us")
        if erasures := self._erasures_of(events):
            misdated = self._misdated_among(erasures)
            events = [after_erasures(event, erasures, misdated) for event in events]
        bodies = [*map(encode_event, events)]
        first = self._last_id() + 1
        (first_body,) = db.execute("SELECT coalesce(max(id), 0) + 1 FROM bodies").fetchone()
        db.executemany("INSERT INTO bodies VALUES (?, ?)", enumerate(bodies, first_body))
        db.executemany(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    *(first + n, stream, e.position, e.at_us, arrived_us),
                    *(first_body + n, crc32(body), type(e) is Attempted),
                )
                for n, (e, body) in enumerate(zip(events, bodies, strict=True))
            ),
        )
        filed = _key_rows(first, *events)
        filed.sort(key=itemgetter(0))
        db.executemany("INSERT INTO keys VALUES (?, ?, ?)", filed)
        open_contests(db, stream, events)
        db.executemany("INSERT OR IGNORE INTO attributes VALUES (?)", zip(attributes_in(events)))
        for row_id, event in enumerate(events, first):
            if type(event) is not Written:
                self._follow(row_id, event)
        return list(zip(events, map(len, bodies), strict=True))

    def _follow(self, row_id: int, event: Event) -> None:
        match event:
            case Noted():
                self.db.execute(
                    _FILE_TOPIC, (event.topic, row_id, event.at_us, event.kind, event.alarm)
                )
            case Acknowledged():
                self.db.executemany(
                    "INSERT INTO topics (topic, acknowledged) VALUES (?, 1)"
                    " ON CONFLICT (topic) DO UPDATE SET acknowledged = 1",
                    zip(event.topics),
                )
            case Began():
                self._complete_from(event.at_us)
                self._set("dropped", self.fact("dropped") + event.dropped)

    def _complete_from(self, at_us: int) -> None:
        self._set("complete_from_us", max(self.fact("complete_from_us"), at_us))

    def _charge(self, actor: str | None, day: int, size: int) -> Iterator[Flood]:
        query = "SELECT bytes FROM usage WHERE actor = ? AND day = ?"
        (before,) = self.db.execute(query, (actor or "", day)).fetchone() or (0,)
        self.db.execute("REPLACE INTO usage VALUES (?, ?, ?)", (actor or "", day, before + size))
        # Again at each doubling, so that one acknowledgement does not silence a flood for good.
        allowance = retention.FLOOD_BYTES_PER_DAY
        if ((before + size) // allowance).bit_length() > (before // allowance).bit_length():
            yield actor, before + size

    def _close_forked(self, invocation: str, machine: str | None = None) -> None:
        """Positions of this stream were issued twice, or lost, so no head can vouch for them.

        What this node holds of it goes on under a new name, which every peer then copies.
        """
        stream, head = self._stream(invocation)
        if head == CLOSED:
            return
        if head >= 0:
            name = f"{invocation}/{os.urandom(_NAME_BYTES).hex()}"
            self.db.execute("UPDATE streams SET name = ? WHERE id = ?", (name, stream))
        self.db.execute(
            "REPLACE INTO streams (name, machine, head)"
            " VALUES (?, coalesce(?, (SELECT machine FROM streams WHERE id = ?)), ?)",
            (invocation, machine, stream, CLOSED),
        )

    def _erasures_of(self, events: Iterable[Event]) -> dict[str, int]:
        if not self.db.execute("SELECT 1 FROM erasures LIMIT 1").fetchone():
            return {}
        return self._erased_until({guid for event in events for guid in exposed(event)})

    def _erased_until(self, guids: Collection[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for some in slices([*guids], _BATCH):
            query = f"SELECT guid, until_us FROM erasures WHERE guid IN ({placeholders(some)})"
            found.update(self.db.execute(query, some))
        return found

    def _misdated_among(self, guids: Iterable[str]) -> set[tuple[str, int]]:
        query = "SELECT guid, at_us FROM misdated WHERE guid = ?"
        return {row for guid in guids for row in self.db.execute(query, (guid,))}

    def _dated_after(self, hardening: Hardened) -> list[tuple[str, int]]:
        """This node holds them already, so they came first, unless they follow a restore."""
        found = []
        for guid in hardening.objects:
            query = "SELECT DISTINCT at_us FROM keys WHERE key IN (?, ?, ?) AND at_us > ?"
            if times := self.db.execute(query, (*keys.about(guid), hardening.at_us)).fetchall():
                rows = self._filed_under([keys.changes_to(guid)])
                if not is_restored(guid, map(self.event, rows)):
                    found += [(guid, at_us) for (at_us,) in sorted(times)]
        return found

    def _filed_under(self, filed: Sequence[int]) -> list[int]:
        query = f"SELECT DISTINCT event FROM keys WHERE key IN ({placeholders(filed)})"
        return [row_id for (row_id,) in self.db.execute(query, filed)]

    def _erase(self, erasures: dict[str, int], misdated: Collection[tuple[str, int]] = ()) -> None:
        known = self._erased_until(erasures)
        erasures = {guid: us for guid, us in erasures.items() if us > known.get(guid, -1)}
        self.db.executemany("REPLACE INTO erasures VALUES (?, ?)", erasures.items())
        self.db.executemany("REPLACE INTO misdated VALUES (?, ?)", misdated)
        for some in slices([*erasures | dict(misdated)], _BATCH):
            for row_id in self._filed_under([key for guid in some for key in keys.about(guid)]):
                self._rewrite(row_id, erasures, misdated)
        for guid in self._attributes_among(erasures):
            query = f"SELECT events.id FROM events {BODY} WHERE instr(body, ?)"
            for (row_id,) in self.db.execute(query, (guid.encode(),)).fetchall():
                self._rewrite(row_id, erasures)

    def _attributes_among(self, erasures: dict[str, int]) -> list[str]:
        """Events are not filed by attribute, so the shred of a definition has to read them all."""
        query = "SELECT 1 FROM attributes WHERE guid = ?"
        shredded = (guid for guid, until_us in erasures.items() if until_us == SHREDDED_US)
        return [guid for guid in shredded if self.db.execute(query, (guid,)).fetchone()]

    def _rewrite(self, row_id: int, erasures: dict[str, int], misdated: Misdated = ()) -> None:
        event = self.event(row_id)
        if (left := after_erasures(event, erasures, misdated)) == event:
            return
        self._blot_out(row_id, event)
        body = encode_event(left)
        body_id = self.db.execute("INSERT INTO bodies (body) VALUES (?)", (body,)).lastrowid
        self.db.execute(
            "UPDATE events SET body_id = ?, checksum = ? WHERE id = ?",
            (body_id, crc32(body), row_id),
        )
        self.db.executemany("INSERT INTO keys VALUES (?, ?, ?)", _key_rows(row_id, left))

    def _blot_out(self, row_id: int, event: Event) -> None:
        self.db.execute(
            "UPDATE bodies SET body = zeroblob(length(body))"
            " WHERE id = (SELECT body_id FROM events WHERE id = ?)",
            (row_id,),
        )
        self._set("dead_bytes", self.fact("dead_bytes") + len(encode_event(event)))
        self.db.executemany(
            "DELETE FROM keys WHERE key = ? AND at_us = ? AND event = ?", _key_rows(row_id, event)
        )

    def _remove(self, row_id: int, event: Event) -> None:
        self._blot_out(row_id, event)
        self.db.execute("DELETE FROM events WHERE id = ?", (row_id,))
        match event:
            case Written():
                self._complete_from(event.at_us)
            case Noted():
                query = "DELETE FROM topics WHERE topic = ? AND event = ?"
                self.db.execute(query, (event.topic, row_id))
            case Acknowledged():
                query = "DELETE FROM topics WHERE topic = ? AND event IS NULL"
                self.db.executemany(query, zip(event.topics))


def _origin_and_hardening(event: Event) -> tuple[str, bool]:
    """A hardening looks at the events before it, so those are filed first."""
    return event.origin, type(event) is Hardened


def _few_at_a_time(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    some, effects = [], 0
    for frame in frames:
        some.append(frame)
        if (effects := effects + len(frame.effects)) >= _EFFECTS_AT_ONCE:
            yield some
            some, effects = [], 0
    yield some


def _key_rows(first_row_id: int, *events: Event) -> list[tuple[int, int, int]]:
    rows = enumerate(events, first_row_id)
    return [(key, event.at_us, row_id) for row_id, event in rows for key in keys.keys_of(event)]
