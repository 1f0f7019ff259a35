"""What a sync does with the objects of its source that the file no longer has."""

from collections.abc import Collection, Iterable, Iterator

from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Absent
from ud_client.transfer.report import Findings
from ud_client.transfer.rule_edits import RULE_FIELDS
from ud_client.transfer.snapshot import name_of
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Delete, Edit, Write
from ud_proto.api.payloads import SearchHit
from ud_proto.naming import Rdn, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.schema.standard import DISABLED, DISABLED_BY_IMPORT, OPENED_TO


class Absentees:
    """``entries`` has one for each such object, by GUID. Any other import has none."""

    def __init__(self, source: Source, absent: Absent, findings: Findings) -> None:
        self.entries: dict[str, Entry] = {}
        self.disabled: list[Entry] = []
        self.deleted: list[Entry] = []  # children before their parents
        self._source, self._absent, self._findings = source, absent, findings

    def find(
        self,
        scope: Iterable[SearchHit],
        entries: list[Entry],
        claimed: dict[str, Entry],
        named_groups: Collection[str],
        lookups: Lookups,
    ) -> None:
        """Those to be deleted join ``claimed``. ``named_groups`` are folded names and paths."""
        present = {entry.guid for entry in entries}
        absent = [held for held in scope if held.id not in present]
        for held in sorted(absent, key=lambda held: (-held.path.count("/"), held.path)):
            is_named = fold(name_of(held)) in named_groups or fold(held.path) in named_groups
            if "machineKey" in held.attributes or (held.class_ == "group" and is_named):
                continue
            entry = Entry(None, Rdn(UNTYPED, name_of(held)), 0, held.path, held=held, guid=held.id)
            entry.class_, self.entries[held.id] = held.class_, entry
            if self._absent == "keep":
                continue
            if held.class_ != "user" or self._absent == "delete":
                staying = (
                    one for one in lookups.children(held) if not _leaves(claimed.get(one.id))
                )
                child = next(staying, None)
                # To keep anything else, such as a sudo rule, could keep access that the file ends.
                if child is None and held.class_ == UNIT and self._set_here(held, GRANT_LEVELS):
                    reason = "is not in the file, but is not deleted while it has grants made here"
                    self._findings.notes.append(entry.finding(reason))
                elif child is None:
                    entry.deleted_at, claimed[held.id] = 1, entry
                    self.deleted.append(entry)
                    if held.class_ != "user" and (lost := [*self._given_here(held, lookups)]):
                        reason = f"is deleted, and with it what was set here: {', '.join(lost)}"
                        self._findings.notes.append(entry.finding(reason))
                    continue
                elif held.class_ != UNIT:
                    reason = f"is not in the file, but is not deleted while it has {child.path}"
                    self._findings.notes.append(entry.finding(reason))
            if held.class_ == "user" and held.attributes.get(DISABLED) != ["true"]:
                self.disabled.append(entry)

    def _set_here(self, held: SearchHit, names: Iterable[str]) -> list[str]:
        """Those of these attributes that it has, and that no file of the source has given it."""
        given = self._source.attributes if self._source.has(held) else ()
        return [name for name in names if name in held.attributes and name not in given]

    def _given_here(self, held: SearchHit, lookups: Lookups) -> Iterator[str]:
        yield from (f"its {name}" for name in self._set_here(held, (*GRANT_LEVELS, *RULE_FIELDS)))
        for name in ("member", *GRANT_LEVELS, OPENED_TO):
            for holder in lookups.holders(name, held.id) if lookups.may_hold([name]) else ():
                if self._set_here(holder, [name]):
                    yield f"being {name} of {holder.path}"

    def gone(self) -> Collection[str]:
        """By GUID. With ``keep`` the file is only a part of the source, so none is."""
        return () if self._absent == "keep" else self.entries

    def leavers(self) -> dict[str, Entry]:
        """The users who stay behind disabled, by GUID."""
        gone = map(self.entries.__getitem__, self.gone())
        return {str(one.guid): one for one in gone if one.class_ == "user" and not one.deleted_at}

    def is_deleted(self, held: SearchHit) -> bool:
        return held.id in self.entries and bool(self.entries[held.id].deleted_at)

    def keeps_a_user(self) -> bool:
        """Whether one is left as it is, who may well go on signing in."""
        return self._absent == "keep" and any(one.class_ == "user" for one in self.entries.values())

    def disabling(self) -> Iterator[Write]:
        for entry in self.disabled:
            assert entry.held
            for name, value in ((DISABLED_BY_IMPORT, self._source.mark), (DISABLED, "true")):
                yield Edit(entry, 0, name, [value], entry.held.attributes.get(name, ()), {})

    def deleting(self) -> list[Write]:
        return [Delete(entry, 0) for entry in self.deleted]


def _leaves(entry: Entry | None) -> bool:
    """Whether it is deleted, or moves to another parent."""
    return entry is not None and bool(entry.deleted_at or (entry.moves and not entry.stays_under))
