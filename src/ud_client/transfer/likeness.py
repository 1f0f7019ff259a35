"""Telling, without converting its record, that a user holds the values that the record gives.

Such users are *alike* if they differ only in values that an import copies as they are, in whom they
refer to, and in their password hashes.
"""

from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

from msgspec import Struct

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.conversion import Converter
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.schema.standard import (
    DISABLED,
    DISABLED_BY_IMPORT,
    EXACT_RDN,
    IMPORTED_FROM,
    OBJECT_CLASS,
    PASSWORD,
    RDN_TYPE,
)
from ud_proto.syntax.password_hashes import looks_hashed

# What becomes of a user with one of these depends on its value.
_SPECIAL = (DISABLED, DISABLED_BY_IMPORT, EXACT_RDN)
_SHARED = (IMPORTED_FROM, OBJECT_CLASS, RDN_TYPE)
# References that are more than the name of one object.
_SPECIAL_REFERENCES = ("member", "attachedFacets")

_Pick = Callable[[Mapping[str, Any]], tuple[Any, ...]]


class Layout(Struct, eq=False):
    """What a record's descriptions and its object's attribute names settle, whatever the values."""

    descriptions: tuple[str, ...]
    copied: dict[str, str]  # the attribute that stores each description's value as it is
    references: dict[str, str]  # likewise, as a GUID. Who is meant has yet to be compared.
    # A naming value is stored only if it is not the entry's name. By description:
    showing_name: tuple[str, ...]  # those with nothing stored
    beside_name: tuple[str, ...]
    password: str | None  # its description
    given: _Pick  # the values that are copied
    held: _Pick  # where they are stored
    shared: _Pick  # what else users must hold in common
    latest: "Likeness | None" = None


class Likeness(Struct, eq=False):
    """All that converting an entry depends on. Alike users have the very same one."""

    layout: Layout
    traits: tuple[object, ...]


class Likenesses:
    def __init__(self, catalogue: Catalogue, converter: Converter, class_type: str) -> None:
        self._catalogue, self._class_type = catalogue, class_type
        self._copied_to, self._attributes = cache(converter.copied_to), converter.attributes
        self._naming = {one.name for kind in NAMING_TYPES for one in catalogue.meanings(kind)}
        self._layout = cache(self._layout_uncached)
        self._known: dict[tuple[Layout, str], Likeness] = {}

    def of(self, entry: Entry, found: SearchHit) -> Likeness | None:
        """None if the entry must be converted to see whether it changes ``found``."""
        record, (rdn_type, rdn_value, others) = entry.record, entry.rdn
        if record is None or others or rdn_value != entry.name or entry.class_ != "user":
            return None
        given, held = record.attributes, found.attributes
        if (layout := self._layout(tuple(given), tuple(held))) is None:
            return None
        values = layout.given(given)
        if values != layout.held(held) or sum(map(len, values)) != len(values):
            return None
        name = [rdn_value]
        for description in layout.showing_name:
            if given[description] != name:
                return None
        for description in layout.beside_name:
            if given[description] == name:
                return None
        if layout.password:
            first, *further = given[layout.password]
            if further or not (isinstance(first, str) and looks_hashed(first)):
                return None
        blank = record.blank if isinstance(record, Row) else None
        traits = rdn_type, blank, given.get(self._class_type), layout.shared(held)
        if layout.latest is None or layout.latest.traits != traits:
            layout.latest = self._known.setdefault((layout, repr(traits)), Likeness(layout, traits))
        return layout.latest

    def _layout_uncached(
        self, descriptions: tuple[str, ...], held: tuple[str, ...]
    ) -> Layout | None:
        if any(name in held for name in _SPECIAL):
            return None
        copied, references, showing_name, password = {}, {}, [], None
        for description in descriptions:
            if description == self._class_type:
                continue
            name = self._copied_to(description, "user")
            if name in held:
                copied[description] = name
            elif name in self._naming:
                showing_name.append(description)
            elif (name := self._linked_to(description)) in held:
                references[description] = name
            elif password is None and self._attributes(description) == [PASSWORD]:
                password = description
            else:
                return None
        beside_name = tuple(one for one, name in copied.items() if name in self._naming)
        picks = _pick(*copied), _pick(*copied.values()), _pick(*filter(held.__contains__, _SHARED))
        return Layout(
            descriptions, copied, references, tuple(showing_name), beside_name, password, *picks
        )

    def _linked_to(self, description: str) -> str | None:
        """The attribute that takes the GUID of whom this one names, if no more comes of it."""
        found = self._catalogue.find(description, "user")
        if not (found and self._attributes(description) == [found.name]):
            return None
        has_metadata = found.legal_meta and self._catalogue.is_export
        is_special = has_metadata or ";" in description or found.name in _SPECIAL_REFERENCES
        return found.name if found.syntax == "reference" and not is_special else None


def _pick(*keys: str) -> _Pick:
    """As ``itemgetter``, which gives no tuple for fewer than two."""
    if len(keys) > 1:
        return itemgetter(*keys)
    return lambda values: tuple([values[key] for key in keys])
