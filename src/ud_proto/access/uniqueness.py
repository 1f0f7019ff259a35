"""Values that one live object alone may hold: logins, handles and POSIX ids.

A merge can make two holders, and so can an import of POSIX ids. Such a value is contested: no one
signs in with a contested login, and LDAP shows a contested POSIX id on its earliest claimant only.
Where the earliest claims were made in one write, it shows the id on none.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from ud_proto.errors import DuplicateValue
from ud_proto.merge import Atom
from ud_proto.schema.matching import rule_of
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.policies import POLICIES, POSIX_ID_ATTRIBUTES, UNIQUE
from ud_proto.steps import PAUSE, Steps, finish, slices
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.store import Store

_SCANNED_PER_SLICE: Final = 10_000


class Contest(NamedTuple):
    attribute: str
    value: str
    claimants: list[Entry]  # the earliest first


def claimants(store: Store, name: str, value: str) -> list[Entry]:
    """The live holders of a value of an attribute in ``UNIQUE``, the earliest claim first."""
    found = [*_live_holders(store, name, value)]
    if len(found) > 1:
        found.sort(key=lambda entry: (entry.slots(store.ids[name])[None].written, entry.id))
    return found


def _live_holders(store: Store, name: str, value: str) -> Iterable[Entry]:
    definition = store.schema.attributes.get(store.ids[name])
    if definition is None:
        return []
    index = store.derived(Indexes).equality(definition)
    finish(index.build())
    guids = index.get(rule_of(definition).key(value))
    unique = POLICIES[name].unique
    if len(guids) > 1 and unique and unique.value:
        # Every user may hold the id of one primary group, and none of them claims it.
        rivals = store.instances.get(store.ids[unique.value], {})
        fewer, more = sorted((guids, rivals), key=len)
        guids = [guid for guid in fewer if guid in more]
    return (e for e in map(store.alive, guids) if e and _claims(store, e, name))


def index_claims(store: Store, name: str) -> Steps[None]:
    """Build in slices the index that the first call of ``claimants`` would build at once."""
    if definition := store.schema.attributes.get(store.ids[name]):
        yield from store.derived(Indexes).equality(definition).build()


def index_claims_in_use(store: Store) -> Steps[None]:
    """For a driver to run after boot. Else the first write of a login would hold up all others."""
    in_use: set[str] = set()
    for some in slices([*store.entries.values()], _SCANNED_PER_SLICE):
        yield PAUSE
        for shape in {entry.shape for entry in some}:
            in_use.update(shape.attributes)
    for some in slices([*store.with_absences.values()], _SCANNED_PER_SLICE):
        yield PAUSE
        for entry in some:
            in_use.update(entry.loose_attributes())
    for name in UNIQUE:
        if store.ids[name] in in_use:
            yield from index_claims(store, name)


def is_withheld(store: Store, entry: Entry, name: str, value: str) -> bool:
    """Whether another object claimed the entry's POSIX id first, or in the same write."""
    if not _claims(store, entry, name):
        return False
    rivals = claimants(store, name, value)[:2]
    moments = {rival.slots(store.ids[name])[None].written for rival in rivals}
    return rivals[:1] != [entry] or len(moments) < len(rivals)


def posix_claims(store: Store, entry: Entry, removed: Sequence[Atom]) -> Iterator[tuple[str, str]]:
    """The name and value of each POSIX id that it claims, or did until it lost these atoms."""
    for name in POSIX_ID_ATTRIBUTES:
        attribute = store.ids[name]
        values = entry.values(attribute)
        values += [atom.value for atom in removed if atom.attribute == attribute and atom.value]
        if values and _claims(store, entry, name):
            yield from ((name, value) for value in values)


def has_rival(store: Store, entry: Entry, name: str, value: str) -> bool:
    return any(one is not entry for one in _live_holders(store, name, value))


def shared_claims(store: Store, entry: Entry, name: str) -> Collection[str] | None:
    """A live view of the only POSIX ids that can be withheld from an entry of this one's class.
    None if the class claims none."""
    definition = store.schema.attributes.get(store.ids[name])
    if definition is None or not _claims(store, entry, name):
        return None
    index = store.derived(Indexes).equality(definition)
    finish(index.build())
    return index.shared_keys()


def contests(store: Store) -> Steps[list[Contest]]:
    found = []
    for name in UNIQUE:
        if definition := store.schema.attributes.get(store.ids[name]):
            index = store.derived(Indexes).equality(definition)
            yield from index.build()
            for value in sorted(index.shared_keys()):
                if len(rivals := claimants(store, name, value)) > 1:
                    found.append(Contest(name, value, rivals))
    return found


def check_claim(store: Store, entry: Entry, definition: AttributeDef, value: str) -> None:
    """For a value that has just been written. The refusal does not say who holds it."""
    name = definition.name
    if _claims(store, entry, name) and len(claimants(store, name, value)) > 1:
        raise DuplicateValue(f"another object already has the {name} {value[:100]!r}")


def check_restored(
    store: Store, entries: Iterable[Entry], can_read: Callable[[Entry], bool]
) -> None:
    """A tombstone's values were free to be taken. The refusal names a holder that can be read."""
    unique = {store.ids[name]: name for name in UNIQUE}
    for entry in entries:
        for guid, name in unique.items():
            value = entry.may_mention(guid.encode()) and entry.value(guid)
            if not (value and _claims(store, entry, name)):
                continue
            if rivals := [rival for rival in claimants(store, name, value) if rival is not entry]:
                holder = store.tree.path(rivals[0]) if can_read(rivals[0]) else "another object"
                raise DuplicateValue(
                    f"{store.tree.path(entry)} cannot be restored, since {holder} has its "
                    f"{name} {value[:100]!r} now. Change that one's first"
                )


def _claims(store: Store, entry: Entry, name: str) -> bool:
    class_ = store.schema.classes.get(entry.class_id)
    return POLICIES[name].claims(class_.name if class_ else "")
