"""A write to ``nsAccountLock``, ``shadowExpire`` or the like, as a write to the account."""

from collections.abc import Sequence

from ud_proto.access.account_status import locked_since
from ud_proto.auth.lockout import unlock
from ud_proto.directory.attributes import put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import SingleValued, SyntaxViolation
from ud_proto.mapping.account_states import strictest
from ud_proto.mapping.field_values import stored_forms
from ud_proto.mapping.net_changes import Modification, ModificationKind, net_change
from ud_proto.mapping.stand_ins import AccountStateField
from ud_proto.mapping.values import TO_LDAP
from ud_proto.schema.standard import DISABLED
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry


def account_values(view: ReadView, field: AccountStateField, values: Sequence[bytes]) -> list[str]:
    """What the account's own attribute holds if the field has these: one value, or none."""
    if len(values) > 1:
        raise SingleValued(f"{field.name} takes one value")
    texts = map(TO_LDAP.get(field.syntax, str), stored_forms(view, field, values))
    try:
        return list(filter(None, map(field.state.read, texts)))
    except (ValueError, OverflowError, SyntaxViolation):
        raise SyntaxViolation(f"{field.name}: the date is out of range") from None


def change_account(
    tx: Transaction,
    view: ReadView,
    entry: Entry,
    field: AccountStateField,
    changes: Sequence[Modification],
) -> list[str] | None:
    """What the account's own attribute is to hold, or None if the change is not about that.

    A leaver's script must work whatever state it finds, so an add is taken for a replace.
    """
    changes = [
        Modification(ModificationKind.REPLACE, field.name, change.values)
        if change.kind == ModificationKind.ADD
        else change
        for change in changes
    ]
    fields: list[Field] = [field, *map(StoredField, field.stored)]
    net = net_change(view, entry, fields, changes, always=True)
    values, lockout = account_values(view, field, net.values), field.lockout_time(entry, view)
    if field.shows_lockout and not values and locked_since(view.store, entry, view.now_us):
        unlock(tx, entry)
    # Clearing a lockout takes only the right to reset, and writing its time back disables nobody.
    if lockout and stored_forms(view, field, net.values) in ([], [lockout]):
        return None
    held = entry.values(view.ids[field.state.attribute])
    # A client that writes back what it read must not round the end date off.
    if field.state.attribute != DISABLED and field.state.show and held and values:
        values = held if field.state.show(held[0]) == field.state.show(values[0]) else values
    for earlier in field.stored:
        if entry.values(earlier.id):
            put_values(tx, entry, earlier.name, [])
    return values


def set_account(tx: Transaction, entry: Entry, meant: dict[str, list[str]]) -> None:
    """``meant`` has, by attribute, the values that several fields may have asked for."""
    for attribute, values in meant.items():
        put_values(tx, entry, attribute, [Value(value) for value in strictest(values)])
