"""From a node's durable log to its events.

A frame holds all that this needs, so reading a log twice gives the same events in the same places.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

from attrs import Factory, define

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
)
from ud_proto.merge import LATCH, Atom
from ud_proto.schema.policies import attributes_where
from ud_proto.store.effects import (
    Change,
    ClearAlarms,
    Forked,
    Frame,
    Harden,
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

    secret: frozenset[str]  # it says only that they changed
    unaudited: frozenset[str]  # the node's own writes to these are no events, and no past has them

    @classmethod
    def of(cls, store: Store) -> "Omissions":
        secret = frozenset(store.ids[name] for name in _SECRETS).union(store.schema.secrets)
        return cls(secret, store.unaudited)


@define
class Recording:
    """What some frames mean for the history."""

    events: list[Event] = Factory(list)
    shredded: list[str] = Factory(list)  # by any node: the shred may come before its event does
    forked: list[str] = Factory(list)


def record(frames: Iterable[Frame], omissions: Omissions) -> Recording:
    recording = Recording()
    for frame in frames:
        for effect in frame.effects:
            if type(effect) is Forked:
                recording.forked.append(effect.invocation)
            elif type(effect) is Change and any(a.attribute == LATCH for a in effect.atoms):
                recording.shredded.append(effect.id)
        if (source := frame.provenance) is not None:
            position = source.number << INDEX_BITS
            for index, (kind, *fields) in enumerate(_contents(frame, source, omissions)):
                at_us = fields[0].last_us if kind is Attempted else frame.at_us
                heading = source.origin, position + index, at_us, source.machine
                recording.events.append(kind(*heading, *fields))
    return recording


def _contents(frame: Frame, source: Provenance, omissions: Omissions) -> Iterator[tuple[Any, ...]]:
    """Each event's type, and the fields that are its own."""
    author = Author(
        frame.actor, frame.action, source.interface, source.via, source.key_id, source.unit
    )
    replaced, hardened = iter(source.replaced), []
    for index, effect in enumerate(frame.effects):
        match effect:
            case Change() if frame.action:
                groups = source.groups.get(effect.id, [])
                for edits in _edits(effect, next(replaced), omissions):
                    yield (
                        Written,
                        author,
                        effect.id,
                        effect.class_id,
                        effect.created_us,
                        edits,
                        groups,
                    )
                    groups = []
            case JournalEntry():
                topic = _topic(effect.lost, source.origin, source.number, frame.at_us, index)
                lost = effect.lost and _without_secret(effect.lost, omissions)
                yield Noted, topic, effect.kind, effect.detail, effect.objects, effect.alarm, lost
            case ClearAlarms():
                yield Acknowledged, effect.topics
            case SignIns():
                yield from ((Attempted, attempts) for attempts in effect.attempts)
            case Harden() | Purge():
                hardened.append(effect.id)
    if hardened:
        yield Hardened, hardened


def _edits(change: Change, replaced: list[Atom], omissions: Omissions) -> Iterator[list[Edit]]:
    before = {(atom.attribute, atom.key): atom for atom in replaced}
    edits: list[Edit] = []
    chars = 0
    for atom in change.atoms:
        is_secret = atom.attribute in omissions.secret
        if atom.recertified_by or (is_secret and atom.attribute in omissions.unaudited):
            continue
        if chars > _MAX_EVENT_CHARS:
            yield edits
            edits, chars = [], 0
        edit = Edit(atom, before.get((atom.attribute, atom.key)))
        edits.append(withheld(edit) if is_secret else edit)
        chars += _chars(atom) + (_chars(edit.old) if edit.old else 0)
    if edits:
        yield edits


def _chars(atom: Atom) -> int:
    meta = sum(len(v) for values in atom.meta.values() for v in values) if atom.meta else 0
    return len(atom.value or atom.key or "") + meta


def _topic(lost: LostWrite | None, *place: object) -> int:
    if lost is None:
        return fingerprint(*map(str, place))
    atom = lost.loser
    return fingerprint(lost.object, atom.attribute, atom.key or "", str(atom.at_us), atom.origin)


def _without_secret(lost: LostWrite, omissions: Omissions) -> LostWrite:
    if lost.loser.attribute not in omissions.secret:
        return lost
    return LostWrite(lost.object, blanked(lost.loser), blanked(lost.winner))
