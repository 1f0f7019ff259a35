"""All that a store holds, as JSON by field name, to compare one release's with another's."""

import json

from msgspec import Struct, msgpack
from msgspec.structs import asdict

_ENTRY_FIELDS = "class_id system created_us arrived_us usn_changed stage parent name".split()  # noqa: SIM905


def contents(store):
    entries = {
        guid: {field: getattr(entry, field) for field in _ENTRY_FIELDS}
        | {"atoms": sorted(entry.atoms(), key=lambda atom: (atom.attribute, atom.key or ""))}
        for guid, entry in store.entries.items()
    }
    found = {
        "state": store.state,
        "journal": list(store.journal),
        "alarms": list(store.alarms),
        "audit": [store.audit.dropped, *map(msgpack.decode, store.audit.records)],
        "objects": sorted(entries),
        "entries": entries,
    }
    return json.loads(json.dumps(found, default=_by_name))


def _by_name(record):
    assert isinstance(record, Struct)
    return asdict(record)


def like(found, recorded):
    """``found``, less the members that have been added since ``recorded``."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: like(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(like, found, recorded))
    return found
