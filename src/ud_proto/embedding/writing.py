"""The writes, taking paths and plain values. One that raises has written nothing."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from attrs import frozen

from ud_proto.directory import attributes as attribute_writes
from ud_proto.directory import creation, deletion, placement
from ud_proto.directory import values as stored
from ud_proto.directory.lookup import by_path
from ud_proto.directory.transaction import Transaction
from ud_proto.embedding.arguments import Target, expect, look_up
from ud_proto.naming import fold
from ud_proto.plain_values import Scalar, one_or_several, to_text
from ud_proto.store.entry import Entry


@frozen
class Value:
    """A value with its metadata: ``Value("/Sales/Kit", {"expiry": tomorrow})``."""

    text: Scalar
    meta: Mapping[str, Scalar | Iterable[Scalar]] | None = None


Values: TypeAlias = Scalar | Value | Iterable[Scalar | Value]


def create(
    tx: Transaction,
    parent: Target,
    name: str,
    class_name: str,
    attributes: Mapping[str, Values] | None = None,
) -> Entry:
    """Create an object whole. Each attribute takes one value or several."""
    with _writing_to(tx, parent, "parent") as found:
        if not (attributes is None or isinstance(attributes, Mapping)):
            raise TypeError(f"attributes should be a mapping, not {type(attributes).__name__}")
        given = {key: _values(tx, key, values) for key, values in (attributes or {}).items()}
        name, class_name = expect("name", name, str), expect("class_name", class_name, str)
        return creation.create(tx, found, name, class_name, given)


def move(
    tx: Transaction, entry: Target, name: str | None = None, parent: Target | None = None
) -> None:
    """Give an object a new name, a new parent or both."""
    with _writing_to(tx, entry) as found:
        new_name = None if name is None else expect("name", name, str)
        new_parent = None if parent is None else look_up(tx.store, parent, tx.limits, "parent")
        placement.move(tx, found, new_name, new_parent)


def put_values(tx: Transaction, entry: Target, attribute: str, values: Values) -> None:
    """Replace all of an attribute's values. An empty list clears it."""
    with _writing_to(tx, entry) as found:
        attribute_writes.put_values(tx, found, attribute, _values(tx, attribute, values))


def edit_values(
    tx: Transaction, entry: Target, attribute: str, add: Values = (), remove: Values = ()
) -> None:
    """Remove and then add single values, and leave the others untouched."""
    with _writing_to(tx, entry) as found:
        removed = [given.value for given in _values(tx, attribute, remove)]
        attribute_writes.edit_values(tx, found, attribute, _values(tx, attribute, add), removed)


def delete(tx: Transaction, entry: Target) -> None:
    """Delete an object and everything under it. ``restore`` undoes this."""
    with _writing_to(tx, entry) as found:
        deletion.delete(tx, found)


def restore(tx: Transaction, entry: Target, subtree: bool = False) -> None:
    """Bring back a deleted object, and with ``subtree`` all that its delete took."""
    with _writing_to(tx, entry) as found:
        deletion.restore(tx, found, expect("subtree", subtree, bool))


def shred(tx: Transaction, entry: Target) -> None:
    """Erase an object and everything under it for good. No later exception undoes this."""
    with _writing_to(tx, entry) as found:
        deletion.shred(tx, found)


@contextmanager
def _writing_to(tx: Transaction, target: Target, name: str = "entry") -> Iterator[Entry]:
    """A program may catch a refusal inside its block, so the half-made write is undone here."""
    expect("tx", tx, Transaction).check_open()
    if not (tx.frame.action or tx.frame.effects):
        tx.frame.action = "write"  # without which the history would leave it out
    with tx.all_or_nothing():
        yield look_up(tx.store, target, tx.limits, name)


def _values(tx: Transaction, attribute: str, values: Values) -> list[stored.Value]:
    expect("attribute", attribute, str)
    checked = []
    for given in one_or_several(values):
        value = given if isinstance(given, Value) else Value(given)
        if not (value.meta is None or isinstance(value.meta, Mapping)):
            raise TypeError(f"meta should be a mapping, not {type(value.meta).__name__}")
        meta = {
            expect("a meta key", key, str): [_text(tx, key, one) for one in one_or_several(held)]
            for key, held in (value.meta or {}).items()
        }
        checked.append(stored.Value(_text(tx, attribute, value.text), meta or None))
    return checked


def _text(tx: Transaction, attribute: str, value: Scalar) -> str:
    """A path names an object where the attribute is a reference, and is text in any other."""
    if (text := to_text(value)).startswith("/"):
        definition = tx.store.schema.attributes_by_name.get(fold(attribute))
        if definition and definition.is_reference:
            return by_path(tx.store, text, tx.limits).id
    return str.__str__(text)  # not a subclass, which the log could not encode
