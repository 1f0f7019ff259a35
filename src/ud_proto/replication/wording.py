"""Atoms in words, for the journal and the rejoin file. Secrets are never spelled out."""

import re
from collections.abc import Container
from itertools import islice
from typing import Final

from msgspec.structs import replace

from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom, split_placement
from ud_proto.store.entry import Entry
from ud_proto.store.secrets import is_secret_attribute
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp

# Ten thousand entries that each held two values of a megabyte would not fit in a snapshot.
MAX_QUOTED_CHARS: Final = 500
_MAX_META_QUOTED: Final = 5

_STRUCTURAL_NAMES: Final = {EXISTENCE: "existence", PLACEMENT: "placement", LATCH: "shred"}
# Where a journal entry, an alarm or a refusal speaks of a machine, a caller, a parent or a target.
_GUID: Final = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_MENTION: Final = re.compile(
    f"(?<=machine )(?P<machine>{_GUID})|(?<=')(?P<value>{_GUID})(?=')"
    f"|(?<=under ){_GUID}|{_GUID}(?= released it| cleared )"
)


def with_names(store: Store, text: str, objects: Container[str] = ()) -> str:
    """The text as it is shown. It is stored with GUIDs, which outlast a rename and a shred.

    A quoted value is taken for a reference only if it is among the entry's ``objects``.
    """

    def name(mention: re.Match[str]) -> str:
        entry = store.entries.get(mention[0])
        if not (entry and entry.name) or (mention["value"] and entry.id not in objects):
            return mention[0]
        is_placed = store.alive(entry.id) and not mention["machine"]
        return (is_placed and store.tree.path(entry)) or entry.name

    return _MENTION.sub(name, text)


def is_secret(store: Store, atom: Atom) -> bool:
    return is_secret_attribute(store, atom.attribute)


def attribute_label(store: Store, guid: str) -> str:
    definition = store.schema.attributes.get(guid)
    return definition.name if definition else _STRUCTURAL_NAMES.get(guid, guid)


def subject(entry: Entry) -> str:
    """Never a path, which would hold the names of other objects."""
    return repr(entry.name) if entry.name else entry.id


def stamp_text(atom: Atom) -> str:
    return f"version {atom.version}, {format_timestamp(atom.at_us)}, from {atom.origin}"


def abridged(atom: Atom) -> Atom:
    """With no more metadata than is worth quoting, or listing the objects of."""
    if not atom.meta:
        return atom
    keys = islice(atom.meta.items(), _MAX_META_QUOTED)
    return replace(atom, meta={key: values[:_MAX_META_QUOTED] for key, values in keys})


def atom_text(store: Store, atom: Atom) -> str:
    return f"{_content(store, atom)} ({stamp_text(atom)})"


def mentioned(atom: Atom) -> list[str]:
    """The definitions and objects whose shred must erase any words about this atom."""
    guids = [] if atom.is_structural else [atom.attribute]
    if atom.target is not None:
        guids.append(atom.target)
    for key, values in (atom.meta or {}).items():
        guids += [key, *(value for value in values if len(value) == len(key))]
    return guids


def _content(store: Store, atom: Atom) -> str:
    if is_secret(store, atom):
        return "the removal of a secret" if atom.value is None else "a secret"
    if atom.value is None:
        return "its removal" if atom.key is None else f"the removal of {_quoted(atom.key)}"
    if atom.attribute == PLACEMENT:
        parent, name = split_placement(atom)
        return f"{_quoted(name) if name else 'an erased name'} under {parent}"
    meta = "".join(
        f" with {attribute_label(store, key)} {_quoted(', '.join(values))}"
        for key, values in (abridged(atom).meta or {}).items()
    )
    return _quoted(atom.value) + meta


def _quoted(text: str) -> str:
    return repr(text) if len(text) <= MAX_QUOTED_CHARS else f"{text[:MAX_QUOTED_CHARS]!r}..."
