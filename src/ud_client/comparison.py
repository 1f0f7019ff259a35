"""Narrowing a mismatch of two nodes' digests to the objects that differ."""

from collections.abc import Iterator

from attrs import frozen

from ud_client.client import Client
from ud_proto.api.payloads import ObjectPayload, StampPayload
from ud_proto.errors import NoSuchObject


@frozen
class Difference:
    """``fields`` names what differs. A path is None where the object is not alive."""

    id: str
    paths: list[str | None]
    fields: list[str]


def differences(one: Client, other: Client) -> Iterator[Difference]:
    """It asks only about the parts that differ, so its cost follows the size of the mismatch."""
    for prefix in _differing(one.digest_parts(), other.digest_parts()):
        for guid in _differing(one.digest_parts(prefix), other.digest_parts(prefix)):
            ours, theirs = _live(one, guid), _live(other, guid)
            fields = ["existence"]
            if ours and theirs:
                fields = _differing(_facts(ours), _facts(theirs)) or ["a secret"]
            yield Difference(
                guid, [found.path if found else None for found in (ours, theirs)], fields
            )


def _differing(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    return sorted({key for key, _ in ours.items() ^ theirs.items()})


def _live(client: Client, guid: str) -> ObjectPayload | None:
    try:
        found = client.get(guid)
    except NoSuchObject:
        return None
    return found if found.stage == "alive" else None


def _facts(found: ObjectPayload) -> dict[str, str]:
    return {
        "class": found.class_id,
        "existence": _write(found.existence),
        "placement": _write(found.placement),
    } | {
        attribute.name: repr([(v.value, v.meta, _write(v.stamp)) for v in attribute.values])
        for attribute in found.attributes
        if attribute.values
    }


def _write(stamp: StampPayload) -> str:
    return f"{stamp.revocation or 0} {stamp.version} {stamp.at} {stamp.origin}"
