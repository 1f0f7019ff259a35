"""The rules of a commit: when it is refused, and what version it publishes."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from attrs import asdict

from ud_proto.records.batches import Faults
from ud_proto.records.canonical import hash_of, sha256_hex
from ud_proto.records.collections import StoredCollection
from ud_proto.records.errors import RecordsError
from ud_proto.records.file_edits import FileSets
from ud_proto.records.log import LogEntry, Signer, timestamp
from ud_proto.records.plans import PushPlan
from ud_proto.records.record_edits import RecordCounts
from ud_proto.records.rows import WithheldRecord
from ud_proto.records.sessions import PUT_OFF_COMMIT, REFUSE_COMMIT, SessionMove
from ud_proto.records.trees import Summary
from ud_proto.records.versions import (
    AccessSet,
    StoredVersion,
    next_semver,
    parse_semver,
    root_document,
    version_hash,
)

BySet = Mapping[bool, Summary]
"""False is the public set, and True the private."""


MAX_FILES_NEEDED = 10_000


class MissingFiles(RecordsError):
    """The one refusal that leaves a session open."""


def version_conflict(head: StoredVersion) -> RecordsError:
    return RecordsError(409, "Version conflict", {"currentVersion": head.semver})


def require_base(expected: str | None, head: StoredVersion) -> None:
    """A push that names its base must name the head."""
    if expected is not None and (not head.seq or parse_semver(expected) != head.semver):
        raise version_conflict(head)


def require_files(needed: list[str]) -> None:
    """``needed`` are the files that the version would hold, and that were never uploaded."""
    if needed:
        raise MissingFiles(422, "Missing files", {"filesNeeded": needed})


def after_failure(error: Exception) -> tuple[SessionMove, dict[str, Any]]:
    """What becomes of a session whose commit raised ``error``, and the outcome that it keeps."""
    if isinstance(error, RecordsError) and not isinstance(error, MissingFiles):
        return REFUSE_COMMIT, error.payload()
    # Nothing is wrong with what was uploaded, so it is kept for another try.
    refusal = error if isinstance(error, RecordsError) else RecordsError(500, "Commit failed")
    return PUT_OFF_COMMIT, refusal.payload()


def types_to_revalidate(base: StoredVersion, plan: PushPlan) -> list[str]:
    """The types whose schema changes, so that the records which stay must be checked again."""
    kept = base.schemas.keys() & plan.types.keys()
    return sorted(slug for slug in kept if plan.types[slug].hash != base.schemas[slug])


def hide_blocked(faults: Faults, blocked: Iterable[WithheldRecord], base: StoredVersion) -> None:
    """A validator's errors quote the record, which nobody may read while it is blocked."""
    keys = {(each.type, each.id) for each in blocked if each.added <= base.seq < each.removed}
    for fault in faults.first:
        if (fault["type"], fault["recordId"]) in keys:
            fault["errors"] = ["This record is blocked, and does not fit the schema: delete it"]


def next_version(
    collection: StoredCollection,
    base: StoredVersion,
    plan: PushPlan,
    trees: Mapping[str, BySet],
    files: FileSets,
    counts: RecordCounts,
    signer: Signer,
    now_us: int,
) -> StoredVersion:
    """The signed version that follows ``base``. Raises a 409 if it would be the same."""
    sets = _access_sets(plan, trees, files.trees)
    root = root_document(orjson.loads(plan.metadata), sets[False], sets[True], collection.salt)
    hash_ = version_hash(root)
    if hash_ == base.hash and not files.renamed:
        raise RecordsError(409, "No changes detected", {"hash": hash_})
    semver = next_semver(
        base.semver,
        schemas_changed=base.schemas != {slug: each.hash for slug, each in plan.types.items()},
        records_changed=counts != RecordCounts(),
    )
    entry = signer.sign(_next_entry(base.log_entry, collection.id, plan, semver, hash_, now_us))
    metadata_hash = sha256_hex(plan.metadata)
    return StoredVersion(
        collection.key, base.seq + 1, sets, entry, metadata_hash, files.files, files.bytes
    )


def commit_result(version: StoredVersion, counts: RecordCounts) -> dict[str, Any]:
    return {
        "semver": version.semver,
        "hash": version.hash,
        "recordCount": version.record_count(False) + version.record_count(True),
        "fileCount": version.all_files,
        "changes": asdict(counts),
    }


def _access_sets(plan: PushPlan, trees: Mapping[str, BySet], files: BySet) -> dict[bool, AccessSet]:
    """A type is always listed in its own set, and in the other only if it has records there."""
    sets = {}
    for private in False, True:
        listed = {
            slug: planned.hash
            for slug, planned in plan.types.items()
            if planned.private == private or trees[slug][private].count
        }
        its_trees = {slug: trees[slug][private] for slug in listed}
        sets[private] = AccessSet(listed, its_trees, files[private])
    return sets


def _next_entry(
    previous: LogEntry, collection_id: str, plan: PushPlan, semver: str, hash_: str, now_us: int
) -> dict[str, Any]:
    """Unsigned. ``previous`` is empty for a first version."""
    return {
        "actorId": None,
        "appId": plan.app_id,
        "baseSemver": previous.get("semver"),
        "collectionId": collection_id,
        # Nodes' clocks differ, and a collection's versions must not go back in time.
        "createdAt": max(timestamp(now_us), previous.get("createdAt", "")),
        "message": plan.message,
        "prev": hash_of(previous) if previous else None,
        "semver": semver,
        "seq": previous.get("seq", 0) + 1,
        "versionHash": hash_,
    }
