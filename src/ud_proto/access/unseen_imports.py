"""What of an import's source is out of a delegate's sight, so that their sync can say so.

Whoever writes a source's place decides who is in the source and in its groups. They learn only that
much: no name or path of anything that they cannot read.
"""

from collections.abc import Iterator
from typing import Final

from ud_proto.access.import_marks import named_groups
from ud_proto.access.rights import Rights
from ud_proto.naming import fold
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.matching import rule_of
from ud_proto.schema.standard import DISABLED, IMPORTED_FROM
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.store import Store

_CHECKED_PER_SLICE: Final = 2000


def marked_objects(rights: Rights, mark: str) -> Steps[tuple[set[str], int]]:
    """The GUIDs of those that the caller can read, and how many others may still give access."""
    store, seen, unseen = rights.store, set[str](), 0
    definition = store.schema.attributes.get(store.ids[IMPORTED_FROM])
    if definition is None:
        return seen, unseen
    index = store.derived(Indexes).equality(definition)
    yield from index.build()
    for some in slices([*index.get(rule_of(definition).key(mark))], _CHECKED_PER_SLICE):
        for entry in filter(None, map(store.alive, some)):
            if entry.value(definition.id) != mark:
                continue
            if rights.can_read(entry):
                seen.add(entry.id)
            elif entry.class_id != store.ids[UNIT]:
                unseen += entry.value(store.ids[DISABLED]) != "true"
        yield PAUSE
    return seen, unseen


def unseen_groups(rights: Rights, place: Entry, source: str) -> Iterator[Entry]:
    store = rights.store
    for group in map(store.alive, sorted(named_groups(store, place, source))):
        # A delegate may list any object that they can read, and must not go on watching it.
        if group and group.class_id == store.ids["group"] and not rights.can_read(group):
            yield group


def spellings(store: Store, group: Entry) -> set[str]:
    """By which a file can name it, folded."""
    path = store.tree.path(group)
    return {group.id, fold(path), fold(path.rpartition("/")[2])}
