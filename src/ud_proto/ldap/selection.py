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
from ud_proto.search.fields import VALUES_PER_SLICE, Field, LinkField, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps
from ud_proto.store.entry import Entry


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
        self._types_only = types_only
        self._text: dict[str, bytes] = {}  # the commonest kind: descriptions, by attribute GUID
        self._if_held: dict[str, Column] = {}  # by attribute GUID
        self._if_naming: dict[str, Column] = {}  # by RDN type
        self._mirrors: dict[str, Column] = {}  # by class
        self._also_if_held: dict[str, list[Column]] = {}  # derived ones, by an attribute's GUID
        self._always: list[Column] = []
        self._classes: Column | None = None
        self._encoded_classes: dict[tuple[str, ...], bytes] = {}
        self._class_field = catalog.field("objectClass")
        self._has_shared = False
        for description, field, by_name in requested(catalog, names):
            column = Column(field, ber.text(description), encoder_of(field))
            source = catalog.field(_source_of(field, by_name))
            if source and source.definition:
                self._also_if_held.setdefault(source.definition.id, []).append(column)
            if not (source and isinstance(field, AccountStateField)):
                self._file(column, by_name)

    def _file(self, column: Column, by_name: bool) -> None:
        field = column.field
        guid = field.definition.id if field.definition else ""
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
        elif column.encoder is None and not self._types_only:
            self._text[guid] = column.description
        else:
            self._if_held[guid] = column

    def _file_shared(self, column: Column, parts: Sequence[Field]) -> None:
        stored = [one.definition.id for one in parts if isinstance(one, StoredField | LinkField)]
        free = [guid for guid in stored if guid not in self._text and guid not in self._if_held]
        if len(free) == len(parts):
            self._if_held |= dict.fromkeys(free, column)
            self._has_shared = True
        else:
            self._always.append(column)

    def encode(self, view: ReadView, subject: Subject) -> bytes:
        """The content of a ``SearchResultEntry``, for an entry that is not ``is_large``."""
        dn, parts, columns = self._start(view, subject)
        for column in columns:
            if values := _encoded(view, column, column.field.values(subject, view)):
                parts.append(
                    responses.attribute(column.description, () if self._types_only else values)
                )
        return dn + ber.element(0x30, b"".join(parts))

    def encode_in_slices(self, view: ReadView, subject: Subject) -> Steps[bytes]:
        dn, parts, columns = self._start(view, subject)
        for column in columns:
            values = []
            for number, some in enumerate(column.field.value_slices(subject, view)):
                if some:
                    values.append(
                        b"" if self._types_only else b"".join(_encoded(view, column, some))
                    )
                if number:
                    yield PAUSE
            if values:
                parts.append(responses.attribute(column.description, values))
        return dn + ber.element(0x30, b"".join(parts))

    def _start(self, view: ReadView, subject: Subject) -> tuple[bytes, list[bytes], list[Column]]:
        """The DN, the attributes that are quick to encode, and the columns that are left."""
        entry, rdn_type = subject.entry, view.rdn_type(subject)
        parts = [self._encode_classes(view, subject, self._classes)] if self._classes else []
        columns, text, if_held = [*self._always], self._text, self._if_held
        for guid, values in subject.values.items():
            if description := text.get(guid):
                value = values[0].encode()
                size = len(value)
                total = size + len(description) + 4
                if total < 0x80 and len(values) == 1:
                    parts.append(b"0%c%b1%c\4%c%b" % (total, description, size + 2, size, value))
                else:
                    parts.append(responses.attribute(description, map(ber.text, values)))
            elif guid in if_held:
                columns.append(if_held[guid])
        if (naming := self._if_naming.get(rdn_type.lower())) and naming not in columns:
            columns.append(naming)
        if entry.has_loose:
            columns += self._links(view, subject)
        if (also := self._also_if_held) and not also.keys().isdisjoint(subject.values):
            columns += [column for guid in also.keys() & subject.values for column in also[guid]]
            columns = list(dict.fromkeys(columns))
        elif self._has_shared:
            columns = list(dict.fromkeys(columns))
        return (
            ber.element(0x04, view.addresses.dn(entry, rdn_type, subject.values).encode()),
            parts,
            columns,
        )

    def _encode_classes(self, view: ReadView, subject: Subject, column: Column) -> bytes:
        classes = tuple(column.field.values(subject, view))
        encoded = self._encoded_classes.get(classes)
        if encoded is None:
            values = () if self._types_only else map(ber.text, classes)
            encoded = self._encoded_classes[classes] = responses.attribute(
                column.description, values
            )
        return encoded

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


def is_large(entry: Entry) -> bool:
    return entry.has_loose and sum(map(len, entry.loose_attributes().values())) > VALUES_PER_SLICE


def _encoded(view: ReadView, column: Column, values: Iterable[str]) -> list[bytes]:
    encoder = column.encoder
    return [ber.element(0x04, encoder(v, view) if encoder else v.encode()) for v in values]
