"""The writes that take the directory from what it holds to what the file wants."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import Link
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.relocation import SYSTEM_PATHS
from ud_client.transfer.repeats import repeated_revocations
from ud_client.transfer.report import Findings
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import (
    Create,
    Delete,
    Edit,
    Move,
    Relocate,
    SetPassword,
    SetSecret,
    Write,
    edits,
    guid_of,
)
from ud_proto.schema.policies import GRANT_LEVELS
from ud_proto.search.exact_rdns import legal_name


class Comparison:
    """``links`` are written last, when everything that they point at exists."""

    def __init__(
        self, catalogue: Catalogue, snapshot: Lookups, options: Options, findings: Findings
    ) -> None:
        self.writes: list[Write] = []
        self.links: list[Edit] = []
        self.repeats: list[Edit] = []  # which change nothing on this node
        self.changed: set[str] = set()  # by GUID
        self.unchanged: set[str] = set()
        self.counts: Counter[str] = Counter()
        self.needed: dict[str, set[str]] = {}  # the attributes that each class must hold
        self._catalogue, self._snapshot = catalogue, snapshot
        self._update, self._is_sync, self._findings = options.replaces, options.sync, findings
        self._implied: dict[Entry, DesiredEntry] = {}
        self._leaving: dict[str, Entry] = {}  # by GUID: deleted or moved
        self._moved: list[Entry] = []

    def take(self, desired: DesiredEntry) -> None:
        """Parents come before their children."""
        entry = desired.entry
        if entry.deleted_at:
            self._delete(entry)
        elif entry.held:
            self._change(desired)
        elif entry.record:
            self._create(desired, entry.record.line)
        elif entry.changes:
            self._findings.problems.append(entry.finding("there is no such entry to change"))
        else:
            self._implied[entry] = desired

    def take_edits(self, of_groups: Iterable[Edit]) -> None:
        """Last, as they may change groups that seemed unchanged."""
        for edit in of_groups:
            self.links.append(edit)
            self.counts["links"] += len(edit.add)
            self.changed.add(guid_of(edit.entry))
            self.unchanged.discard(guid_of(edit.entry))

    def keep_links(self, kept: list[Edit]) -> None:
        """In place of ``links``, of which these are a part."""
        if dropped := sum(len(one.add) for one in self.links) - sum(len(one.add) for one in kept):
            self.counts["links"] -= dropped
            written = {one.entry.guid for one in (*self.writes, *kept)}
            for entry in (one.entry for one in self.links if one.entry.guid not in written):
                self.changed.discard(guid_of(entry))
                if entry.class_ != "user":  # or it is a row that stands in for a group
                    self.unchanged.add(guid_of(entry))
            self.links = kept

    def finish(self) -> None:
        """Check what depends on the changes to other entries."""
        problems = self._findings.problems
        for entry in self._moved:
            occupant = self._snapshot.child(entry.parent_held(), entry.name)
            if occupant and occupant.id not in self._leaving:
                problems.append(entry.finding(f"{occupant.path} is in the way of the rename"))
        for parent in self._leaving.values():
            for held in (
                self._snapshot.children(parent.held) if parent.held and parent.deleted_at else ()
            ):
                child = self._leaving.get(held.id)
                if child is None or (child.deleted_at or child.former[0].line) > parent.deleted_at:
                    problems.append(
                        parent.finding(f"it cannot be deleted while it has {held.path}")
                    )

    def note_grants(self) -> None:
        """After ``keep_links``, so that none counts that is withheld."""
        grants: Counter[tuple[Entry, str]] = Counter()
        for edit in self.links:
            if edit.add and edit.attribute in GRANT_LEVELS:
                grants[edit.entry, edit.attribute] += len(edit.add)
        for (entry, name), count in grants.items():
            self._findings.notes.append(entry.finding(f"grants {name} to {count:,}"))

    def _create(self, desired: DesiredEntry, line: int) -> None:
        entry = desired.entry
        assert entry.parent
        self._require(entry.parent, entry, line)
        values = desired.values
        if not all(values.values()):
            values = desired.values = {name: texts for name, texts in values.items() if texts}
        # A rename in the same file has been played through, and may have waited for its name.
        line = entry.former[-1].line if entry.former else line
        self.writes.append(
            Create(entry, line, entry.parent, values, desired.meta, desired.passwords or ())
        )
        self.counts["created"] += 1
        self.counts["passwords"] += bool(desired.passwords)
        self._need(desired)
        for name, links in desired.links.items():
            self._link(desired, name, links, ())

    def _require(self, parent: Entry, child: Entry, line: int) -> None:
        if parent.held:
            if parent.deleted_at or parent.held.path.startswith("/Configuration/Schema"):
                self._findings.problems.append(
                    child.finding(f"nothing can go under {parent.held.path}")
                )
        elif parent.deleted_at:
            self._findings.problems.append(
                child.finding(f"line {parent.deleted_at} deletes its parent")
            )
        elif desired := self._implied.pop(parent, None):
            reason = f"is only a parent in the file, and is created as the OU {parent.path()}"
            self._findings.remark(parent.finding(reason), "implied OU")
            self._create(desired, line)

    def _delete(self, entry: Entry) -> None:
        if entry.held is None:
            if entry.record is None:
                self._findings.remark(entry.finding("is not there to delete"))
        elif self._may_leave(entry):
            self.writes.append(Delete(entry, entry.deleted_at))
            self.counts["deleted"] += 1

    def _may_leave(self, entry: Entry) -> bool:
        assert entry.held
        if entry.held.path in SYSTEM_PATHS:
            self._findings.problems.append(entry.finding("a system object stays where it is"))
            return False
        self._leaving[entry.held.id] = entry
        return True

    def _change(self, desired: DesiredEntry) -> None:
        entry, before = desired.entry, len(self.writes) + len(self.links)
        assert entry.held
        if not (entry.record or entry.changes):
            return
        is_same = desired.values.items() <= entry.held.attributes.items()
        says_more = desired.links or desired.meta or desired.passwords is not None
        if self._is_sync and is_same and not (says_more or entry.moves):
            self.unchanged.add(entry.held.id)
            return
        line = entry.last_line()
        if entry.former:
            self._move(entry)
        elif entry.moves:
            self._relocate(entry, line)
        if (passwords := desired.passwords) is not None:
            replaces = self._update or desired.replaces_password
            self.writes.append(SetPassword(entry, line, passwords, replaces))
            if replaces:
                self.counts["passwords"] += len(passwords)
            else:
                # Only the server knows whether it has one, so this does not count as a change.
                before += 1
                reason = "where the user exists and has had one; only --update replaces it"
                self._findings.omitted["userPassword", reason] += 1
        held, values = entry.held.attributes, desired.values
        names = [name for name, texts in values.items() if desired.meta or texts != held.get(name)]
        names += desired.replaced.difference(values, desired.links)
        # A facet is attached before the values that it permits are written.
        for name in sorted(names, key=lambda name: (name != "attachedFacets", name)):
            if self._catalogue.definitions[name].policy.takes_secret:
                # Nothing can read the old one, so only a replacement counts as a change.
                replaces = self._update or name in desired.replaced
                self.writes.append(SetSecret(entry, line, name, desired.values[name], replaces))
                before += not replaces
            elif name in desired.values or self._catalogue.attributes[name].syntax != "reference":
                add, remove = self._difference(desired, name, desired.values.get(name, []))
                self.writes += edits(entry, line, name, add, remove, desired.meta)
        for name, links in desired.links.items():
            self._link(desired, name, *self._difference(desired, name, links))
        is_changed = len(self.writes) + len(self.links) > before
        (self.changed if is_changed else self.unchanged).add(entry.held.id)
        if is_changed or passwords is not None or names:
            self._need(desired)
        # A daily sync has said it all before, and would end by writing more than it changes.
        if not self._is_sync:
            self.repeats += repeated_revocations(desired, self._catalogue)

    def _relocate(self, entry: Entry, line: int) -> None:
        parent = None if entry.stays_under else entry.parent
        if parent:
            self._require(parent, entry, line)
        self.writes.append(Relocate(entry, line, parent, entry.name))

    def _move(self, entry: Entry) -> None:
        assert entry.held and entry.parent
        there = self._snapshot.child(entry.parent.held, entry.name)
        is_done = there is entry.held and entry.held.path.endswith(f"/{entry.name}")
        if is_done or not self._may_leave(entry):
            return
        self._moved.append(entry)
        # Each step is kept, since a file may swap two names by way of a third.
        places = [(parent, legal_name(rdn.value)) for _, parent, rdn in entry.former[1:]]
        for left, (parent, name) in zip(
            entry.former, [*places, (entry.parent, entry.name)], strict=True
        ):
            self._require(parent, entry, left.line)
            self.writes.append(Move(entry, left.line, parent, name))

    def _difference(
        self, desired: DesiredEntry, name: str, values: Sequence[Link]
    ) -> tuple[list[Link], list[Link]]:
        """What to add and what to remove."""
        entry, attribute = desired.entry, self._catalogue.attributes[name]
        held = entry.held.attributes.get(name, []) if entry.held else []
        if self._update or name in desired.replaced:
            present, kept = set(held), set(values)
            if (
                attribute.legal_meta
                and self._update
                and (desired.meta or self._catalogue.is_export)
            ):
                present = self._held_with_same_metadata(desired, name)
            return [one for one in values if one not in present], [
                one for one in held if one not in kept
            ]
        key = self._catalogue.definitions[name].match_key
        keys = set(map(key, held))
        add = [value for value in values if not isinstance(value, str) or key(value) not in keys]
        if add and held and attribute.single_valued:
            reason = f"{name}: the directory has {held[0]!r}, which only --update replaces"
            self._findings.left_out.append(entry.finding(reason))
            return [], []
        return add, []

    def _held_with_same_metadata(self, desired: DesiredEntry, name: str) -> set[str]:
        """To add any other value again sets its metadata, such as when a membership ends."""
        assert desired.entry.held

        def comparable(meta: dict[str, list[str]] | None) -> set[tuple[str, str]]:
            definitions = self._catalogue.definitions
            given = (meta or {}).items()
            return {
                (key, definitions[key].canonical(text)) for key, texts in given for text in texts
            }

        if not any(one.name == name for one in self._snapshot.schema.attributes):
            return set()
        return {
            held.value
            for held in self._snapshot.read_attribute(desired.entry.held.id, name).values
            if comparable(held.meta) == comparable(desired.meta.get((name, held.value)))
        }

    def _link(
        self, desired: DesiredEntry, name: str, add: Sequence[Link], remove: Sequence[Link]
    ) -> None:
        entry = desired.entry
        self.links += edits(entry, entry.line, name, add, remove, desired.meta)
        self.counts["links"] += len(add)

    def _need(self, desired: DesiredEntry) -> None:
        entry = desired.entry
        needed = self.needed.get(entry.class_) or self.needed.setdefault(entry.class_, set())
        if not (entry.held or desired.links or "attachedFacets" in desired.values):
            needed.update(desired.values)
            return
        held = entry.held.attributes if entry.held else {}
        attached = {*desired.values.get("attachedFacets", ()), *held.get("attachedFacets", ())}
        facets = (
            [facet for facet in self._catalogue.schema.facets if facet.id in attached]
            if attached
            else []
        )
        given = {
            name for name, values in (*desired.values.items(), *desired.links.items()) if values
        }
        needed.update(given - {member.name for facet in facets for member in facet.attributes})
