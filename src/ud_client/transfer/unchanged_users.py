"""Sparing a sync the work of converting users whose records say what the directory holds.

Most of a daily file is like that. Users are *alike* if they differ only in values that an import
copies as they are, and each holds those already. The first of them is converted as usual, and what
comes of it holds for the rest. Nothing is remembered between runs, so no edit made here is missed.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import NamedTuple

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.conversion import Converter
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.rows import Row
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.schema.standard import (
    DISABLED,
    DISABLED_BY_IMPORT,
    EXACT_RDN,
    OBJECT_CLASS,
    RDN_TYPE,
)

# What becomes of a user with one of these depends on its value.
_SPECIAL = (DISABLED, DISABLED_BY_IMPORT, EXACT_RDN)


class _Columns(NamedTuple):
    """Descriptions with their wire names. A ``naming`` value may be shown by the name alone."""

    plain: tuple[tuple[str, str], ...]
    naming: tuple[tuple[str, str], ...]


class UnchangedUsers:
    """Convert what ``set_aside`` returns, and then what ``settle`` does. The rest is ``users``."""

    def __init__(
        self, catalogue: Catalogue, converter: Converter, class_type: str, source: Source
    ) -> None:
        self.users: list[Entry] = []
        self._converter, self._class_type, self._source = converter, class_type, source
        self._naming = {one.name for kind in NAMING_TYPES for one in catalogue.meanings(kind)}
        self._columns = cache(self._columns_uncached)
        self._alike: dict[Entry, list[Entry]] = {}  # by the first of them

    def set_aside(
        self, entries: Iterable[Entry], state: Callable[[Entry], Hashable]
    ) -> list[Entry]:
        """``state`` is equal for entries of whose accounts the file says the same."""
        kept: list[Entry] = []
        by_likeness: dict[Hashable, list[Entry]] = {}
        for entry in entries:
            if likeness := self._likeness(entry):
                key = (likeness, state(entry))
                if (others := by_likeness.get(key)) is not None:
                    others.append(entry)
                    continue
                by_likeness[key] = self._alike[entry] = []
            kept.append(entry)
        return kept

    def settle(
        self, desired: Iterable[DesiredEntry], drops_secret: Callable[[Entry], bool]
    ) -> list[Entry]:
        """Those that are like a user who changes after all, as when the file has lost a column."""
        changing: list[Entry] = []
        for one in desired:
            if (others := self._alike.get(one.entry)) and one.entry.held:
                held = one.entry.held.attributes
                is_same = all(held.get(name, []) == texts for name, texts in one.values.items())
                # Only the server knows who has a password or a TOTP secret.
                is_sure = is_same and one.passwords is None and not drops_secret(one.entry)
                (self.users if is_sure else changing).extend(others)
        return changing

    def _likeness(self, entry: Entry) -> Hashable:
        """All that converting the entry depends on, or None if it must be converted."""
        record, found, rdn = entry.record, entry.held, entry.rdn
        if not (record and found and entry.parent and entry.class_ == "user"):
            return None
        given, held = record.attributes, found.attributes
        descriptions = tuple(given)
        columns = self._columns(descriptions)
        if columns is None or entry.moves or rdn.others or rdn.value != entry.name:
            return None
        if not (self._source.has(found) and held.keys().isdisjoint(_SPECIAL)):
            return None
        for description, name in columns.plain:
            values = given[description]
            if values != held.get(name) or len(values) != 1:
                return None
        showing_name: tuple[str, ...] = ()
        for description, name in columns.naming:
            values = given[description]
            if values == [entry.name] and name not in held:
                showing_name += (name,)
            elif values != held.get(name) or len(values) != 1 or values == [entry.name]:
                return None
        return (
            descriptions,
            showing_name,
            rdn.type,
            frozenset(record.blank) if isinstance(record, Row) else None,
            tuple(given.get(self._class_type, ())),
            tuple(held),
            tuple(held.get(OBJECT_CLASS, ())),
            tuple(held.get(RDN_TYPE, ())),
        )

    def _columns_uncached(self, descriptions: tuple[str, ...]) -> _Columns | None:
        pairs = []
        for description in descriptions:
            if description != self._class_type:
                if (name := self._converter.copied_to(description, "user")) is None:
                    return None
                pairs.append((description, name))
        return _Columns(
            tuple(pair for pair in pairs if pair[1] not in self._naming),
            tuple(pair for pair in pairs if pair[1] in self._naming),
        )
