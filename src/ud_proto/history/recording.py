"""From a node's durable log to its events.

A frame holds all that this needs, so reading a log twice gives the same events in the same places.
"""

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from msgspec import Struct

from ud_proto.history.erasure import blanked, withheld
from ud_proto.history.events import (
    INDEX_BITS,
    Acknowledged,
    Attempted,
    Author,
    Edit,
    Event,
    Hardened,
    Noted,
    Written,
    fingerprint,
    topic_of,
)
from ud_proto.merge import LATCH, Atom
from ud_proto.schema.policies import attributes_where
from ud_proto.store.effects import (
    Change,
    ClearAlarms,
    Forked,
    Frame,
    Harden,
    Invocation,
    JournalEntry,
    LostWrite,
    Provenance,
    Purge,
    SignIns,
)
from ud_proto.store.store import Store

# With the one edit that passes it, an event still fits a message between nodes.
_MAX_EVENT_CHARS: Final = 512 * 1024

_SECRETS: Final = attributes_where(lambda policy: policy.secret)


class Omissions(NamedTuple):
    """The GUIDs of the attributes whose values stay out of the history."""

    secret: frozenset[str]  # it says only that they changed, and in a set, which one
    unaudited: frozenset[str]  # the node's own writes to these are no events, and no past has them

    @classmethod
    def of(cls, store: Store) -> "Omissions":
        secret = frozenset(store.ids[name] for name in _SECRETS).union(store.schema.secrets)
        return cls(secret, store.unaudited)


class Recording(Struct):
    """What some frames mean for the history."""

    events: list[Event] = []
    shredded: list[str] = []  # by any node: the shred may come before its event does
    forked: list[str] = []
    started: list[str] = []  # invocations


def record(frames: Iterable[Frame], omissions: Omissions) -> Recording:
    recording = Recording()
    for frame in frames:
        for effect in frame.effects:
            if type(effect) is Forked:
                recording.forked.append(effect.invocation)
            elif type(effect) is Change and effect.atoms[-1].attribute == LATCH:
                recording.shredded.append(effect.id)
            elif type(effect) is Invocation:
                recording.started.append(effect.id)
        if frame.provenance is not None:
            recording.events += _events(frame, frame.provenance, omissions)
    return recording


def _events(frame: Frame, source: Provenance, omissions: Omissions) -> list[Event]:
    origin, at_us, machine = source.origin, frame.at_us, source.machine
    author = Author(
        frame.actor, frame.action, source.interface, source.via, source.key_id, source.unit
    )
    events: list[Event] = []
    first, replaced, hardened = source.number << INDEX_BITS, iter(source.replaced), []
    for index, effect in enumerate(frame.effects):
        if isinstance(effect, Change):
            if frame.action:
                subject = author, effect.id, effect.class_id, effect.created_us
                groups = source.groups.get(effect.id, [])
                for edits in _edits(effect, next(replaced), omissions):
                    heading = origin, first + len(events), at_us, machine
                    events.append(Written(*heading, *subject, edits, groups))
                    groups = []
            continue
        heading = origin, first + len(events), at_us, machine
        if type(effect) is JournalEntry:
            place = origin, source.number, at_us, index
            topic = topic_of(effect.lost) if effect.lost else fingerprint(*map(str, place))
            said = effect.kind, effect.detail, effect.objects, effect.alarm
            lost = effect.lost and _without_secret(effect.lost, omissions)
            events.append(Noted(*heading, topic, *said, lost))
        elif type(effect) is ClearAlarms:
            events.append(Acknowledged(*heading, effect.topics))
        elif type(effect) is SignIns:
            for some in effect.attempts:
                events.append(Attempted(origin, first + len(events), some.last_us, machine, some))
        elif isinstance(effect, Harden | Purge):
            hardened.append(effect.id)
    if hardened:
        events.append(Hardened(origin, first + len(events), at_us, machine, hardened))
    return events


def _edits(change: Change, replaced: list[Atom], omissions: Omissions) -> list[list[Edit]]:
    """Those of each event."""
    secret, unaudited = omissions
    before = {(atom.attribute, atom.key): atom for atom in replaced} if replaced else None
    edits = []
    for atom in change.atoms:
        if not atom.recertified_by:
            edit = Edit(atom, before.get((atom.attribute, atom.key)) if before else None)
            if atom.attribute not in secret:
                edits.append(edit)
            elif atom.attribute not in unaudited:
                edits.append(withheld(edit, atom.key))
    # A change is small enough, so only what it replaced can make it too large.
    if len(replaced) > 1:
        return [*_split(edits)]
    return [edits] if edits else []


def _split(edits: list[Edit]) -> Iterator[list[Edit]]:
    start = chars = 0
    for index, edit in enumerate(edits):
        if chars > _MAX_EVENT_CHARS:
            yield edits[start:index]
            start, chars = index, 0
        chars += edit.chars
    if edits:
        yield edits[start:]


def _without_secret(lost: LostWrite, omissions: Omissions) -> LostWrite:
    if lost.loser.attribute not in omissions.secret:
        return lost
    loser, winner = lost.loser, lost.winner
    return LostWrite(lost.object, blanked(loser, loser.key), winner and blanked(winner, winner.key))
