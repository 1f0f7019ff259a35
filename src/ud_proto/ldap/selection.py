"""A search's list of attributes (RFC 4511 §4.5.1.8), compiled for encoding many entries."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ud_proto.ldap import ber, responses
from ud_proto.mapping.catalog import Catalog
from ud_proto.mapping.dynamic_members import MemberField
from ud_proto.mapping.field_values import Encoder, SharedField, encoder_of
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.membership import MIRRORS
from ud_proto.mapping.stand_ins import AccountStateField
from ud_proto.mapping.wildcards import requested
from ud_proto.schema.standard import LOCAL_MEMBER, MEMBER_URL
from ud_proto.search.fields import VALUES_PER_SLICE, EmptyField, Field, LinkField, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps


class Column(NamedTuple):
    field: Field
    description: bytes  # as BER
    encoder: Encoder | None


@lru_cache(maxsize=256)
def selection_of(catalog: Catalog, names: tuple[str, ...], types_only: bool) -> "Selection":
    return Selection(catalog, names, types_only)


class Selection:
    """Columns are filed by what makes them worth a look, so an entry pays for what it has."""

    def __init__(self, catalog: Catalog, names: tuple[str, ...], types_only: bool) -> None:
        self.types_only = types_only
        self._text: dict[str, Column] = {}  # those that need no conversion, by attribute GUID
        self._if_held: dict[str, Column] = {}  # by attribute GUID
        self._if_naming: dict[str, Column] = {}  # by RDN type
        self._mirrors: dict[str, Column] = {}  # by class
        self._also_if_held: dict[str, list[Column]] = {}  # derived ones, by an attribute's GUID
        self._always: list[Column] = []
        self._classes: Column | None = None
        self._class_field = catalog.field("objectClass")
        self._attributes: set[str] = set()
        self.shows_groups = False
        self.link_reader: Field | None = None  # for ``Query``
        for description, field, by_name in requested(catalog, names):
            self.shows_groups |= field.reads_groups
            if field.reads_all_links:
                self.link_reader = field
            self._attributes.update(_attributes_of(field))
            column = Column(field, ber.text(description), encoder_of(field))
            source = catalog.field(_source_of(field, by_name))
            if source and source.definition:
                self._also_if_held.setdefault(source.definition.id, []).append(column)
            if not (source and isinstance(field, AccountStateField)):
                self._file(column, by_name)

    def _file(self, column: Column, by_name: bool) -> None:
        field = column.field
        guid = field.definition.id if field.definition else ""
        if isinstance(field, EmptyField):
            return
        if isinstance(field, ClassField) and self._classes is None:
            self._classes = column
        elif isinstance(field, SharedField):
            self._file_shared(column, field.parts)
        elif field.name in MIRRORS:
            if by_name:
                self._always.append(column)
            else:
                self._mirrors[MIRRORS[field.name]] = column
        elif isinstance(field, NamingField) and field.name != "cn" and not by_name:
            self._if_naming[field.name] = self._if_held[guid] = column
        elif (
            not isinstance(field, StoredField | LinkField)
            or guid in self._text
            or guid in self._if_held
        ):
            self._always.append(column)
        elif column.encoder is None and not self.types_only:
            self._text[guid] = column
        else:
            self._if_held[guid] = column

    def _file_shared(self, column: Column, parts: Sequence[Field]) -> None:
        stored = [one.definition.id for one in parts if isinstance(one, StoredField | LinkField)]
        free = [guid for guid in stored if guid not in self._text and guid not in self._if_held]
        if len(free) == len(parts):
            self._if_held |= dict.fromkeys(free, column)
        else:
            self._always.append(column)

    def encode(self, view: ReadView, subject: Subject) -> bytes:
        """The content of a ``SearchResultEntry``. Ask ``needs_slices`` first."""
        parts = [self.encode_column(view, subject, one) for one in self.columns(view, subject)]
        return _dn(view, subject) + ber.sequence(*parts)

    def encode_column(self, view: ReadView, subject: Subject, column: Column) -> bytes:
        """Empty if the entry has no value."""
        field, description, encoder = column
        values = _encoded(view, encoder, field.values(subject, view))
        return (
            responses.attribute(description, () if self.types_only else values) if values else b""
        )

    def needs_slices(self, view: ReadView, subject: Subject) -> bool:
        """Whether encoding it at once could hold up other requests."""
        asked = 0
        for guid, slots in subject.entry.loose_attributes().items():
            if guid in self._attributes:
                asked += len(slots)
        return asked > VALUES_PER_SLICE or view.ids[MEMBER_URL] in subject.values

    def encode_in_slices(self, view: ReadView, subject: Subject) -> Steps[bytes]:
        dn, parts = _dn(view, subject), []
        for field, description, encoder in self.columns(view, subject):
            values = []
            for number, some in enumerate(field.value_slices(subject, view)):
                if some:
                    values.append(
                        b"" if self.types_only else b"".join(_encoded(view, encoder, some))
                    )
                if number:
                    yield PAUSE
            if values:
                parts.append(responses.attribute(description, values))
        return dn + ber.sequence(*parts)

    def columns(self, view: ReadView, subject: Subject) -> list[Column]:
        """Those in which the entry may have a value, in the order of the answer."""
        held, text, if_held = subject.values, self._text, self._if_held
        columns = [self._classes] if self._classes else []
        columns += [text[guid] for guid in held if guid in text]
        columns += self._always
        columns += [if_held[guid] for guid in held if guid in if_held and guid not in text]
        if naming := self._if_naming.get(view.rdn_type(subject).lower()):
            columns.append(naming)
        if subject.entry.has_loose:
            columns += self._links(view, subject)
        for guid, derived in self._also_if_held.items():
            if guid in held:
                columns += derived
        return list(dict.fromkeys(columns))

    def _links(self, view: ReadView, subject: Subject) -> Iterator[Column]:
        for guid in subject.entry.loose_attributes():
            if guid in self._if_held and guid not in subject.values:
                yield self._if_held[guid]
        if self._mirrors and self._class_field:
            classes = self._class_field.values(subject, view)
            yield from (self._mirrors[name] for name in classes if name in self._mirrors)


def _source_of(field: Field, by_name: bool) -> str:
    """The attribute without which it may seem to have no value, if there is one."""
    if isinstance(field, AccountStateField) and field.state.show:
        return field.state.attribute
    if isinstance(field, MemberField) and (by_name or field.name not in MIRRORS):
        return MEMBER_URL
    return LOCAL_MEMBER if isinstance(field, MemberUidField) else ""


def _attributes_of(field: Field) -> list[str]:
    """The GUIDs of the entry's own attributes that give the field its values."""
    if isinstance(field, SharedField):
        return [guid for part in field.parts for guid in _attributes_of(part)]
    local = _attributes_of(field.local) if isinstance(field, MemberUidField) and field.local else []
    return [field.definition.id, *local] if field.definition else []


def _dn(view: ReadView, subject: Subject) -> bytes:
    dn = view.addresses.dn(subject.entry, view.rdn_type(subject), subject.values)
    return ber.element(0x04, dn.encode())


def _encoded(view: ReadView, encoder: Encoder | None, values: Iterable[str]) -> list[bytes]:
    encoded = []
    for text in values:
        value = encoder(text, view) if encoder else text.encode()
        encoded.append(ber.STRING_HEADERS[len(value)] + value)
    return encoded
