"""Events as JSON lines, for a log collector."""

from collections.abc import Iterable

import orjson

from ud_proto.access.caller import ADMIN
from ud_proto.access.rights import Rights
from ud_proto.api.converters import to_json_value
from ud_proto.api.history.audit import audit_change, audit_entry
from ud_proto.api.history.sign_ins import sign_in_entry
from ud_proto.history.erasure import withheld
from ud_proto.history.events import Attempted, Event, Written
from ud_proto.merge import STRUCTURAL
from ud_proto.store.attribute_settings import AttributeSettings
from ud_proto.store.store import Store


def event_lines(store: Store, events: Iterable[Event]) -> bytes:
    """One for each sign-in and each object written. Other events give none.

    A log has readers that the directory does not know, so hidden values are withheld.
    """
    rights, settings = Rights(store, ADMIN, 0), store.derived(AttributeSettings)
    shown = STRUCTURAL.union(store.schema.attributes) - settings.with_carriers(settings.hidden)
    lines = []
    for event in events:
        payload: object
        if type(event) is Attempted:
            kind, payload = "sign-in", sign_in_entry(rights, event)
        elif type(event) is Written:
            edits = [e if e.new.attribute in shown else withheld(e) for e in event.edits]
            kind, payload = (
                "audit",
                audit_entry(rights, event, [audit_change(rights, event, edits)]),
            )
        else:
            continue
        heading = {"type": kind, "event": f"{event.at_us:x}-{event.origin}-{event.position:x}"}
        lines.append(orjson.dumps(heading | to_json_value(payload)) + b"\n")
    return b"".join(lines)
