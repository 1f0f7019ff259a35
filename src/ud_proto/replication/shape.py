"""What a chunk must look like for the store to hold it.

This is not validation: names, values and schema are trusted. It keeps a faulty peer from
leaving behind something that would break reads or the next boot.
"""

from typing import Final

from ud_proto.merge import EXISTENCE, MAX_ABSORBED, PLACEMENT, STRUCTURAL, Atom
from ud_proto.naming import parse_guid
from ud_proto.replication.messages import MAX_COUNT, Chunk, ProtocolError
from ud_proto.store.effects import Birth, Change
from ud_proto.store.store import Store

_END_OF_9999_US: Final = 253_402_300_800_000_000
_GUID_CHARS: Final = 36
_EXISTENCES: Final = ("alive", "deleted", "shredded")


def check_chunk(store: Store, chunk: Chunk, head: int) -> None:
    """Raises ProtocolError."""
    if not chunk.after_usn <= chunk.up_to_usn <= head:
        raise ProtocolError("a chunk's range is not within the sender's stream")
    for record in chunk.records:
        if (problem := _problem(store, record)) is not None:
            raise ProtocolError(f"the record of {record.id[:_GUID_CHARS]!r} {problem}")
    # Every vector covers such an atom, so any text could become the name of a forked invocation.
    if any(atom.cert_usn <= 0 for witness in chunk.witnesses for atom in witness.atoms):
        raise ProtocolError("a witness has an impossible certificate")


def _problem(store: Store, record: Change | Birth) -> str | None:
    if isinstance(record, Birth):
        return _birth_problem(store, record)
    if parse_guid(record.id) != record.id or len(record.class_id) != _GUID_CHARS:
        return "is not named by GUIDs"
    if not 0 <= record.created_us < _END_OF_9999_US:
        return "has an impossible creation time"
    slots = set()
    for atom in record.atoms:
        if not (
            0 < atom.version <= MAX_COUNT
            and 0 <= atom.revocation <= MAX_COUNT
            and 0 < atom.cert_usn <= MAX_COUNT
            and 0 <= atom.at_us < _END_OF_9999_US
        ):
            return "has an impossible stamp or certificate"
        if atom.absorbed and len(atom.absorbed) > MAX_ABSORBED:
            return "stands for too many other writes"
        attribute, key = atom.attribute, atom.key
        if attribute in STRUCTURAL:
            if not _is_sound_structure(store, record, atom):
                return "has a malformed existence, placement or latch"
        elif atom.is_reference and key is not None and atom.value not in (None, key):
            return "has a reference that differs from its key"
        slots.add((attribute, key))
    return None if 0 < len(slots) == len(record.atoms) else "is empty or fills a slot twice"


def _birth_problem(store: Store, birth: Birth) -> str | None:
    """What its form leaves open of ``_problem``."""
    attributes = birth.attributes
    if not (
        parse_guid(birth.id) == birth.id and len(birth.class_id) == len(birth.parent) == _GUID_CHARS
    ):
        return "is not named by GUIDs"
    if not (0 < birth.cert_usn <= MAX_COUNT and 0 <= birth.at_us < _END_OF_9999_US):
        return "has an impossible stamp or certificate"
    if _is_anchor(store, birth.id) or "/" in birth.parent or not STRUCTURAL.isdisjoint(attributes):
        return "has a malformed existence, placement or latch"
    if not len(attributes) == len(birth.keys) == len(birth.values):
        return "lacks an attribute or a key for each value"
    slots = set(zip(attributes, birth.keys, strict=True))
    return None if len(slots) == len(attributes) else "fills a slot twice"


def _is_anchor(store: Store, guid: str) -> bool:
    """Every walk up the tree ends at the root, if need be by way of /LostAndFound."""
    return guid == store.state.domain_id or guid == store.tree.lost_and_found


def _is_sound_structure(store: Store, record: Change, atom: Atom) -> bool:
    value = atom.value
    if value is None or atom.key is not None or atom.meta is not None or atom.is_reference:
        return False
    root_id, is_anchor = store.state.domain_id, _is_anchor(store, record.id)
    if is_anchor and not record.system:
        return False
    if atom.attribute == PLACEMENT:
        if is_anchor:
            return value == ("/" if record.id == root_id else f"{root_id}/LostAndFound")
        return value.find("/") == _GUID_CHARS
    if atom.attribute == EXISTENCE:
        return value == "alive" or (value in _EXISTENCES and not record.system)
    return not record.system
