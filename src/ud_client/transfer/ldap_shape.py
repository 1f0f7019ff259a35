"""How an entry looks over LDAP, stored only where the view would not show it so anyway."""

from collections.abc import Container
from functools import lru_cache

from ud_client.transfer.catalogue import usual_spelling
from ud_client.transfer.tree import UNTYPED, Entry
from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.mapping.standard_classes import MARKS, shown_classes
from ud_proto.schema.standard import COMMON_NAME, OBJECT_CLASS, RDN_TYPE

SHAPE = (COMMON_NAME, OBJECT_CLASS, RDN_TYPE)


@lru_cache(maxsize=256)
def rdn_type(spelling: str) -> str:
    return usual_spelling(spelling).lower()


def complete_naming(entries: list[Entry], descriptions: set[str]) -> None:
    """Drop what only repeats an entry's name, and add the naming values that a file leaves out."""
    spellings = {rdn_type(description): description for description in descriptions}
    short_name = spellings.get("samaccountname")
    for entry in entries:
        if entry.record is None:
            continue
        attributes, kind = entry.record.attributes, rdn_type(entry.rdn.type)
        if kind not in ("cn", UNTYPED, ""):
            description = spellings.setdefault(kind, kind)
            descriptions.add(description)
            values = attributes.setdefault(description, [entry.rdn.value])
            if kind in NAMING_TYPES and values == [entry.name if entry.parent else entry.rdn.value]:
                del attributes[description]
        if short_name in attributes and entry.class_ == "user":
            attributes.setdefault(spellings.setdefault("uid", "uid"), attributes[short_name])


def marks(class_: str, attributes: Container[str]) -> tuple[str, ...]:
    return tuple([mark for attribute, mark in MARKS.get(class_, ()) if attribute in attributes])


def trim_shape(entry: Entry, values: dict[str, list[str]], prefix: str | None) -> None:
    """``prefix`` is the RDN type that the entry's class gives it."""
    if classes := values.pop(OBJECT_CLASS, None):
        held = {**entry.held.attributes, **values} if entry.held else values
        if stored := _fewest_classes(entry.class_, tuple(classes), marks(entry.class_, held)):
            values[OBJECT_CLASS] = list(stored)
    if values.get(COMMON_NAME) == [entry.name] and prefix == "CN":
        del values[COMMON_NAME]
    # In its own case, since applications compare DNs as text.
    kind = entry.rdn.type
    is_named_here = entry.record or entry.former or not entry.held
    if kind not in (prefix, UNTYPED) and entry.parent and is_named_here:
        values[RDN_TYPE] = [kind]


@lru_cache(maxsize=1024)
def _fewest_classes(
    class_: str, given: tuple[str, ...], marked: tuple[str, ...]
) -> tuple[str, ...]:
    def shown(stored: list[str]) -> set[str]:
        return {name.lower() for name in shown_classes(class_, tuple(stored), marked)}

    kept = sorted(shown_classes(class_, given, marked))
    wanted = shown(list(given))
    if wanted == shown([]):
        return ()
    for name in list(kept):
        if shown(fewer := [other for other in kept if other != name]) == wanted:
            kept = fewer
    return tuple(kept)
