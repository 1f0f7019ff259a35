"""An import's marks on objects, and which of them a delegate may change.

A sync acts on the marks with the rights of whoever runs it. So a mark names the place that its
source is imported into, and only a writer of that place can put an object into the source, take one
out of it, or change which of its rows an object is.
"""

from collections.abc import Iterable
from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.errors import Forbidden
from ud_proto.merge import Atom
from ud_proto.naming import parse_guid
from ud_proto.schema.levels import Level
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import IMPORTED_FROM
from ud_proto.store.entry import Entry

_IN: Final = " in "


def source_mark(name: str, place: str | None) -> str:
    """``place`` is a GUID, or None for the root."""
    return name if place is None else f"{name}{_IN}{place}"


def check_import_marks(
    rights: Rights, entry: Entry | None, definition: AttributeDef, atoms: Iterable[Atom]
) -> None:
    """``entry`` is None for a new object."""
    store, policy = rights.store, definition.policy
    for atom in atoms:
        marks = [atom.value] if policy.names_source else []
        if entry and policy.ties_to_source:
            marks.append(entry.value(store.ids[IMPORTED_FROM]))
        for mark in filter(None, marks):
            _, has_place, tail = mark.rpartition(_IN)
            guid = parse_guid(tail) if has_place else None
            place = store.alive(guid or store.state.domain_id)
            if place is None or not rights.holds(Level.WRITE, place):
                raise Forbidden(
                    f"{definition.name} decides what a sync does with this object, so it needs "
                    "the writer right on the place that the source is imported into"
                )
