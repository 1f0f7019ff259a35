"""What hardening leaves of a tombstone: its skeleton, and the writes that limited access.

A node that hears of a deletion late can restore the object long after the others have hardened it.
Had they erased a key's removal before passing it on, that node would bring the key back.

A removal from a set has the value's text as its key, and that can name a person. So a digest takes
the key's place, and a node that holds the value works the removal out again.
"""

import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from ud_proto.merge import Atom, Slot, skeletal
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.policies import attributes_where
from ud_proto.store.entry import Entry

if TYPE_CHECKING:
    from ud_proto.store.store import Store

# Their values are keys and passwords, or name someone. The others hold a flag or a date.
_ERASED: Final = attributes_where(
    lambda policy: policy.revoked_by in (RevokedBy.REMOVAL, RevokedBy.SOMEONE_ELSE)
)
_DIGEST: Final = re.compile("sha256:[0-9a-f]{64}")


def hardened(store: "Store", atom: Atom) -> Atom | None:
    """The atom itself, if it is kept whole."""
    if atom.is_structural or not (atom.revocation or atom.restricts) or store.is_bare:
        return skeletal(atom)
    if atom.is_reference:
        return atom
    if atom.value is not None and any(atom.attribute == store.ids[name] for name in _ERASED):
        # With its stamp it still beats what it replaced, and yields to the whole write.
        atom = replace(atom, value=None, meta=None, restricts=False)
    if atom.key is None or is_digested(atom):
        return atom
    return replace(atom, key=_digest(atom.attribute, atom.key))


def is_digested(atom: Atom) -> bool:
    """Whether it is a removal that names its value by a digest."""
    return atom.value is None and _DIGEST.fullmatch(atom.key or "") is not None


def digested_removal(entry: Entry, definition: AttributeDef, key: str | None) -> Atom | None:
    """What a write to this empty slot must follow."""
    if key is None or definition.is_reference or not definition.policy.revoked_by:
        return None
    removal = entry.atom(definition.id, _digest(definition.id, key))
    return removal if removal and is_digested(removal) else None


def digested_rivals(atoms: Mapping[Slot, Atom]) -> Iterator[tuple[Atom, Atom]]:
    """Each removal that has a digest for its key, with the atom whose key that is."""
    attributes = {a.attribute for a in atoms.values() if a.revocation and is_digested(a)}
    for (attribute, key), atom in atoms.items() if attributes else ():
        if key is not None and attribute in attributes:
            removal = atoms.get((attribute, _digest(attribute, key)))
            if removal is not None and is_digested(removal):
                yield removal, atom


def _digest(attribute: str, key: str) -> str:
    return "sha256:" + sha256(f"{attribute}{key}".encode()).hexdigest()


def may_be_erased_value(absence: Atom) -> bool:
    """Whether the absence of a key or a password can be what hardening left of a value."""
    return bool(absence.revocation) and not (absence.restricts or absence.is_reference)
