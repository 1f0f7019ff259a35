"""The audit log and journal of a release that kept them in its snapshot, as events."""

from itertools import count

from ud_proto.history.events import (
    INDEX_BITS,
    Author,
    Began,
    Edit,
    Event,
    Noted,
    Written,
    encode_event,
    fingerprint,
)
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value
from ud_proto.store.audit import CREATED, Mark, decode_record
from ud_proto.store.journal import ERASED
from ud_proto.store.store import Store


def carried_over(store: Store, now_us: int) -> tuple[str, list[Event]]:
    """A stream's name and its events. The same store gives the same name, so this can be redone."""
    origin, machine, audit = store.state.node_id, store.state.machine_id, store.audit
    events: list[Event] = []
    for record in map(decode_record, audit.records):
        author, at_us = Author(record.actor, record.action), record.at_us
        for position, (guid, marks) in enumerate(record.changes, record.number << INDEX_BITS):
            entry = store.entries.get(guid)
            created_us = at_us if CREATED in marks else 0
            if edits := [_edit(mark, at_us, origin) for mark in marks]:
                what = guid, entry.class_id if entry else "", created_us, edits
                events.append(Written(origin, position, at_us, machine, author, *what))
    positions = count((audit.dropped + len(audit.records) + 1) << INDEX_BITS)
    raised, journalled = {*map(encode_event, store.alarms)}, {*map(encode_event, store.journal)}
    pushed_out = [alarm for alarm in store.alarms if encode_event(alarm) not in journalled]
    for line in (*pushed_out, *store.journal):
        position = next(positions)
        topic = fingerprint(origin, str(position), str(line.at_us))
        if line.kind.endswith("-discarded") and line.detail != ERASED:
            # Both nodes that saw a write lose gave it the same words, stamps included.
            topic = fingerprint(line.detail, *line.objects)
        said = line.kind, line.detail, line.objects, encode_event(line) in raised
        events.append(Noted(origin, position, line.at_us, machine, topic, *said, None))
    name = f"{origin}/{fingerprint(*(f'{e.position}@{e.at_us}' for e in events)):x}"
    return name, [*events, Began(origin, next(positions), now_us, machine, audit.dropped)]


def old_number(event: Written) -> int | None:
    """The number that an entry had in the audit log that it was carried over from."""
    return None if event.edits[0].new.version else event.position >> INDEX_BITS


def _edit(mark: Mark, at_us: int, origin: str) -> Edit:
    """That log held no values, so each edit is one whose values are withheld."""
    target, value = None, ""
    if isinstance(mark, str):
        attribute, value = (EXISTENCE, "alive") if mark == CREATED else (mark, "")
        present = True
    else:
        attribute, value, present = mark
        if attribute == PLACEMENT:
            value = placement_value(value, "")
        elif attribute != EXISTENCE:
            target = value
    atom = Atom(
        attribute=attribute,
        key=target,
        value=value if present else None,
        meta=None,
        is_reference=target is not None,
        version=0,
        at_us=at_us,
        origin=origin,
    )
    return Edit(atom, None, True)
