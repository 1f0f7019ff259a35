"""Rivals: writes to one slot whose authors had not seen each other's, found from the events alone.

A merge reports the write that loses. But that report ends with its node if no peer has copied it,
an embedded node's reaches no history, and none is made where both wrote the same.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from operator import methodcaller
from typing import Final

from ud_proto.history import keys
from ud_proto.history.archive import History, Selection, read_all
from ud_proto.history.events import Edit, Event, Written, topic_of
from ud_proto.history.recording import Omissions
from ud_proto.merge import Atom, Slot
from ud_proto.steps import Steps, slices
from ud_proto.store.effects import INCREMENTING, LostIncrement, LostWrite
from ud_proto.store.journal import UNSENT
from ud_proto.store.store import Store

_KEYS_PER_READ: Final = 1_000


def places_of_rivals(events: Iterable[Event]) -> dict[int, int]:
    """Where any rival of these events is filed: by key, the time after which to look."""
    places: dict[int, int] = {}
    for event in events:
        if type(event) is Written and not event.creates:
            for edit in event.edits:
                # One member's events are far fewer than its group's.
                member = edit.new.is_reference and edit.new.key
                key = keys.mentions_of(member) if member else keys.changes_to(event.object)
                after_us = edit.old.at_us if edit.old else event.created_us
                places[key] = min(after_us, places.get(key, after_us))
    return places


def lone_secrets(store: Store) -> frozenset[str]:
    """The secret attributes that take one value. The events do not tell a set's secrets apart."""
    definitions = filter(None, map(store.schema.attributes.get, Omissions.of(store).secret))
    return frozenset(one.id for one in definitions if one.single_valued)


def passed_over(events: Iterable[Event], secrets: Container[str] = ()) -> Iterator[LostWrite]:
    """Each write that none replaced, with the first that beat it without having seen it.

    Withheld values are left out, except those of ``secrets``, which are empty.
    """
    slots: dict[tuple[str, Slot], list[Edit]] = defaultdict(list)
    increments: set[tuple[int, str]] = set()
    for event in events:
        if type(event) is Written:
            if event.author.action == INCREMENTING:
                increments.add(event.written)
            for edit in event.edits:
                if not edit.withheld or edit.new.attribute in secrets:
                    slots[event.object, edit.new.slot].append(edit)
    for (guid, _), edits in slots.items():
        replaced = {edit.old.stamp for edit in edits if edit.old}
        greater: list[Edit] = []
        for edit in sorted(edits, key=lambda edit: edit.new.stamp, reverse=True):
            while greater and _may_follow(greater[-1], edit.new):
                greater.pop()
            if greater and edit.new.stamp not in replaced:
                is_increment = edit.new.written in increments and _is_number(edit.new)
                kind = LostIncrement if is_increment else LostWrite
                yield kind(guid, edit.new, greater[-1].new)
            greater.append(edit)


def standing_at(history: History, later: Iterable[Written], at_us: int) -> Steps[list[LostWrite]]:
    """The writes made by then which one of the ``later`` ones has since passed over."""
    found = []
    for some in slices([*places_of_rivals(later)], _KEYS_PER_READ):
        for key, after_us in (yield from history.read(methodcaller("contested", some))).items():
            for lost in passed_over((yield from read_all(history, Selection([key], after_us + 1)))):
                if lost.winner and lost.loser.at_us <= at_us < lost.winner.at_us:
                    note = yield from history.read(methodcaller("note", topic_of(lost)))
                    found += [] if note and note.kind == UNSENT else [lost]
    return found


def _is_number(atom: Atom) -> bool:
    """The write that holds an increment may change other attributes too."""
    return (atom.value or "").removeprefix("-").isdigit()


def _may_follow(edit: Edit, atom: Atom) -> bool:
    """A write to an empty slot starts above the versions that its node has forgotten."""
    return edit.old.stamp >= atom.stamp if edit.old else edit.new.version > atom.version
