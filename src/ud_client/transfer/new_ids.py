"""The UUIDs that ``--new-ids`` ignores. A source remembers them for its later files."""

from collections.abc import Mapping, Sequence

from ud_client.transfer.links import link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.report import Finding, Findings
from ud_client.transfer.snapshot import is_within
from ud_client.transfer.source import Source, sources_in
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.standard import IMPORTED_FROM

# In all, which keeps the source's record under 80 KB. Past it, a whole file is being copied.
_MAX_REMEMBERED = 1000


class KnownIds:
    """The UUIDs that mean a live object of the place that a file is imported into."""

    def __init__(self, top: SearchHit, lookups: Lookups) -> None:
        self._top, self._lookups = top, lookups
        self._sources = [*sources_in(top).values()]
        self._has_uuids = False  # which is found out only where it matters

    def lacks(self, guid: str) -> bool:
        """An object of another place does not count, since the file may be a copy of that."""
        held = self._lookups.get(guid)
        if held is None:
            return self._stand_in(guid) is None
        if IMPORTED_FROM in held.attributes:
            return not any(source.has(held) for source in self._sources)
        return not is_within(held.path, self._top.path)

    def follow(self, entries: Sequence[Entry]) -> None:
        """An object that has the file's own UUID comes first, as when it has been restored."""
        if any(source.needs_new_ids for source in self._sources):
            self._has_uuids = any(entry.guid for entry in entries if entry.parent)
        for entry in entries if any(source.new_ids for source in self._sources) else ():
            if entry.guid and (guid := self._stand_in(entry.guid)):
                entry.guid = entry.guid if self._lookups.get(entry.guid) else guid

    def remember(
        self, ignored: Mapping[Entry, str], source: Source, options: Options, findings: Findings
    ) -> None:
        """A source that cannot remember them all asks for the option each time. Otherwise a later
        file's entries would seem to be other people, and get new accounts."""
        if not options.new_ids:
            if source.needs_new_ids and self._has_uuids:
                reason = f"the source {source.name} has other UUIDs than its files: add --new-ids"
                findings.problems.append(Finding(0, "", reason))
                findings.stop_on_problems()  # or each of them would be a problem too
            return
        new = {
            guid: link_to(entry)
            for entry, guid in ignored.items()
            if entry.guid != guid
            and entry.parent
            and not entry.deleted_at
            and (entry.held is None or source.has(entry.held))
        }
        fits = len(source.new_ids | new) <= _MAX_REMEMBERED
        if new and not (fits and self._lookups.client.whoami().root_admin):
            source.needs_new_ids = True
            return
        source.new_ids |= new
        if options.sync and options.absent != "keep":  # so the file is the whole source
            source.needs_new_ids = False

    def _stand_in(self, given: str) -> str | None:
        for source in self._sources:
            guid = source.new_ids.get(given)
            if isinstance(guid, str) and (held := self._lookups.get(guid)) and source.has(held):
                return guid
        return None


def check_joins(ignored: Mapping[Entry, str], findings: Findings) -> None:
    """Names each object that is taken for an entry with another UUID."""
    owners = {guid: entry for entry, guid in ignored.items()}
    for entry, guid in ignored.items():
        held = entry.held
        if not held or held.id == guid or held.class_ == UNIT or entry.is_left_alone:
            continue
        if owner := owners.get(held.id):
            reason = f"matches {held.path}, which has the UUID of line {owner.finding('').line}"
            findings.problems.append(entry.finding(reason))
        elif entry.parent:
            reason = "is joined by --new-ids to an entry with another UUID, and keeps its rights"
            findings.notes.append(Finding(entry.finding("").line, held.path, reason))
