"""What of an import's source is out of a delegate's sight, so that their sync can say so.

Whoever writes a source's place decides who is in the source and in its groups. They learn only that
much: no name or path of anything that they cannot read.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from ud_proto.access.import_marks import named_groups, named_keys
from ud_proto.access.rights import Rights
from ud_proto.naming import fold
from ud_proto.schema.import_keys import USUAL_KEYS
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.matching import rule_of
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import DISABLED, IMPORTED_FROM
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.secrets import is_secret_attribute
from ud_proto.store.store import Store

_CHECKED_PER_SLICE: Final = 2000
_CHARS_PER_SLICE: Final = 100_000  # which is also above the length of any path
_USUAL_KEY_NAMES: Final = frozenset(name.lower() for _, names in USUAL_KEYS for name in names)


def marked_objects(rights: Rights, mark: str) -> Steps[tuple[set[str], list[Entry]]]:
    """The GUIDs of those that the caller can read, and the others but for OUs."""
    store, seen, unseen = rights.store, set[str](), list[Entry]()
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
                unseen.append(entry)
        yield PAUSE
    return seen, unseen


def count_enabled(store: Store, entries: Sequence[Entry]) -> int:
    return sum(entry.value(store.ids[DISABLED]) != "true" for entry in entries)


def taken_keys(
    rights: Rights,
    place: Entry,
    source: str,
    unseen: Sequence[Entry],
    asked: Mapping[str, Sequence[str]],
) -> Steps[dict[str, list[str]]]:
    """Those of the values that one of ``unseen`` has. Answers only for the source's keys, and for
    none that is secret or hidden from the caller, since they can add to that list."""
    store, taken = rights.store, dict[str, list[str]]()
    keys = named_keys(store, place, source)
    for name, values in asked.items():
        definition = store.schema.attributes_by_name.get(fold(name))
        if (
            definition is None
            or definition.name != name  # or each spelling would be one more pass
            or not (definition.policy.ties_to_source or name in keys)
            or is_secret_attribute(store, definition.id)
            or definition.id in rights.hidden
        ):
            continue
        spelled = yield from by_fold(values)
        for entries in slices(unseen, _CHECKED_PER_SLICE // 10):
            for value in (v for one in entries for v in _key_values(store, one, definition)):
                if found := spelled.pop(fold(value), None):
                    taken.setdefault(name, []).extend(sorted(found))
            yield PAUSE
    return taken


def _key_values(store: Store, entry: Entry, definition: AttributeDef) -> list[str]:
    """A delegate can call any attribute a key. So of one that is not meant to tell people apart,
    only what it held as it was imported."""
    names = map(str.lower, (definition.name, *definition.aliases))
    if not _USUAL_KEY_NAMES.isdisjoint(names):
        return entry.values(definition.id)
    mark, atoms = entry.atom(store.ids[IMPORTED_FROM]), entry.slots(definition.id).values()
    return [atom.value for atom in atoms if atom.value and mark and atom.at_us <= mark.at_us]


def by_fold(texts: Sequence[str]) -> Steps[dict[str, set[str]]]:
    folded, chars = dict[str, set[str]](), 0
    for text in texts:
        if len(text) <= _CHARS_PER_SLICE:
            folded.setdefault(fold(text), set()).add(text)
        if (chars := chars + len(text) + _CHARS_PER_SLICE // _CHECKED_PER_SLICE) > _CHARS_PER_SLICE:
            chars = 0
            yield PAUSE
    return folded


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
