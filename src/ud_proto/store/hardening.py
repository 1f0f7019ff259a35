"""What hardening leaves of a tombstone: its skeleton, and the writes that limited access.

A node that hears of a deletion late can restore the object long after the others have hardened it.
Had they erased a key's removal before passing it on, that node would bring the key back.
"""

from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from ud_proto.merge import Atom, skeletal
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.policies import attributes_where

if TYPE_CHECKING:
    from ud_proto.store.store import Store

# Their values are keys and passwords, or name someone. The others hold a flag or a date.
_ERASED: Final = attributes_where(
    lambda policy: policy.revoked_by in (RevokedBy.REMOVAL, RevokedBy.SOMEONE_ELSE)
)


def hardened(store: "Store", atom: Atom) -> Atom | None:
    """The atom itself, if it is kept whole."""
    if atom.is_structural or not (atom.revocation or atom.restricts) or store.is_bare:
        return skeletal(atom)
    if atom.value is None or atom.is_reference:
        return atom
    if any(atom.attribute == store.ids[name] for name in _ERASED):
        # With its stamp it still beats what it replaced, and yields to the whole write.
        return replace(atom, value=None, meta=None, restricts=False)
    return atom


def may_be_erased_value(absence: Atom) -> bool:
    """Whether the absence of a key or a password can be what hardening left of a value."""
    return bool(absence.revocation) and not (absence.restricts or absence.is_reference)
