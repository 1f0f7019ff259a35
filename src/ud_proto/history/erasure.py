"""What an erasure leaves of an event: who did what and when, but no name and no value.

An object is erased up to a time. A hardening erases what came before it, since another node may
have restored the object meanwhile, and names the earlier events that a fast clock dated after it.
A shred erases for ever, and takes the references to the object too. Either gives the same result
whichever comes first, the event or the erasure.
"""

from collections.abc import Container, Iterable, Mapping
from typing import Final

from msgspec.structs import replace

from ud_proto.history.events import Attempted, Edit, Event, Hardened, Noted, Written
from ud_proto.history.keys import named_by
from ud_proto.merge import Atom, skeletal, without
from ud_proto.store.journal import ERASED

SHREDDED_US: Final = 1 << 62

Erasures = Mapping[str, int]
"""By GUID, the time up to which an object is erased."""

Misdated = Container[tuple[str, int]]
"""The GUIDs and the later times at which objects are erased too."""


def blanked(atom: Atom, key: str | None = None) -> Atom:
    """The atom's stamp, and whether it was a value or an absence, under this key."""
    value = None if atom.value is None else ""
    return skeletal(atom) or replace(atom, key=key, value=value, meta=None, is_reference=False)


def withheld(edit: Edit, key: str | None = None) -> Edit:
    return Edit(blanked(edit.new, key), edit.old and blanked(edit.old, key), True)


def erasures_by(events: Iterable[Event]) -> dict[str, int]:
    erasures: dict[str, int] = {}
    for event in events:
        if type(event) is Written and event.shreds:
            erasures[event.object] = SHREDDED_US
        elif type(event) is Hardened:
            erasures |= {g: max(event.at_us, erasures.get(g, 0)) for g in event.objects}
    return erasures


def is_restored(guid: str, events: Iterable[Event]) -> bool:
    """Whether the last word of these events on an object is that it lives."""
    edits = (e.existence for e in events if type(e) is Written and e.object == guid)
    atoms = [edit.new for edit in edits if edit]
    return bool(atoms) and max(atoms, key=lambda atom: atom.stamp).value == "alive"


def attributes_in(events: Iterable[Event]) -> set[str]:
    """The definitions under which the events hold values or metadata."""
    edits = [edit for event in events if type(event) is Written for edit in event.edits]
    guids = {edit.new.attribute for edit in edits}
    for edit in edits:
        if edit.new.meta or (edit.old and edit.old.meta):
            guids.update(edit.new.meta or (), (edit.old and edit.old.meta) or ())
    return guids


def exposed(event: Event) -> set[str]:
    """The objects and definitions whose erasure would change the event."""
    if type(event) is Noted:
        return {*event.objects}
    if type(event) is Attempted:
        return {event.attempts.account} if event.attempts.account else set()
    if type(event) is not Written:
        return set()
    guids = {event.object, *event.groups, *attributes_in([event])}
    for edit in event.edits:
        for atom in edit.new, edit.old:
            if atom is not None and (atom.is_reference or atom.meta):
                guids.update(named_by(atom))
    return guids


def after_erasures(event: Event, erasures: Erasures, misdated: Misdated = ()) -> Event:
    def is_erased(guid: str) -> bool:
        return erasures.get(guid, -1) >= event.at_us or (guid, event.at_us) in misdated

    if type(event) is Noted:
        if not any(map(is_erased, event.objects)):
            return event
        # Two objects would tell which group one had been in. The first is the same on every node.
        return replace(event, detail=ERASED, objects=event.objects[:1], lost=None)
    if type(event) is Attempted and is_erased(event.attempts.account or ""):
        return replace(event, attempts=replace(event.attempts, address=None, key_id=None))
    if type(event) is not Written:
        return event
    shredded = {guid for guid in exposed(event) if erasures.get(guid) == SHREDDED_US}
    if is_erased(event.object):
        edits = [*map(withheld, event.edits)]
    else:
        edits = [_without(edit, shredded) for edit in event.edits]
    groups = [] if event.object in shredded else [g for g in event.groups if g not in shredded]
    return replace(event, edits=edits, groups=groups)


def _without(edit: Edit, shredded: set[str]) -> Edit:
    new, old = without(edit.new, shredded), edit.old and without(edit.old, shredded)
    return withheld(edit) if new is None else Edit(new, old, edit.withheld)
