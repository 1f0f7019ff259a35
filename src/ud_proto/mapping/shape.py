"""An entry's shape: its classes, its RDN type and its naming values.

Each is stored only where LDAP would not show it anyway. The functions here go both ways, over an
object's values by wire name.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.mapping.standard_classes import classes_to_store, marks, shown_classes
from ud_proto.naming import Rdn, is_keystring
from ud_proto.naming.ldap_dns import UNTYPED, shown_rdn_type, shown_suffix, spell_dn
from ud_proto.schema.matching import CASELESS
from ud_proto.schema.standard import COMMON_NAME, EXACT_RDN, LDAP_SUFFIX, OBJECT_CLASS, RDN_TYPE
from ud_proto.search.exact_rdns import exact_rdn, is_plain

Values = Mapping[str, Sequence[str]]

SHAPE_BY_LDAP_NAME: Final = {"cn": COMMON_NAME, "objectClass": OBJECT_CLASS}
SHAPE_ATTRIBUTES: Final = (COMMON_NAME, OBJECT_CLASS, RDN_TYPE, EXACT_RDN)

# Applications need a ``cn`` on these, so one that has none shows its name.
ALWAYS_WITH_CN: Final = ("user", "group")


class RenameEdit(NamedTuple):
    """An ``add`` of what is there, or a ``delete`` of what is not, does nothing."""

    operation: str
    attribute: str
    values: list[str]


def suffix_text(configuration: Values) -> str:
    """From the values of ``/Configuration``."""
    return spell_dn(shown_suffix("".join(configuration.get(LDAP_SUFFIX, ()))))


def rdn_type_of(values: Values, class_prefix: str | None) -> str:
    return shown_rdn_type(values.get(RDN_TYPE, ()), class_prefix)


def rdn_of(values: Values, name: str, class_prefix: str | None) -> Rdn:
    exact = next((exact_rdn(stored, name) for stored in values.get(EXACT_RDN, ())), None)
    return exact or Rdn(rdn_type_of(values, class_prefix), name)


def exact_rdn_to_store(rdn: Rdn, name: str) -> list[str]:
    is_implied = is_plain(rdn) and rdn.value == name
    return [] if is_implied or rdn.type.lower() == UNTYPED else [spell_dn([rdn])]


def rdn_type_to_store(rdn_type: str, class_prefix: str | None) -> dict[str, list[str]]:
    """In its own case, since applications compare DNs as text. No value shows the prefix."""
    return {RDN_TYPE: [rdn_type] if rdn_type != class_prefix and _is_type(rdn_type) else []}


@lru_cache(maxsize=64)
def _is_type(text: str) -> bool:
    return is_keystring(text) and text.lower() != UNTYPED


def classes_of(class_: str, values: Values) -> tuple[str, ...]:
    return shown_classes(class_, tuple(values.get(OBJECT_CLASS, ())), marks(class_, values))


def with_name(stored: Sequence[str], name: str) -> Sequence[str]:
    if stored and CASELESS.key(name) in map(CASELESS.key, stored):
        return stored
    return (name, *stored)


def shown_naming(
    kind: str, stored: Sequence[str], rdn_type: str, name: str, needs_cn: bool
) -> Sequence[str]:
    """The values of ``kind``, one of ``NAMING_TYPES``."""
    if rdn_type.lower() == kind or (needs_cn and kind == "cn" and not stored):
        return with_name(stored, name)
    return stored


def naming_to_store(
    kind: str, shown: Sequence[str], rdn_type: str, name: str, needs_cn: bool
) -> list[str]:
    """The reverse of ``shown_naming``."""
    if rdn_type.lower() == kind or (needs_cn and kind == "cn" and len(shown) == 1):
        return [value for value in shown if value != name]
    return list(shown)


def shown_shape(class_: str, values: Values, rdn: Rdn) -> dict[str, Sequence[str]]:
    """An object's ``objectClass`` and ``cn``, by wire name."""
    stored = values.get(COMMON_NAME, ())
    return {
        OBJECT_CLASS: classes_of(class_, values),
        COMMON_NAME: shown_naming("cn", stored, rdn.type, rdn.value, class_ in ALWAYS_WITH_CN),
    }


def trim_shape(
    class_: str, values: dict[str, list[str]], held: Values, rdn_type: str, name: str
) -> None:
    """The reverse of ``shown_shape``, in place. ``held`` is what the object has already.

    An attribute that needs no stored value is dropped, or left empty if the object has some.
    """
    if classes := values.pop(OBJECT_CLASS, None):
        kept = {**held, **values} if held else values
        marked = marks(class_, kept if all(kept.values()) else [*filter(kept.get, kept)])
        stored = classes_to_store(class_, classes, marked)
        # Our class's name alone, as a spreadsheet gives it, says nothing of the others.
        if stored or (OBJECT_CLASS in held and [*map(str.lower, classes)] != [class_.lower()]):
            values[OBJECT_CLASS] = stored
    if name in (names := values.get(COMMON_NAME, ())):
        values[COMMON_NAME] = naming_to_store("cn", names, rdn_type, name, class_ in ALWAYS_WITH_CN)
        if not values[COMMON_NAME] and COMMON_NAME not in held:
            del values[COMMON_NAME]


def type_after_rename(old_type: str, given: str) -> str:
    return old_type if given.lower() in (UNTYPED, old_type.lower()) else given


def rename_edits(old: Rdn, new: Rdn, delete_old_rdn: bool) -> list[RenameEdit]:
    """What a rename does to the values that the entry showed before it (RFC 4511 §4.9)."""
    # A ``cn`` that only stood in for the name must stay as it was.
    edits = [RenameEdit("add", "cn", [])]
    pairs = (new[:2], *new.others)
    kept = {(type_.lower(), CASELESS.key(value)) for type_, value in pairs}
    for type_, value in (old[:2], *old.others):
        if delete_old_rdn:
            edits.append(RenameEdit("delete", type_, [value]))
        elif type_.lower() in NAMING_TYPES and (type_.lower(), CASELESS.key(value)) not in kept:
            edits.append(RenameEdit("add", type_, [value]))
    for type_, value in pairs:
        # The other naming types follow a plain name by themselves.
        if type_.lower() not in (*NAMING_TYPES[1:], UNTYPED) or not is_plain(new):
            edits.append(RenameEdit("add", type_, [value]))
    return edits
