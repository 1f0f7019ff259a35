"""A field's values to and from LDAP, with references looked up in a store."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.mapping.logins import only_user
from ud_proto.mapping.membership import is_placeholder, without_unique_identifier
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import FROM_LDAP, TO_LDAP, read_text, to_bytes
from ud_proto.search.fields import Field, StoredField
from ud_proto.search.membership_fields import MemberUidField
from ud_proto.search.read_view import ReadView, Subject

Encoder = Callable[[str, ReadView], bytes]


def encoder_of(field: Field) -> Encoder | None:
    """None where the value is its own UTF-8."""
    if isinstance(field, SharedField):
        return lambda value, _: to_bytes(value)
    if field.syntax == "reference":
        return lambda guid, view: view.addresses.dn(view.store.entries[guid]).encode()
    if convert := TO_LDAP.get(field.syntax):
        return lambda value, _: to_bytes(convert(value))
    return None


class SharedField(Field):
    """The fields of a shared name as one, for output. Their syntaxes may differ, so its values
    are LDAP forms already."""

    def __init__(self, parts: Sequence[Field]) -> None:
        super().__init__(parts[0].name, rule=parts[0].rule)
        self.parts = parts
        self._encoders = [encoder_of(part) for part in parts]

    def values(self, subject: Subject, view: ReadView) -> Iterator[str]:
        return chain.from_iterable(self.value_slices(subject, view))

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        key = self.rule.key
        shown: list[str] = []
        for part, encoder in zip(self.parts, self._encoders, strict=True):
            earlier = set(map(key, shown))
            for some in part.value_slices(subject, view):
                if encoder:
                    some = [read_text(encoder(value, view)) for value in some]
                shown += some
                yield [value for value in some if key(value) not in earlier] if earlier else some


def stored_form(view: ReadView, field: Field, value: bytes) -> str | None:
    """None for a reference to nothing that the caller can see."""
    text = read_text(value)
    try:
        if isinstance(field, MemberUidField):
            referent = only_user(view, text)
        elif field.syntax == "reference":
            referent = view.referent(text) or view.referent(without_unique_identifier(text))
        else:
            return (
                field.rule.stored_form if field.syntax == "string" else FROM_LDAP[field.syntax]
            )(text)
    except (SyntaxViolation, InvalidName) as error:
        raise LdapError(Result.INVALID_ATTRIBUTE_SYNTAX, f"{field.name}: {error}") from None
    return referent.id if referent else None


def without_placeholders(values: Sequence[bytes]) -> list[bytes]:
    return [value for value in values if not is_placeholder(read_text(value))]


def check_distinct(field: Field, forms: Sequence[str]) -> None:
    """LDAP calls more values equal than the store does."""
    are_strings = (
        len(forms) > 1 and field.syntax == "string" and not isinstance(field, MemberUidField)
    )
    if are_strings and len(set(map(field.rule.key, forms))) < len(forms):
        raise LdapError(Result.ATTRIBUTE_OR_VALUE_EXISTS, f"{field.name} has a value twice")


def is_text(field: Field) -> bool:
    """Whether a value is stored as it is given."""
    return type(field) is StoredField and field.syntax == "string" and field.rule.family == "text"


def stored_forms(view: ReadView, field: Field, values: Sequence[bytes]) -> list[str]:
    """Of values that are to be added."""
    if is_text(field):
        return [*map(read_text, values)]  # which the write itself checks
    forms = []
    for value in without_placeholders(values) if field.syntax == "reference" else values:
        if (form := stored_form(view, field, value)) is None:
            raise LdapError(
                Result.CONSTRAINT_VIOLATION, f"{field.name}: no entry is {read_text(value[:500])!r}"
            )
        forms.append(form)
    return forms
