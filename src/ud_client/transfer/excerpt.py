"""Reading part of a directory, with no more of the rest than it takes to spell that part."""

from collections.abc import Iterable
from contextlib import suppress

from ud_client.calls import fetch
from ud_client.operations.search import EVERYTHING
from ud_client.steps import Steps
from ud_client.transfer.carried_schema import definition_ids
from ud_client.transfer.search_pages import search_all
from ud_client.transfer.snapshot import Snapshot, parent_path
from ud_proto.api.payloads import SchemaSummary, SearchHit
from ud_proto.errors import NoSuchObject
from ud_proto.steps import slices

# About 30 KB of a request's head.
_GUIDS_PER_SEARCH = 500


def take_excerpt(base: str, filter_: str | None) -> Steps[tuple[list[SearchHit], Snapshot]]:
    """The matches under ``base``, and a snapshot that also has what they refer to, the
    definitions, and the ancestors of them all."""
    schema = yield from fetch(SchemaSummary, "GET", "/api/schema")
    chosen = yield from search_all(filter_ or EVERYTHING, base=base)
    references = {found.name for found in schema.attributes if found.syntax == "reference"}
    wanted = set(definition_ids(schema).values())
    wanted.update(opening.id for found in schema.attributes for opening in found.opened_to)
    for found in chosen:
        for name in references.intersection(found.attributes):
            wanted.update(found.attributes[name])
    objects = chosen + (yield from _by_guid(wanted.difference(found.id for found in chosen)))
    paths = {found.path for found in objects}
    for path in sorted({"/Configuration", *_ancestors(paths)} - paths):
        with suppress(NoSuchObject):  # hidden from this caller
            objects += yield from search_all(EVERYTHING, base=path, scope="base")
    return chosen, Snapshot(schema, objects, set())


def _by_guid(guids: Iterable[str]) -> Steps[list[SearchHit]]:
    found: list[SearchHit] = []
    for some in slices(sorted(guids), _GUIDS_PER_SEARCH):
        found += yield from search_all(f"(|{''.join(f'(entryUUID={guid})' for guid in some)})")
    return found


def _ancestors(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := parent_path(path)) not in found:
            found.add(path)
    return found
