"""The UUIDs that ``--new-ids`` has ignored, so that a source's later files need no such option."""

from collections.abc import Iterable, Mapping

from ud_client.transfer.links import link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.source import Source, sources_in
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit

# Keeps the source's record small. Past it, a whole file is being copied, and not a few restored.
_MAX_REMEMBERED = 100


def remember_new_ids(ignored: Mapping[Entry, str], source: Source) -> None:
    new = {
        guid: link_to(entry)
        for entry, guid in ignored.items()
        if entry.guid != guid
        and entry.parent
        and not entry.deleted_at
        and (entry.held is None or source.has(entry.held))
    }
    if len(new) <= _MAX_REMEMBERED:
        source.new_ids |= new


def follow_new_ids(entries: Iterable[Entry], top: SearchHit, lookups: Lookups) -> None:
    """An object that has the file's own UUID comes first, as when it has been restored."""
    for source in sources_in(top).values():
        for entry in entries if source.new_ids else ():
            if entry.guid and isinstance(guid := source.new_ids.get(entry.guid), str):
                held = lookups.get(guid)
                if held and source.has(held) and not lookups.get(entry.guid):
                    entry.guid = guid
