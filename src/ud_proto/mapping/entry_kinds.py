"""What a field shows of every entry of one kind, so that it need be worked out only once.

Readable entries are of one *kind* if they have the same class, hold the same attributes and hide
the same ones, and agree in the values of ``DEFINING``. A field that is not known here varies, which
is always right and only slower.
"""

from enum import Enum, auto
from typing import Final

from ud_proto.access.account_status import TIMED_ATTRIBUTES
from ud_proto.mapping.field_values import SharedField
from ud_proto.mapping.identity_fields import ClassField, NamingField
from ud_proto.mapping.stand_ins import AccountStateField
from ud_proto.schema.standard import DISABLED, EXACT_RDN, OBJECT_CLASS, RDN_TYPE
from ud_proto.search.fields import EmptyField, Field, StoredField
from ud_proto.search.read_view import ReadView, Subject

DEFINING: Final = (OBJECT_CLASS, RDN_TYPE, DISABLED)
_KNOWN: Final = (StoredField, ClassField, NamingField, EmptyField, AccountStateField)


class Source(Enum):
    CONSTANT = auto()  # the same values for the whole kind, which may be none
    PACKED = auto()  # the packed values of the field's attribute
    NAME = auto()  # the entry's name
    VARYING = auto()


def reads_one_entry(field: Field) -> bool:
    """Whether a test of the field looks nowhere else, and so stays good while the schema does."""
    return type(field) in _KNOWN


def source_of(field: Field, sample: Subject, view: ReadView) -> Source:
    """Where the field's values come from, for every entry of the sample's kind."""
    if isinstance(field, SharedField):
        is_constant = all(source_of(one, sample, view) is Source.CONSTANT for one in field.parts)
        return Source.CONSTANT if is_constant else Source.VARYING
    if not reads_one_entry(field):
        return Source.VARYING
    if isinstance(field, AccountStateField):
        return _of_account_state(field, sample, view)
    if isinstance(field, ClassField):
        return Source.CONSTANT
    attribute = field.definition.id if field.definition else ""
    if attribute in sample.entry.loose_attributes():
        return Source.VARYING
    if attribute in sample.values:
        gains_name = isinstance(field, NamingField) and view.rdn_type(sample).lower() == field.name
        return Source.VARYING if gains_name else Source.PACKED
    if not field.values(sample, view):
        return Source.CONSTANT
    return Source.VARYING if view.ids[EXACT_RDN] in sample.values else Source.NAME


def _of_account_state(field: AccountStateField, sample: Subject, view: ReadView) -> Source:
    entry, attribute = sample.entry, field.state.attribute
    inputs = TIMED_ATTRIBUTES if attribute == DISABLED else (attribute,)
    held = {*entry.shape.attributes, *entry.loose_attributes()}
    return Source.CONSTANT if held.isdisjoint(map(view.ids.get, inputs)) else Source.VARYING
