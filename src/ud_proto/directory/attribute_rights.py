"""Hiding an attribute, opening it to some, and making it self-service."""

from collections.abc import Iterable, Sequence

from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import GivenValue, Value
from ud_proto.errors import BadRequest
from ud_proto.schema.standard import HIDDEN, OPENED_TO, SELF_SERVICE
from ud_proto.store.attribute_settings import AttributeSettings


def set_attribute_rights(
    tx: Transaction,
    name: str,
    hidden: bool | None = None,
    self_service: bool | None = None,
    open_to: Sequence[GivenValue] = (),
    close_to: Iterable[str] = (),
) -> None:
    """None leaves a setting as it is. Each is a value on the attribute's definition."""
    store = tx.store
    definition = store.schema.attribute_named(name)
    entry = store.entries[definition.id]
    for setting, wanted in ((HIDDEN, hidden), (SELF_SERVICE, self_service)):
        if wanted is not None:
            put_values(tx, entry, setting, [Value("true" if wanted else "false")])
    if hidden is False:  # or they would come back to life with the next hiding
        put_values(tx, entry, OPENED_TO, [])
    if open_to and definition.id not in store.derived(AttributeSettings).hidden:
        raise BadRequest(f"{definition.name} is not hidden, so every reader sees it: hide it first")
    edit_values(tx, entry, OPENED_TO, open_to, close_to)
