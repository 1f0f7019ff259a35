"""What a push must not do by surprise: replace others' work, remove much, or publish."""

from collections.abc import Iterator

from attrs import define

from ud_client.records.folder import FolderError, State
from ud_client.records.index import Comparison
from ud_client.records.payloads import Counts, Version

# A removal is large from a tenth, if that is this many; and from a thousand, whatever is left.
_SOME, _MANY = 10, 1000


@define
class Effect:
    """What a push would do to the records and the files that a collection has."""

    records: Comparison
    files_kept: int
    files_removed: int
    leaves_no_records: bool


def require_current(state: State, head: Version, name: str) -> None:
    if (state.semver, state.version_hash) != (head.semver, head.hash):
        raise FolderError(
            f"{name} is at {head.semver}, and this folder is from {state.semver}: "
            "pull first, or force the push to replace what has changed since"
        )
    if not state.complete:
        raise FolderError(
            f"this folder was pulled without the private records of {name}, which a push would "
            "remove: pull again as a member, or force the push"
        )


def require_related(state: State | None, effect: Effect, name: str) -> None:
    """For a folder that has no note of this collection. A fresh copy of its source has none."""
    records = effect.records
    lost = records.updated + records.removed + effect.files_removed
    kept = records.kept + effect.files_kept
    if lost > (0 if state else kept):
        origin = f"came from {state.collection}" if state else f"did not come from {name}"
        raise FolderError(
            f"this folder {origin}, and would replace or remove {lost:,} of the {lost + kept:,} "
            f"records and files in {name}: check the name, pull first, or force the push"
        )


def unknown_base(counts: Counts, head: Version, name: str) -> str:
    """A concern: an old copy of the source looks just like a new one, and undoes later pushes."""
    return (
        f"replace {name} {head.semver} with a copy that was not pulled from it and may be older "
        f"({counts.added:,} added, {counts.removed:,} removed, {counts.updated:,} updated)"
    )


def concerns(effect: Effect) -> Iterator[str]:
    """What needs the publisher's consent, each as the end of "This push would ..."."""
    records = effect.records
    held = records.kept + records.updated + records.removed
    if _is_large(records.removed, held) or (records.removed and effect.leaves_no_records):
        yield f"remove {records.removed:,} of {held:,} records"
    if _is_large(effect.files_removed, files := effect.files_kept + effect.files_removed):
        yield f"remove {effect.files_removed:,} of {files:,} files"
    if records.published == 1:
        yield f"make the private record {records.first_published} public"
    elif records.published:
        example = records.first_published
        yield f"make {records.published:,} private records public, such as {example}"


def _is_large(removed: int, held: int) -> bool:
    most = removed > 1 and removed * 2 > held
    return most or removed >= _MANY or (removed >= _SOME and removed * 10 >= held)
