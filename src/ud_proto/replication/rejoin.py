"""What a node that was away too long would lose by starting again from a peer."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from ud_proto.directory.schema_rules import is_definition
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import EXISTENCE, Atom, covers, dominates, knows_write, without
from ud_proto.naming import parse_guid
from ud_proto.replication.unsent_reports import report_unsent
from ud_proto.replication.wording import (
    MAX_QUOTED_CHARS,
    attribute_label,
    is_secret,
)
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.journal import UNSENT
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp


def unsent_writes(old: Store, fresh: Store) -> list[dict[str, Any]]:
    """Each write that only the old store knows of, oldest first, ready to be saved as JSON.

    A secret is listed without its value. What the domain has shredded is left out.
    """
    return [write for write, _ in _unsent(old, fresh)]


def journal_unsent(tx: Transaction, old: Store) -> None:
    """The history has the ``unsent_writes``, so it must also say that they came to nothing."""
    for write, atom in _unsent(old, tx.store):
        if atom is not None:
            report_unsent(tx, old, write["object"], atom, "its node rejoined")
            continue
        value = write["value"] and write["value"][:MAX_QUOTED_CHARS]
        detail = (
            f"{write['attribute']} of {write['object']}:"
            f" the removal of {repr(value) if value else 'a value'} ({write['at']},"
            f" from {write['origin']}) had reached no peer when its node rejoined"
        )
        named = filter(parse_guid, (write["attributeId"], value or ""))
        tx.journal(UNSENT, detail, write["object"], *named)


def _unsent(old: Store, fresh: Store) -> Iterator[tuple[dict[str, Any], Atom | None]]:
    """Each with its atom, unless that has been forgotten."""
    vector = fresh.state.trusted(fresh.state.vector())
    for usn, entry in old.changes.rows(0, old.state.usn):
        # Every node installs the built-in definitions for itself.
        if entry.id in fresh.latched or (entry.system and is_definition(old, entry)):
            continue
        for atom in old.changes.atoms(usn, entry):
            if covers(vector, atom) or knows_write(vector, atom) or _holds(fresh, entry, atom):
                continue
            if atom.attribute not in old.unaudited and (left := without(atom, fresh.latched)):
                yield _describe(old, fresh, entry, left), left
    for entry, atom in _removed_long_ago(old, fresh):
        yield _describe(fresh, fresh, entry, atom) | {"removed": True}, None


def without_shredded(
    writes: Iterable[dict[str, Any]], shredded: Container[str]
) -> list[dict[str, Any]]:
    """What later shreds leave of ``unsent_writes``."""
    left = []
    for write in writes:
        if any(write[key] in shredded for key in ("object", "attributeId", "value")):
            continue
        steps = zip(write["pathIds"], write["path"].split("/")[1:], strict=False)
        path = "/" + "/".join(guid if guid in shredded else name for guid, name in steps)
        meta = {key: [v for v in held if v not in shredded] for key, held in write["meta"].items()}
        left.append(write | {"path": path, "meta": meta})
    return left


def _removed_long_ago(old: Store, fresh: Store) -> Iterator[tuple[Entry, Atom]]:
    """What the old store had seen and no longer holds: it has purged the deletion itself."""
    if dominates(fresh.state.vector(), old.state.purged):
        return
    seen = old.state.trusted(old.state.vector())
    for entry in fresh.entries.values():
        other = old.entries.get(entry.id)
        if entry.stage is Stage.ALIVE and other is None:
            if any(knows_write(seen, atom) for atom in entry.atoms()):
                yield entry, entry.structural(EXISTENCE)
        elif entry.stage is Stage.ALIVE and other is not None and other.stage is Stage.ALIVE:
            held = {atom.slot for atom in other.atoms()}
            for atom in entry.atoms():
                if atom.value is not None and atom.slot not in held and knows_write(seen, atom):
                    yield entry, atom


def _holds(store: Store, entry: Entry, atom: Atom) -> bool:
    other = store.entries.get(entry.id)
    held = other.atom(*atom.slot) if other else None
    return held is not None and held.stamp == atom.stamp


def _describe(old: Store, fresh: Store, entry: Entry, atom: Atom) -> dict[str, Any]:
    class_ = old.schema.classes.get(entry.class_id)
    steps = [step for step in old.tree.lineage(entry) if step.parent]
    names = [step.id if step.id in fresh.latched else step.name or step.id for step in steps]
    secret = is_secret(old, atom)
    return {
        "object": entry.id,
        "path": "/" + "/".join(reversed(names)),
        "pathIds": [step.id for step in reversed(steps)],
        "class": class_.name if class_ else entry.class_id,
        "attribute": attribute_label(old, atom.attribute),
        "attributeId": atom.attribute,
        "removed": atom.value is None,
        "value": None if secret else atom.key if atom.value is None else atom.value,
        "meta": {}
        if secret
        else {attribute_label(old, k): v for k, v in (atom.meta or {}).items()},
        "version": atom.version,
        "at": format_timestamp(atom.at_us),
        "origin": atom.origin,
    }
