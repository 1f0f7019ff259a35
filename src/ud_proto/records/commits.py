"""What a commit publishes: the version's two sets, and its entry in the log."""

from collections.abc import Mapping
from typing import Any

from ud_proto.records.canonical import hash_of
from ud_proto.records.log import LogEntry, timestamp
from ud_proto.records.plans import Plan
from ud_proto.records.trees import Summary
from ud_proto.records.versions import AccessSet

BySet = Mapping[bool, Summary]
"""False is the public set, and True the private."""


def access_sets(plan: Plan, trees: Mapping[str, BySet], files: BySet) -> dict[bool, AccessSet]:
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


def next_entry(
    previous: LogEntry, collection_id: str, plan: Plan, semver: str, hash_: str, now_us: int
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
