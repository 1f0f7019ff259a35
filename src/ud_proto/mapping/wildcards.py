"""What a search's list of attributes asks for (RFC 4511 §4.5.1.8)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ud_proto.mapping.catalog import Catalog
from ud_proto.mapping.field_values import SharedField
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.shape import SHAPE_ATTRIBUTES
from ud_proto.mapping.stand_ins import AccountStateField, StandIn
from ud_proto.schema.policies import BOOKKEEPING
from ud_proto.schema.standard import LOCAL_MEMBER
from ud_proto.search.fields import EmptyField, Field, StoredField

_ONLY_BY_NAME = (*SHAPE_ATTRIBUTES, "distinguishedName", "name", LOCAL_MEMBER, *BOOKKEEPING)


class Requested(NamedTuple):
    description: str
    field: Field
    by_name: bool  # and not through ``*`` or ``+``


def requested(catalog: Catalog, names: Sequence[str]) -> Iterator[Requested]:
    """Each description once."""
    asked = list(_named(catalog, names))
    asked_fields = {field for _, field in asked}
    implied = _implied(catalog, user=not names or "*" in names, operational="+" in names)
    grouped: dict[str, tuple[str, dict[Field, None]]] = {}
    for description, field in (*(one for one in implied if one[1] not in asked_fields), *asked):
        grouped.setdefault(description.lower(), (description, {}))[1][field] = None
    for description, fields in grouped.values():
        first, *others = fields
        if others:
            first = SharedField(sorted(fields, key=lambda f: f is not catalog.field(description)))
        yield Requested(description, first, not asked_fields.isdisjoint(fields))


def _named(catalog: Catalog, names: Iterable[str]) -> Iterator[tuple[str, Field]]:
    """Each comes back under the name that it was asked by, which is what a client looks for."""
    for name in names:
        for field in catalog.family(name):
            if known := catalog.ldap_names.get(field):
                yield next((n for n in known if n.lower() == name.lower()), known[0]), field


def _implied(catalog: Catalog, user: bool, operational: bool) -> Iterator[tuple[str, Field]]:
    shown_otherwise = {
        field.definition
        for field in catalog.ldap_names
        if isinstance(field, ClassField | NamingField)
    }
    for field, names in catalog.ldap_names.items():
        if (
            names
            and _is_wanted(field, user, operational)
            and field.name not in _ONLY_BY_NAME
            and not isinstance(field, EmptyField)
            and not (isinstance(field, StoredField) and field.definition in shown_otherwise)
        ):
            yield names[0], field


def _is_wanted(field: Field, user: bool, operational: bool) -> bool:
    if isinstance(field, AccountStateField):
        return user if field.state.is_users else operational
    return not isinstance(field, StandIn) and (operational if field.operational else user)
