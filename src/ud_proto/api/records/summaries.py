"""The shapes that several routes give to a collection and to a version."""

from typing import Any

from ud_proto.api.records.call import RecordsCall
from ud_proto.records.collections import StoredCollection
from ud_proto.records.views import VersionView


def describe(call: RecordsCall, collection: StoredCollection) -> dict[str, Any]:
    owner = call.owner(collection.owner)
    return {
        "id": collection.id,
        "owner": {"id": owner.id, "did": None, "handle": owner.handle, "name": owner.name},
        "slug": collection.slug,
        "name": collection.name,
        "description": collection.description,
        "visibility": "public" if collection.public else "private",
        "ark": None,
    }


def totals(view: VersionView) -> dict[str, int]:
    types = [view.totals(slug) for slug in view.schemas]
    return {
        "recordCount": sum(each.count for each in types),
        "fileCount": view.file_totals.count,
        "totalBytes": sum(each.bytes for each in types) + view.file_totals.bytes,
    }


def summarise(view: VersionView) -> dict[str, Any]:
    entry = view.version.log_entry
    return {
        "semver": entry["semver"],
        "hash": entry["versionHash"],
        **{name: entry[name] for name in ("baseSemver", "message", "appId", "createdAt")},
        **totals(view),
        "typeCounts": {slug: view.totals(slug).count for slug in view.schemas},
        "ark": None,
    }
