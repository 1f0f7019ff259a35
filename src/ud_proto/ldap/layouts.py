"""A search's answer for one kind of entry, with its constant bytes and its headers made already.

A layout is taken from what ``Selection`` does with the first entry of the kind.
"""

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Final

from ud_proto.access.uniqueness import shared_claims
from ud_proto.ldap import ber, responses
from ud_proto.ldap.derived_columns import EntryEncoder, entry_encoder
from ud_proto.ldap.selection import Column, Selection
from ud_proto.mapping.entry_kinds import DEFINING, Source, source_of
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.schema.standard import MEMBER_URL
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry
from ud_proto.store.shape import Shape

# Some megabytes. A directory can have as many kinds as entries, and the rest take the general path.
_MAX_LAYOUTS: Final = 4096
# After this many have been turned away, the layouts that are held may be the ones out of use.
_MAX_TURNED_AWAY: Final = 50 * _MAX_LAYOUTS

NAME_POSITION: Final = -1  # an entry's name is put after its values

Pick = Callable[[list[str]], Hashable]
"""Takes an entry's packed values, and gives those that define its kind."""


@lru_cache(maxsize=1024)
def lone_value_headers(description: bytes) -> ber.Headers:
    def header(length: int) -> bytes:
        own = ber.STRING_HEADERS[length]
        return responses.attribute_header(description, len(own) + length) + own

    return ber.Headers(header)


class Unpacker:
    """Makes a ``Subject`` of some attributes, from the positions of each in the packed values."""

    __slots__ = ("_runs", "_scattered")

    def __init__(self, positions: Mapping[str, list[int]]) -> None:
        self._scattered = [
            (g, at) for g, at in positions.items() if at and at[-1] - at[0] >= len(at)
        ]
        self._runs = [(g, slice(at[0], at[-1] + 1)) for g, at in positions.items() if at]

    def subject(self, entry: Entry, values: list[str]) -> Subject:
        """As ``ReadView.subject`` would, for an entry that has nothing loose but references."""
        held = {}
        for guid, run in self._runs:
            held[guid] = values[run]
        for guid, positions in self._scattered:
            held[guid] = [values[position] for position in positions]
        return Subject(entry, True, held)


class Layout:
    """``parts`` has each attribute's bytes, or a gap. A position is one in the packed values."""

    __slots__ = (
        "claims",
        "computed",
        "derived",
        "lone",
        "parts",
        "positions",
        "rdn_type",
        "several",
        "shows_name",
        "unpacker",
    )

    def __init__(self, selection: Selection, view: ReadView, sample: Subject) -> None:
        attributes = sample.entry.shape.attributes
        self.rdn_type = view.rdn_type(sample)
        self.positions = {
            guid: [at for at, held in enumerate(attributes) if held == guid]
            for guid in sample.values
        }
        self.unpacker = Unpacker(self.positions)
        # Each POSIX id that the kind lays claim to, and the ids that more than one entry holds.
        self.claims: list[tuple[int, str, Collection[str]]] = [
            (attributes.index(view.ids[name]), name, shared)
            for name in POSIX_ID_ATTRIBUTES
            if view.ids[name] in attributes
            and (shared := shared_claims(view.store, sample.entry, name)) is not None
        ]
        self.parts: list[bytes] = []
        # What fills each gap, after its place in ``parts``.
        self.lone: list[tuple[int, int, ber.Headers]] = []
        self.several: list[tuple[int, list[int], bytes]] = []
        self.computed: list[tuple[int, Column]] = []
        self.derived: list[tuple[int, EntryEncoder, Column]] = []
        for column in selection.columns(view, sample):
            source = source_of(column.field, sample, view)
            if not selection.types_only and (encoder := entry_encoder(column, view, sample)):
                self.derived.append((len(self.parts), encoder, column))
                self.parts.append(b"")
            elif source is not Source.CONSTANT:
                self._add_gap(column, source, is_text=not (column.encoder or selection.types_only))
            elif encoded := selection.encode_column(view, sample, column):
                self.parts.append(encoded)
        self.shows_name = any(position == NAME_POSITION for _, position, _ in self.lone)

    def _add_gap(self, column: Column, source: Source, is_text: bool) -> None:
        gap, definition = len(self.parts), column.field.definition
        self.parts.append(b"")
        if source is Source.VARYING or not is_text:
            self.computed.append((gap, column))
            return
        is_packed = source is Source.PACKED
        positions = self.positions[definition.id] if definition and is_packed else [NAME_POSITION]
        if len(positions) == 1:
            self.lone.append((gap, positions[0], lone_value_headers(column.description)))
        else:
            self.several.append((gap, positions, column.description))


class Layouts:
    """All that one store has, for as long as its schema stays."""

    def __init__(self, view: ReadView) -> None:
        self._defining = frozenset(view.ids[name] for name in DEFINING)
        self._never_loose = self._defining.union(view.ids[name] for name in POSIX_ID_ATTRIBUTES)
        self._dynamic = view.ids[MEMBER_URL]
        self._room = _MAX_LAYOUTS
        self.picks: dict[Shape, Pick] = {}
        self._by_kind: dict[tuple[Selection, Hashable], Layout] = {}

    @property
    def is_worn_out(self) -> bool:
        return self._room < -_MAX_TURNED_AWAY

    def pick_for(self, shape: Shape) -> Pick:
        positions = [at for at, guid in enumerate(shape.attributes) if guid in self._defining]
        pick: Pick = itemgetter(*positions) if positions else len
        if len(self.picks) < _MAX_LAYOUTS:
            self.picks[shape] = pick
        return pick

    def layout(
        self, selection: Selection, kind: Hashable, view: ReadView, sample: Subject
    ) -> Layout | None:
        """None for a dynamic group, and for an entry whose packed values do not tell its kind."""
        if (found := self._by_kind.get((selection, kind))) is None:
            is_plain = self._never_loose.isdisjoint(sample.entry.loose_attributes())
            if is_plain and self._dynamic not in sample.values:
                self._room -= 1
                if self._room >= 0:
                    found = self._by_kind[selection, kind] = Layout(selection, view, sample)
        return found
