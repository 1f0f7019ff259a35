"""From the records of format version 1 to today's types.

Today's types are built by field name, so their order is free to change. A new field with a default
needs nothing here. Give any other new field its value for old data in the function below that
builds its type.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final

from msgspec import Struct, msgpack
from msgspec.structs import asdict

from ud_proto.merge import Atom
from ud_proto.store import effects
from ud_proto.store.audit import Audit, AuditRecord
from ud_proto.store.entry import Entry
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.wal.damage import MISFITS, Damaged, decode
from ud_proto.wal.version_1 import records as old
from ud_proto.wal.version_1.files import LOG, SNAPSHOT, payloads

_FRAME: Final = msgpack.Decoder(old.Frame)
_HEAD: Final = msgpack.Decoder(old.Head)
_ENTRIES: Final = msgpack.Decoder(list[old.Entry])
_PACKED_ATOMS: Final = msgpack.Decoder(list[old.Atom])
_AUDIT_RECORD: Final = msgpack.Decoder(old.AuditRecord)

# The effects that hold no other record.
_FLAT_EFFECTS: Final[Mapping[type[old.Effect], Callable[..., effects.Effect]]] = {
    old.Harden: effects.Harden,
    old.Purge: effects.Purge,
    old.Forget: effects.Forget,
    old.JournalEntry: effects.JournalEntry,
    old.Invocation: effects.Invocation,
    old.Inherited: effects.Inherited,
    old.Forked: effects.Forked,
    old.Quarantine: effects.Quarantine,
    old.SetAside: effects.SetAside,
    old.Retire: effects.Retire,
    old.ClearAlarms: effects.ClearAlarms,
}


def read_frames(data: bytes, generation: int) -> Iterator[tuple[int, effects.Frame]]:
    """Each frame of a log, with its offset. Raises Damaged, or its subclass Torn."""
    for offset, payload in payloads(data, LOG, generation):
        yield offset, _frame(decode(_FRAME, offset, payload))


def load_snapshot(data: bytes, generation: int) -> Store:
    """Raises Damaged."""
    blocks = payloads(data, SNAPSHOT, generation)
    offset, payload = next(blocks, (len(data), b""))
    head = decode(_HEAD, offset, payload)
    try:
        store = _store_without_entries(head)
        entries: list[Entry] = []
        for offset, payload in blocks:
            entries += map(_entry, decode(_ENTRIES, offset, payload))
        store.load(entries)
    except MISFITS as error:
        raise Damaged(offset, "a block holds what no node would write") from error
    if (found := len(store.entries)) != head.entry_count:
        raise Damaged(len(data), f"the snapshot holds {found} of its {head.entry_count} objects")
    return store


def _fields(record: Struct, **converted: Any) -> dict[str, Any]:
    return asdict(record) | converted


def _atom(stored: old.Atom, arrived_us: int) -> Atom:
    atom = Atom(**asdict(stored))
    atom.note_arrival(arrived_us)
    return atom


def _bookmark(bookmark: old.Bookmark) -> effects.Bookmark:
    return effects.Bookmark(**asdict(bookmark))


def _change(change: old.Change, arrived_us: int) -> effects.Change:
    atoms = [_atom(atom, arrived_us) for atom in change.atoms]
    return effects.Change(**_fields(change, atoms=atoms))


def _effect(effect: old.Effect) -> Any:
    if isinstance(effect, old.Pulled):
        return effects.Pulled(**_fields(effect, bookmark=_bookmark(effect.bookmark)))
    return _FLAT_EFFECTS[type(effect)](**asdict(effect))


def _frame(frame: old.Frame) -> effects.Frame:
    converted = [
        _change(effect, frame.at_us) if isinstance(effect, old.Change) else _effect(effect)
        for effect in frame.effects
    ]
    return effects.Frame(**_fields(frame, effects=converted))


def _state(state: old.NodeState) -> NodeState:
    bookmarks = {machine: _bookmark(mark) for machine, mark in state.bookmarks.items()}
    return NodeState(**_fields(state, lineage=[*map(_effect, state.lineage)], bookmarks=bookmarks))


def _audit_record(encoded: bytes) -> bytes:
    return msgpack.encode(AuditRecord(**asdict(_AUDIT_RECORD.decode(encoded))))


def _store_without_entries(head: old.Head) -> Store:
    store = Store(_state(head.state))
    store.audit = Audit(head.audit_dropped, map(_audit_record, head.audit))
    for journal, lines in (store.journal, head.journal), (store.alarms, head.alarms):
        for line in lines:
            journal.append(_effect(line))
    return store


def _entry(stored: old.Entry) -> Entry:
    atoms = _PACKED_ATOMS.decode(stored.packed)
    for slots in (stored.loose or {}).values():
        atoms += slots.values()
    entry = Entry(
        id=stored.id,
        class_id=stored.class_id,
        system=stored.system,
        created_us=stored.created_us,
        arrived_us=stored.arrived_us,
        usn_changed=stored.usn_changed,
    )
    # The entry lays its atoms out in today's way, and derives the rest from them.
    entry.replace([_atom(atom, _arrival_us(atom, stored)) for atom in atoms], ())
    return entry


def _arrival_us(atom: old.Atom, entry: old.Entry) -> int:
    """Version 1 kept only the time of an entry's last change, which is the latest it can be."""
    if atom.at_us == entry.created_us and atom.local_usn != entry.usn_changed:
        return min(entry.created_us, entry.arrived_us)  # or every edit would pass for a rename
    return entry.arrived_us
