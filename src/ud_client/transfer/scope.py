"""The objects that belong to an import's source, and the marks that say so."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy

from ud_client.definitions import class_attributes
from ud_client.transfer.absentees import Absentees
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import Link
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.relocation import SYSTEM_PATHS
from ud_client.transfer.report import Findings
from ud_client.transfer.source import Source, StoreOutline, StoreSource
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.mapping.ldif import Record
from ud_proto.naming import Rdn
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.ldap_classes import UNIT
from ud_proto.schema.standard import EXACT_RDN, IMPORT_SOURCE, IMPORTED_FROM, PASSWORD, RDN_TYPE


class Scope:
    """Only a sync fills ``objects``, which are those that have the mark or are about to get it."""

    def __init__(
        self, source: Source, catalogue: Catalogue, options: Options, findings: Findings
    ) -> None:
        self.source = source
        self.objects: list[SearchHit] = []
        self._options, self._findings = options, findings
        self._adopted: set[Entry] = set()
        self._has_marks = False
        self.before = deepcopy(source)
        schema = catalogue.schema
        self._attributes = {one.name: class_attributes(schema, one) for one in schema.classes}

    def take(self, entries: list[Entry], doubtful: Mapping[Entry, str], lookups: Lookups) -> None:
        """Decide about the entries whose objects are from elsewhere."""
        source, options = self.source, self._options
        if options.sync:
            self.objects = [*filter(source.has, lookups.everything())]
        # By identity, as to look into each object again would miss the processor's caches.
        ours = set(map(id, self.objects))
        for entry in entries[1:] if options.sync or options.adopt or doubtful else ():
            held = entry.held
            if entry.record and id(held) in ours:
                continue
            if options.sync and held and not entry.record and source.has(held):
                _reduce_to_parent(entry, held, lookups.rdn(held))
            if not (held and entry.record) or source.has(held):
                continue
            if word := doubtful.get(entry):
                reason = (
                    f"{held.path} has its {word} and nothing else in common, and is not from the "
                    f"source {source.name}. If it is the same one, name that column with --key"
                )
                self._findings.problems.append(entry.finding(reason))
            elif options.adopt and held.path not in SYSTEM_PATHS:
                self._adopted.add(entry)
                self.objects.append(held)
            elif options.sync:
                entry.is_left_alone = True
                reason = f"{held.path} is not from the source {source.name}; --adopt takes it in"
                if held.class_ == "user":
                    reason += ". If this is someone else, they need a login of their own"
                self._findings.left_out.append(entry.finding(reason))

    def note_attributes(self, desired: Iterable[DesiredEntry]) -> None:
        """Add to the source those that the file gives. The top's values are no part of it."""
        attributes = self.source.attributes
        for one in desired:
            if one.entry.parent and one.entry.record:
                if not attributes.issuperset(one.values):
                    attributes.update(name for name, texts in one.values.items() if texts)
                if one.passwords:
                    attributes.add(PASSWORD)

    def mark(self, desired: Iterable[DesiredEntry]) -> None:
        """Only a sync extends a class of the site's own for this, which takes a root admin."""
        mark = [self.source.mark]
        for one in desired:
            entry = one.entry
            is_joining = entry.held is None or entry in self._adopted
            if is_joining and (
                self._options.sync or IMPORTED_FROM in self._attributes[entry.class_]
            ):
                one.values[IMPORTED_FROM], self._has_marks = mark, True
                if entry.held:
                    one.replaced |= {IMPORTED_FROM}

    def record(self, top: Entry) -> Iterator[StoreSource]:
        is_in_use = self._has_marks or self.objects or self.source.stored or self.source.rules
        if (
            is_in_use
            and IMPORT_SOURCE in self._attributes[top.class_]
            and not self.source.is_stored()
        ):
            yield StoreSource(top, 0, self.source)

    def record_values_ahead(self, top: Entry) -> Iterator[StoreSource]:
        """What is new in this run, so that a later sync can take it back though this one stops."""
        source, before = self.source, self.before
        rules = {name: one for name, one in source.rules.items() if one != before.rules.get(name)}
        columns = source.state_columns - before.state_columns
        if (rules or columns or source.attributes - before.attributes) and any(self.record(top)):
            outline = source.new_outline()
            outline.attributes = source.attributes
            outline.rules, outline.state_columns = rules, columns
            yield StoreOutline(top, 0, outline)

    def record_groups_ahead(self, top: Entry) -> Iterator[StoreSource]:
        """Likewise. It goes just before the members, when new groups have their GUIDs."""
        if (groups := self.source.groups - self.before.groups) and any(self.record(top)):
            outline = self.source.new_outline()
            outline.groups = groups
            yield StoreSource(top, 0, outline)

    def size(self, absentees: Absentees) -> int:
        """Without containers, and those who had left before, who would only dull the guard."""
        leaving = {entry.guid for entry in (*absentees.disabled, *absentees.deleted)}
        return sum(
            held.class_ != UNIT and (held.id in leaving or held.id not in absentees.entries)
            for held in self.objects
        )

    def count_among(self, links: set[Link]) -> int:
        """Any object counts but a container, since a member that a group loses may be anyone."""
        units = (held.id for held in self.objects if held.class_ == UNIT)
        return len(links.difference(units)) if links else 0


def _reduce_to_parent(entry: Entry, held: SearchHit, rdn: Rdn) -> None:
    """Only its children are still in the file, from which a first import would make an empty OU."""
    if held.class_ != UNIT:
        entry.obstacle = f"{held.path} is not in the file, and is in the way of an OU"
        entry.held, entry.guid, entry.class_ = None, None, UNIT
        return
    is_respelled = entry.rdn.type != UNTYPED and entry.rdn != rdn
    if is_respelled or held.attributes.keys() - {IMPORTED_FROM, RDN_TYPE, EXACT_RDN}:
        entry.record = Record(entry.line, entry.dn, {})
