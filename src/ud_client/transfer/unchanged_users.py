"""Sparing a sync the work of converting users whose records say what the directory holds.

Most of a daily file is like that. Users are *alike* if they differ only in values that an import
copies as they are, and each holds those already. The first of them is converted as usual, and what
comes of it holds for the rest, but for their secrets, which the server compares. Nothing is
remembered between runs, so no edit made here is missed.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

from msgspec import Struct

from ud_client.client import Client
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.conversion import Converter
from ud_client.transfer.credentials import have_settled_secrets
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
    PASSWORD,
    RDN_TYPE,
)
from ud_proto.syntax.password_hashes import looks_hashed

# What becomes of a user with one of these depends on its value.
_SPECIAL = (DISABLED, DISABLED_BY_IMPORT, EXACT_RDN)

_Pick = Callable[[Mapping[str, Any]], tuple[Any, ...]]


class _Layout(Struct, eq=False):
    """What a record's descriptions and its object's attribute names settle, whatever the values."""

    given: _Pick  # the values that are stored as they are
    held: _Pick  # where they are stored
    # A naming value is stored only if it is not the entry's name. By description:
    showing_name: tuple[str, ...]  # those with nothing stored
    beside_name: tuple[str, ...]
    password: str | None  # its description


class UnchangedUsers:
    """Convert what ``set_aside`` returns, and then what ``settle`` does. The rest is ``users``."""

    def __init__(
        self, catalogue: Catalogue, converter: Converter, class_type: str, source: Source
    ) -> None:
        self.users: list[Entry] = []
        self._class_type, self._source = class_type, source
        self._copied_to, self._attributes = cache(converter.copied_to), converter.attributes
        self._naming = {one.name for kind in NAMING_TYPES for one in catalogue.meanings(kind)}
        self._layout = cache(self._layout_uncached)
        self._alike: dict[Entry, list[Entry]] = {}  # by the first of them
        self._hashes: dict[Entry, str] = {}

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
        self, desired: Iterable[DesiredEntry], drops_secret: Callable[[Entry], bool], client: Client
    ) -> list[Entry]:
        """Those that are like a user who changes after all, as when the file has lost a column."""
        changing: list[Entry] = []
        with_secrets: list[Entry] = []
        for one in desired:
            if (others := self._alike.get(one.entry)) and one.entry.held:
                held = one.entry.held.attributes
                is_same = all(held.get(name, []) == texts for name, texts in one.values.items())
                if not is_same or one.passwords == []:
                    changing += others
                elif one.passwords or drops_secret(one.entry):
                    with_secrets += others
                else:
                    self.users += others
        settled = have_settled_secrets(with_secrets, self._hashes, client)
        for entry, is_settled in zip(with_secrets, settled, strict=True):
            (self.users if is_settled else changing).append(entry)
        return changing

    def _likeness(self, entry: Entry) -> Hashable:
        """All that converting the entry depends on, or None if it must be converted."""
        record, found, rdn = entry.record, entry.held, entry.rdn
        if not (record and found and entry.parent and entry.class_ == "user"):
            return None
        given, held = record.attributes, found.attributes
        layout = self._layout(tuple(given), tuple(held))
        if layout is None or entry.moves or rdn.others or rdn.value != entry.name:
            return None
        values = layout.given(given)
        if values != layout.held(held) or sum(map(len, values)) != len(values):
            return None
        name = [entry.name]
        for description in layout.showing_name:
            if given[description] != name:
                return None
        for description in layout.beside_name:
            if given[description] == name:
                return None
        if not self._source.has(found):
            return None
        if layout.password:
            first, *further = given[layout.password]
            if further or not (isinstance(first, str) and looks_hashed(first)):
                return None
            self._hashes[entry] = first
        return (
            layout,
            rdn.type,
            frozenset(record.blank) if isinstance(record, Row) else None,
            tuple(given.get(self._class_type, ())),
            tuple(held.get(OBJECT_CLASS, ())),
            tuple(held.get(RDN_TYPE, ())),
        )

    def _layout_uncached(
        self, descriptions: tuple[str, ...], held: tuple[str, ...]
    ) -> _Layout | None:
        if any(name in held for name in _SPECIAL):
            return None
        stored, showing_name, password = {}, [], None
        for description in descriptions:
            if description == self._class_type:
                continue
            name = self._copied_to(description, "user")
            if name in held:
                stored[description] = name
            elif name in self._naming:
                showing_name.append(description)
            elif password is None and self._attributes(description) == [PASSWORD]:
                password = description
            else:
                return None
        beside_name = tuple(one for one, name in stored.items() if name in self._naming)
        picks = _pick(*stored), _pick(*stored.values())
        return _Layout(*picks, tuple(showing_name), beside_name, password)


def _pick(*keys: str) -> _Pick:
    """As ``itemgetter``, which gives no tuple for fewer than two."""
    if len(keys) > 1:
        return itemgetter(*keys)
    return lambda values: tuple(values[key] for key in keys)
