"""A modify is judged by its result (RFC 4511 §4.6), so each attribute's changes become one."""

from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum

from msgspec import Struct

from ud_proto.mapping.field_values import SharedField, stored_form, stored_forms
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import to_bytes
from ud_proto.search.fields import Field
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry


class ModificationKind(IntEnum):
    ADD = 0
    DELETE = 1
    REPLACE = 2
    INCREMENT = 3  # RFC 4525


# An enum takes several times as long as a module to give up a name.
ADD, DELETE, REPLACE, INCREMENT = ModificationKind


class Modification(Struct):
    kind: int
    attribute: str
    values: list[bytes]

    def __repr__(self) -> str:
        return f"<Modification {self.kind} of {self.attribute!r}>"  # a value may be a password


def net_change(
    view: ReadView,
    entry: Entry,
    fields: Sequence[Field],
    changes: Sequence[Modification],
    *,
    always: bool = False,
) -> Modification:
    """One change that leaves the values that these, made in order, would.

    It is a replace, but for a lone change, which stays as it is unless ``always`` is given.
    """
    if len(changes) == 1 and changes[0].kind != INCREMENT and not always:
        return changes[0]
    field = fields[0]

    def keyed(values: Sequence[bytes]) -> dict[str | bytes, bytes]:
        return {_key(view, field, value): value for value in values}

    subject = ReadView.subject(view, entry)
    held = keyed([*map(to_bytes, SharedField(fields).values(subject, view))] if subject else [])
    for change in changes:
        if len(fields) == 1 and change.kind != DELETE:
            stored_forms(view, field, change.values)  # even one that a later change removes
        given = keyed(change.values)
        if change.kind == DELETE:
            if not held or not given.keys() <= held.keys():
                raise absent(field)
            for key in list(given or held):
                del held[key]
        elif change.kind == INCREMENT:
            held = keyed(_incremented(view, field, [*held.values()], change.values))
        else:
            held = held if change.kind == ADD else {}
            if len(given) < len(change.values) or not held.keys().isdisjoint(given):
                raise exists(field)
            held |= given
    return Modification(REPLACE, changes[0].attribute, [*held.values()])


def _key(view: ReadView, field: Field, value: bytes) -> str | bytes:
    with suppress(LdapError):  # it may fit the syntax of a shared name's other field
        if (form := stored_form(view, field, value)) is not None:
            return field.rule.key(form)
    return value


def _incremented(
    view: ReadView, field: Field, held: Sequence[bytes], given: Sequence[bytes]
) -> list[bytes]:
    if len(given) != 1:
        raise LdapError(Result.PROTOCOL_ERROR, "an increment takes one value")
    if field.rule.family != "integer":
        raise LdapError(Result.CONSTRAINT_VIOLATION, f"{field.name} does not hold integers")
    if not held:
        raise absent(field)
    step, *numbers = (int(stored_form(view, field, value) or 0) for value in (*given, *held))
    return [b"%d" % (number + step) for number in numbers]


def exists(field: Field) -> LdapError:
    return LdapError(Result.ATTRIBUTE_OR_VALUE_EXISTS, f"{field.name} already has this value")


def absent(field: Field) -> LdapError:
    return LdapError(Result.NO_SUCH_ATTRIBUTE, f"{field.name} has no such value")
