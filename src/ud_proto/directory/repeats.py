"""Revocations that change nothing on this node, and are written all the same.

A second disable, or the removal of a member that is not there, must beat an enable or an add
that has yet to arrive.
"""

from collections.abc import Iterable

from ud_proto.directory.revocations import revocations_win
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import Atom
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.model import AttributeDef
from ud_proto.store.entry import Entry


def repeat_value(tx: Transaction, definition: AttributeDef, held: Atom, own: bool) -> Atom | None:
    """The value that is already held, if to write it is to take access away."""
    if definition.policy.revoked_by in (None, RevokedBy.REMOVAL):
        return None
    atom = tx.value_atom(definition, held.key, held.value, held.meta, held, own=own)
    return atom if atom.revocation > held.revocation else None


def repeat_removals(
    tx: Transaction, entry: Entry, definition: AttributeDef, keys: Iterable[str | None]
) -> list[Atom]:
    """Absences for these slots, which hold no value, if a removal takes access away."""
    rule, own = definition.policy.revoked_by, tx.frame.actor == entry.id
    removal_revokes = rule is RevokedBy.REMOVAL or (rule is RevokedBy.SOMEONE_ELSE and not own)
    if not (removal_revokes and revocations_win(tx.store)):
        return []
    return [
        tx.value_atom(definition, key, None, None, entry.atom(definition.id, key))
        for key in keys
        if key not in tx.store.latched  # nothing may name what has been shredded
    ]
