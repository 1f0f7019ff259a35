"""Telling the journal when the deletion of a definition meets a use that it had not seen.

``directory.schema_races`` lists what that leaves, for as long as it lasts.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Final

from ud_proto.directory.transaction import Transaction
from ud_proto.merge import EXISTENCE, LATCH, Atom, Vector, knows_write
from ud_proto.store.attribute_users import AttributeUsers
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry, Stage

# Of one arriving deletion. The conflicts list them all.
_MAX_JOURNALLED: Final = 100


def note_undefined_uses(tx: Transaction, record: Change, ours: Vector, theirs: Vector) -> None:
    """Call once the record is merged, with the vectors of both sides from before."""
    store = tx.store
    if (entry := store.entries.get(record.id)) is None:
        return
    if entry.stage is Stage.ALIVE:
        for atom in record.atoms:
            for guid in _definitions_used(entry, atom):
                definition = store.dead.get(guid)
                if (
                    definition is not None
                    and _is_unheard_deletion(definition, theirs)
                    and not knows_write(ours, atom)
                ):
                    _journal(tx, entry, definition)
                    return
    elif (
        store.is_schema_object(entry)
        and any(atom.attribute == EXISTENCE for atom in record.atoms)
        and _is_unheard_deletion(entry, ours)
    ):
        users = [*store.instances.get(entry.id, {}).values()]
        if entry.class_id == store.ids["attributeDefinition"]:
            users = store.derived(AttributeUsers).of(entry.id)
        surprised = (user for user in users if _has_unheard_use(user, entry.id, theirs))
        for user in islice(surprised, _MAX_JOURNALLED):
            _journal(tx, user, entry)


def _definitions_used(entry: Entry, atom: Atom) -> Iterable[str]:
    if atom.attribute == EXISTENCE:
        return (entry.class_id,)
    return () if atom.value is None else (atom.attribute, *(atom.meta or ()))


def _is_unheard_deletion(definition: Entry, vector: Vector) -> bool:
    is_deleted = definition.stage in (Stage.DELETED, Stage.SHREDDED)
    return (
        is_deleted
        and not definition.atom(LATCH)
        and not knows_write(vector, definition.structural(EXISTENCE))
    )


def _has_unheard_use(entry: Entry, definition_id: str, vector: Vector) -> bool:
    return entry.stage is Stage.ALIVE and any(
        definition_id in _definitions_used(entry, atom) and not knows_write(vector, atom)
        for atom in entry.atoms()
    )


def _journal(tx: Transaction, entry: Entry, definition: Entry) -> None:
    tx.journal(
        "use-of-deleted",
        f"{entry.name!r} came to use the definition {definition.name or definition.id!r} while that"
        " was being deleted. `ud conflicts` says what is hidden, and how to end it",
        entry.id,
        definition.id,
    )
