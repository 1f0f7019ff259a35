"""The directory as one caller sees it at one moment."""

from typing import TYPE_CHECKING, Final, Protocol

from ud_proto.directory.lookup import by_path
from ud_proto.errors import NoSuchObject
from ud_proto.naming import parse_guid
from ud_proto.schema.policies import attributes_where
from ud_proto.search.addresses import Addresses
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.store import Store

if TYPE_CHECKING:
    from ud_proto.search.dynamic_groups import GroupTests

NONE_HIDDEN: Final[frozenset[str]] = frozenset()
_SHOWN_WITH_NAME = attributes_where(lambda policy: policy.shows_with_name)


class Viewer(Protocol):
    """The access check, as far as reading goes."""

    @property
    def principal(self) -> str | None:
        """The GUID of the caller's own entry, if it has one."""

    @property
    def reads_all(self) -> bool:
        """Whether it can read every entry, so that none needs asking about."""

    def can_read(self, entry: Entry) -> bool: ...

    def can_name(self, entry: Entry) -> bool:
        """Whether the entry exists for the caller, perhaps as no more than a name."""

    @property
    def hidden(self) -> frozenset[str]:
        """The GUIDs of the attributes that are hidden on some entry."""

    def hidden_on(self, entry: Entry) -> frozenset[str]: ...


class Subject:
    """An entry under a filter or on its way out, unpacked once.

    ``values`` holds all but references and what is hidden from the caller, by attribute GUID, and
    no empty list. An entry that the caller knows only by name has no values but those that shape
    its name and class.
    """

    __slots__ = ("entry", "readable", "values")

    def __init__(self, entry: Entry, readable: bool, values: dict[str, list[str]]) -> None:
        self.entry = entry
        self.readable = readable
        self.values = values


class ReadView:
    """With ``viewer`` None, everything can be read and nothing is hidden: ``Rights.sees_all``."""

    __slots__ = ("addresses", "group_tests", "ids", "indexes", "now_us", "store", "viewer")
    expands_groups = False  # whether a dynamic group shows the members that its searches find

    def __init__(self, store: Store, viewer: Viewer | None, now_us: int) -> None:
        self.store = store
        self.viewer = viewer
        self.now_us = now_us
        self.ids = store.ids
        self.indexes = store.derived(Indexes)
        self.addresses = store.derived(Addresses)
        self.group_tests: GroupTests | None = None

    def can_read(self, entry: Entry) -> bool:
        return (viewer := self.viewer) is None or viewer.reads_all or viewer.can_read(entry)

    def can_see(self, attribute: str, entry: Entry) -> bool:
        """For an attribute of the schema. Ask before reading an entry other than by ``subject``."""
        return self.viewer is None or attribute not in self.viewer.hidden_on(entry)

    def hidden_on(self, entry: Entry) -> frozenset[str]:
        return NONE_HIDDEN if self.viewer is None else self.viewer.hidden_on(entry)

    def hides(self, attribute: str) -> bool:
        """Whether no index of it may be used: even the order of the matches would tell of it."""
        return self.viewer is not None and attribute in self.viewer.hidden

    def shows(self, entry: Entry) -> bool:
        viewer = self.viewer
        return entry.stage is ALIVE and (
            viewer is None or viewer.reads_all or viewer.can_name(entry)
        )

    def shown(self, guid: str) -> Entry | None:
        entry = self.store.entries.get(guid)
        return entry if entry is not None and self.shows(entry) else None

    def subject(self, entry: Entry) -> Subject | None:
        """None if the entry does not exist for this caller."""
        if entry.stage is not ALIVE:
            return None
        viewer = self.viewer
        if viewer is not None and not viewer.reads_all and not viewer.can_read(entry):
            if not viewer.can_name(entry):
                return None
            shaping = map(self.ids.__getitem__, _SHOWN_WITH_NAME)
            return Subject(entry, False, {g: held for g in shaping if (held := entry.values(g))})
        values: dict[str, list[str]] = {}
        shape, packed = entry.shaped_values()
        for index, attribute in enumerate(shape.attributes):
            if attribute in values:
                values[attribute].append(packed[index])
            else:
                values[attribute] = [packed[index]]
        if entry.has_loose:
            for attribute, slots in entry.loose_attributes().items():
                if not next(iter(slots.values())).is_reference and (
                    present := [atom.value for atom in slots.values() if atom.value is not None]
                ):
                    values.setdefault(attribute, []).extend(present)
        if viewer is not None and not viewer.hidden.isdisjoint(values):
            for attribute in viewer.hidden_on(entry).intersection(values):
                del values[attribute]
        return Subject(entry, True, values)

    def rdn_type(self, subject: Subject) -> str:
        addresses, entry = self.addresses, subject.entry
        if entry.parent is None:
            return addresses.suffix[0].type
        return addresses.claims.type_of(entry, subject.values.get(addresses.rdn_type_id, ()))

    def referent(self, text: str) -> Entry | None:
        """What a path, a GUID or a DN names. Raises ``InvalidName`` if it is none of them."""
        if text.startswith("/"):
            try:
                entry: Entry | None = by_path(self.store, text)
            except NoSuchObject:
                return None
        elif "=" not in text and (guid := parse_guid(text)):
            return self.shown(guid)
        else:
            entry = self.addresses.find(text)
        return entry if entry is not None and self.shows(entry) else None
