"""Waiting until the directory and the history tell of the same writes, as an undo needs them to.

The two are copied apart, so either may be ahead, and stays so if a peer stops in between.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Final, NamedTuple, NoReturn

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.own_machine import is_enrolled
from ud_proto.errors import HistoryIncomplete
from ud_proto.history import keys
from ud_proto.history.archive import History, Selection, StreamEnd
from ud_proto.history.events import Written, write_id
from ud_proto.history.finding import writes
from ud_proto.history.past import earliest_us
from ud_proto.merge import knows_write
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.store import Store

# Long enough for a channel to open, or for a third node to pass events on.
_MAX_RESTS: Final = 24
# While the directory is growing, as in the pull of a large import.
_MAX_BUSY_RESTS: Final = 240
# A unit that has been quiet for this long is taken to be over.
_UNIT_PAUSE_US: Final = 3600 * US_PER_SECOND
# About 10 ms.
_ROWS_PER_SLICE: Final = 2_000


class _Write(NamedTuple):
    usn: int  # at its origin
    at_us: int
    object: str
    first_us: int  # of that origin's writes


class Gap(NamedTuple):
    """Writes of one invocation that the directory holds, and that no event accounts for."""

    origin: str
    from_us: int
    until_us: int
    is_owed: bool  # by a machine that is known to keep a history, unlike an embedded node

    def may_hold(self, at_us: int, change: str) -> bool:
        return self.from_us <= at_us <= self.until_us and write_id(at_us, self.origin) == change

    def may_continue(self, unit: Sequence[Written]) -> bool:
        first_us, last_us = unit[0].at_us - _UNIT_PAUSE_US, unit[-1].at_us + _UNIT_PAUSE_US
        return self.from_us <= last_us and first_us <= self.until_us


class _LatestWrites:
    """Of each invocation, the last write that a store has held. A stream that has it has all."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read_usn = 0
        self._by_origin: dict[str, _Write] = {}

    def find(self) -> Steps[dict[str, _Write]]:
        store, found, end = self._store, self._by_origin, self._store.state.usn
        while self._read_usn < end:
            start, self._read_usn = self._read_usn, min(self._read_usn + _ROWS_PER_SLICE, end)
            for row, entry in store.changes.rows(start, self._read_usn):
                for atom in store.changes.atoms(row, entry):
                    usn, last = atom.written_usn or atom.cert_usn, found.get(atom.origin)
                    if (last is None or usn > last.usn) and atom.attribute not in store.unaudited:
                        first_us = last.first_us if last else atom.at_us
                        found[atom.origin] = _Write(usn, atom.at_us, entry.id, first_us)
            yield PAUSE
        return dict(found)


class Choice(NamedTuple):
    """Some events, and those of the gaps that may hide more of them."""

    events: list[Written]
    gaps: list[Gap]
    is_wanting: bool = False  # something that was named has not been found at all


Chooser = Callable[[Sequence[Gap]], Steps[Choice]]


def settled(history: History, store: Store, now_us: int, choose: Chooser) -> Steps[list[Written]]:
    """The chosen events, once none is missing and the directory has had all of their writes.

    Raises ``HistoryIncomplete``.
    """
    latest = None
    for rests in range(_MAX_RESTS + 1):
        if rests:
            yield from history.rest()
        if (heard := (yield from history.consult(insist=rests > 0))) is None:
            _refuse("is still copying the history")
        gaps: list[Gap] = []
        if silent := peers_of(store) - heard:
            # Taken once, or steady writing would keep the wait from ending.
            latest = latest or (yield from store.derived(_LatestWrites).find())
            gaps = yield from _gaps(history, latest, silent, earliest_us(history, store, now_us))
        if not (choice := (yield from choose(gaps))).gaps:
            break
    if choice.is_wanting or any(gap.is_owed for gap in choice.gaps):
        _refuse("holds writes whose history it has yet to get from another machine")
    yield from _await_writes(history, store, choice.events)
    return choice.events


def _refuse(state: str) -> NoReturn:
    raise HistoryIncomplete(
        f"this node {state}, so it might undo only a part. Try again soon, or on the node that "
        "took the writes. If that machine is gone for good, retire it first"
    )


def peers_of(store: Store) -> set[str]:
    computers = store.instances.get(store.ids["computer"], {})
    enrolled = {guid for guid, entry in computers.items() if is_enrolled(store, entry)}
    return enrolled - {store.state.machine_id}


def _stream_ends(history: History) -> Steps[dict[str, StreamEnd]]:
    return history.read(lambda archive: archive.stream_ends())


def _gaps(
    history: History, latest: dict[str, _Write], silent: Collection[str], begins_us: int
) -> Steps[list[Gap]]:
    """Those that a silent machine could fill. Nobody will ever fill any other."""
    ends, gaps = (yield from _stream_ends(history)), []
    keepers = {end.machine for end in ends.values() if end.machine in silent}
    for origin, write in latest.items():
        end = ends.get(origin)
        if write.at_us <= begins_us or (end and end.machine not in silent):
            continue
        # A tombstone's time can be a little after its event's.
        selection = Selection([keys.changes_to(write.object)], write.at_us - US_PER_SECOND)
        later = [e for e in (yield from writes(history, selection)) if e.origin == origin]
        if not any(edit.new.cert_usn >= write.usn for event in later for edit in event.edits):
            from_us = min(end.at_us if end else write.first_us, write.at_us)
            gaps.append(Gap(origin, from_us, write.at_us, bool(keepers)))
    return gaps


def _await_writes(history: History, store: Store, events: Iterable[Written]) -> Steps[None]:
    """What a machine's earlier run wrote may be lost for good, as after a rejoin."""
    ends = sorted((yield from _stream_ends(history)).items(), key=lambda item: item[1].at_us)
    peers = peers_of(store)
    running = {*{end.machine: origin for origin, end in ends if end.machine in peers}.values()}
    awaited = [event for event in events if event.origin in running]
    idle_rests = 0
    for _ in range(_MAX_BUSY_RESTS):
        if not (awaited := (yield from _yet_to_come(store, awaited))):
            return
        usn = store.state.usn
        yield from history.rest()
        idle_rests = 0 if store.state.usn > usn else idle_rests + 1
        if idle_rests == _MAX_RESTS:
            break
    _refuse("has yet to get some of those writes")


def _yet_to_come(store: Store, events: Sequence[Written]) -> Steps[list[Written]]:
    seen, found = store.state.once_seen | store.state.seen, []
    for some in slices(events, _ROWS_PER_SLICE):
        for event in some:
            atom, entry = event.edits[-1].new, store.entries.get(event.object)
            if not knows_write(seen, atom):
                # The vector waits for the end of a pull.
                held = entry.atom(*atom.slot) if entry else None
                if held is None or held.stamp < atom.stamp:
                    found.append(event)
        yield PAUSE
    return found
