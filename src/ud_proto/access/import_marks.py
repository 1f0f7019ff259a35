"""An import's marks on objects, and which of them a delegate may change.

A sync acts on the marks with the rights of whoever runs it. So a mark names the place that its
source is imported into, and only a writer of that place can put an object into the source, take one
out of it, or change which of its rows an object is. The source lists the keys that decide that.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

from msgspec import DecodeError, Struct, json

from ud_proto.access.rights import Rights
from ud_proto.access.work_meter import charge
from ud_proto.errors import Forbidden
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom
from ud_proto.naming import parse_guid
from ud_proto.schema.levels import Level
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.standard import IMPORT_SOURCE, IMPORTED_FROM
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_IN: Final = " in "
# Among a source's keys, where it finds users by their name and parent. No attribute is called so.
PATH_KEY: Final = "its path"


class _Source(Struct, rename="camel"):
    """What matters here of a value of ``Std-importSource``."""

    name: str
    keys: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    rules: dict[str, object] = {}
    new_ids: dict[str, object] = {}


_UNREADABLE: Final = _Source("")


def source_mark(name: str, place: str | None) -> str:
    """``place`` is a GUID, or None for the root."""
    return name if place is None else f"{name}{_IN}{place}"


def check_import_marks(
    rights: Rights, entry: Entry | None, definition: AttributeDef, atoms: Sequence[Atom]
) -> None:
    """``entry`` is None for a new object."""
    store, policy = rights.store, definition.policy
    if policy.names_source:
        for text in filter(None, (atom.value for atom in atoms)):
            if definition.name == IMPORT_SOURCE:
                _check_admins_part(_read(text), entry.values(definition.id) if entry else ())
                _check_no_unseen_groups(rights, _read(text), entry)
            else:
                _check_place(rights, definition.name, _source_of(store, text)[1])
    if entry and atoms:
        _check_key(rights, entry, definition.name, policy.ties_to_source)


def check_import_name(rights: Rights, entry: Entry) -> None:
    """For a rename or a move. That also changes the paths beneath it, tombstones' included."""
    store, tree = rights.store, rights.store.tree
    _check_key(rights, entry, PATH_KEY, False)
    beneath = [*tree.stored_children(entry.id)] if _is_under_guarded_paths(rights, entry) else []
    seen = {entry}  # a merge can leave a loop of stored parents
    for one in beneath:
        if one not in seen:
            seen.add(one)
            _check_key(rights, one, PATH_KEY, False)
            beneath += tree.stored_children(one.id)
    charge(store, len(beneath))


def check_restored_keys(rights: Rights, entry: Entry) -> None:
    """For a tombstone. A source's first sync names whoever has a key that was edited before it
    was guarded, but does not see those who are deleted at the time."""
    store = rights.store
    mark = entry.atom(store.ids[IMPORTED_FROM])
    if not (mark and mark.value):
        return
    name, place = _source_of(store, mark.value)
    deleted_us = entry.structural(EXISTENCE).at_us
    for stored in place.slots(store.ids[IMPORT_SOURCE]).values() if place else ():
        if stored.value and stored.at_us > deleted_us and _read(stored.value).name == name:
            for key in sorted(_read(stored.value).keys):
                if _last_written_us(store, entry, key) > mark.at_us:
                    _check_place(rights, f"{key}, which was changed after the import,", place)


def may_mark(rights: Rights, mark: str) -> bool:
    place = _source_of(rights.store, mark)[1]
    return rights.is_root_admin or (place is not None and rights.holds(Level.WRITE, place))


def named_groups(store: Store, place: Entry, source: str) -> set[str]:
    """The GUIDs of those that its files have named."""
    stored = map(_read, place.values(store.ids[IMPORT_SOURCE]))
    return {guid for one in stored if one.name == source for guid in one.groups}


def named_keys(store: Store, place: Entry, source: str) -> set[str]:
    """The wire names of those that its last sync went by."""
    stored = map(_read, place.values(store.ids[IMPORT_SOURCE]))
    return {key for one in stored if one.name == source for key in one.keys}


def _last_written_us(store: Store, entry: Entry, key: str) -> int:
    if key == PATH_KEY:
        return entry.structural(PLACEMENT).at_us
    definition = store.schema.attribute_named(key)
    atoms = entry.slots(definition.id).values() if definition else ()
    return max((atom.at_us for atom in atoms), default=0)


def _is_under_guarded_paths(rights: Rights, entry: Entry) -> bool:
    """Whether a source that goes by paths is imported into a place that the caller cannot write."""
    store = rights.store
    return any(
        PATH_KEY in _read(stored).keys and not rights.holds(Level.WRITE, place)
        for place in store.tree.lineage(entry)
        for stored in place.values(store.ids[IMPORT_SOURCE])
    )


def _check_admins_part(source: _Source, stored: Iterable[str]) -> None:
    """A sync takes back the sign-in rules that its source lists, which only an admin may set. And
    it gives an entry's groups to the object that stands for its UUID, which only they may choose.
    """
    held = [one for one in map(_read, stored) if one.name == source.name]
    if source is _UNREADABLE or not (
        all(any(rule in one.rules.items() for one in held) for rule in source.rules.items())
        and all(any(new in one.new_ids.items() for one in held) for new in source.new_ids.items())
    ):
        raise Forbidden(
            f"{IMPORT_SOURCE} must be as an import writes it, and only an admin of the root can "
            "add a sign-in rule or a new id to it"
        )


def _check_no_unseen_groups(rights: Rights, source: _Source, place: Entry | None) -> None:
    """A writer of the place is told which of the source's objects are in the source's groups."""
    if rights.reads_all:
        return
    store = rights.store
    for guid in source.groups - (named_groups(store, place, source.name) if place else set()):
        if not (guid in store.entries and rights.can_read(store.entries[guid])):
            raise Forbidden(f"you can add to {IMPORT_SOURCE} only groups that you can read")


def _check_key(rights: Rights, entry: Entry, key: str, is_every_sources: bool) -> None:
    store = rights.store
    if mark := entry.value(store.ids[IMPORTED_FROM]):
        name, place = _source_of(store, mark)
        stored = place.values(store.ids[IMPORT_SOURCE]) if place else ()
        if is_every_sources or any(
            source.name == name and key in source.keys for source in map(_read, stored)
        ):
            _check_place(rights, key, place)


def _source_of(store: Store, mark: str) -> tuple[str, Entry | None]:
    """Its name and its place."""
    name, has_place, tail = mark.rpartition(_IN)
    guid = parse_guid(tail) if has_place else None
    return name if guid else mark, store.alive(guid or store.state.domain_id)


@lru_cache(maxsize=16)
def _read(stored: str) -> _Source:
    try:
        return json.decode(stored, type=_Source)
    except (DecodeError, RecursionError):
        return _UNREADABLE


def _check_place(rights: Rights, key: str, place: Entry | None) -> None:
    if place is None or not rights.holds(Level.WRITE, place):
        raise Forbidden(
            f"{key} decides what a sync does with this object, so it needs "
            "the writer right on the place that the source is imported into"
        )
