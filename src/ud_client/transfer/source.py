"""Where imported objects came from, which decides what a sync may touch.

A source is a series of files that are imported into one place. Each object that one of them creates
has its mark in ``Std-importedFrom``. The place has, in ``Std-importSource``, the attributes and the
groups that its files have given, so that a sync can clear what a later file leaves out.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

from attrs import Factory, define

from ud_client.transfer.links import Link
from ud_client.transfer.options import Options
from ud_client.transfer.report import Findings
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Write, guid_of
from ud_proto.access.import_marks import source_mark
from ud_proto.api.converters import BadResponse, decode_response, encode
from ud_proto.api.payloads import BatchOperation, EditOperation, SearchHit, ValueInput
from ud_proto.schema.standard import IMPORT_SOURCE, IMPORTED_FROM

# A date in a file's name, perhaps with a time, as in hr-2031-02-03.csv.
_DATE = re.compile(r"[-_. ]?(?<!\d)20\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_.:T ]?\d\d){0,3}(?!\d)")


@define
class GivenRule:
    """A sign-in rule of the domain: the source's values, and those that they replaced."""

    given: list[str]
    before: list[str]


@define
class StoredSource:
    """One value of ``Std-importSource``. A stopped run, or two nodes, may leave two of a name."""

    version: int
    name: str
    attributes: list[str]
    groups: list[str]
    rules: dict[str, GivenRule] = Factory(dict)
    state_columns: list[str] = Factory(list)
    keys: list[str] = Factory(list)
    ends_whole: bool = False
    skipped_states: list[str] = Factory(list)
    new_ids: dict[str, str] = Factory(dict)
    needs_new_ids: bool = False


@define
class Source:
    name: str
    mark: str
    attributes: set[str] = Factory(set)  # by wire name
    groups: set[Link] = Factory(set)  # that a groups column has named
    rules: dict[str, GivenRule] = Factory(dict)  # by wire name
    state_columns: set[str] = Factory(set)  # of its spreadsheets, that say who may sign in
    keys: set[str] = Factory(set)  # by wire name: see ``source_keys``
    ends_whole: bool = False  # its spreadsheets end with a line break
    skipped_states: set[str] = Factory(set)  # that say who may sign in, and --skip leaves out
    new_ids: dict[str, Link] = Factory(dict)  # by the file's UUID: see ``new_ids``
    needs_new_ids: bool = False  # as it has not remembered them all
    stored: list[str] = Factory(list)  # the values that this was read from
    outlines: list["Source"] = Factory(list)  # that this run stores beside those

    def has(self, held: SearchHit) -> bool:
        return held.attributes.get(IMPORTED_FROM) == [self.mark]

    def is_stored(self) -> bool:
        links = (*self.groups, *self.new_ids.values())
        return all(isinstance(one, str) for one in links) and self.stored == [self.text()]

    def text(self) -> str:
        groups = sorted(map(guid_of, self.groups))
        rules = dict(sorted(self.rules.items()))
        attributes, columns = sorted(self.attributes), sorted(self.state_columns)
        keys, ends, skipped = sorted(self.keys), self.ends_whole, sorted(self.skipped_states)
        stored = StoredSource(1, self.name, attributes, groups, rules, columns, keys, ends, skipped)
        stored.new_ids = {guid: guid_of(self.new_ids[guid]) for guid in sorted(self.new_ids)}
        stored.needs_new_ids = self.needs_new_ids
        return encode(stored).decode()

    def new_outline(self) -> "Source":
        """A further value, for a part of this that must be stored before the run gives it."""
        self.outlines.append(Source(self.name, self.mark, skipped_states=self.skipped_states))
        return self.outlines[-1]

    def take_state_columns(self, columns: set[str], is_sync: bool) -> list[str]:
        """Returns those that a sync's file has lost. Without them it would let everyone in."""
        lost = self.state_columns - columns if is_sync else set()
        self.state_columns = (self.state_columns | columns) - lost
        return sorted(lost)

    def take_skipped_states(self, skipped: set[str], is_sync: bool) -> list[str]:
        """Returns those that a sync is the first to skip, which is as good as losing them."""
        new = skipped - self.skipped_states if is_sync and self.stored else set()
        if is_sync or not self.stored:
            self.skipped_states = skipped
        return sorted(new)


@define
class StoreSource(Write):
    """All its groups must have their GUIDs by the time that it is sent."""

    source: Source

    def operation(self) -> BatchOperation:
        text = self.source.text()
        stored = (*self.source.stored, *(one.text() for one in self.source.outlines))
        older = [one for one in stored if one != text]
        return EditOperation(guid_of(self.entry), IMPORT_SOURCE, [ValueInput(text)], older)


class StoreOutline(StoreSource):
    """Of the attributes, state columns and rules that a run is the first to give."""


def find_source(
    top: SearchHit,
    matched: Iterable[Entry],
    attributes: Collection[str],
    options: Options,
    findings: Findings,
) -> Source:
    """``matched`` are the file's entries, and ``attributes`` those that it gives."""
    known = sources_in(top)
    name = options.source or _DATE.sub("", options.file_name) or options.file_name
    if name in known:
        return known[name]
    if options.source is None and known:
        source = most_like(known.values(), matched)
        if source and _has_like_attributes(source, set(attributes), options.sync):
            findings.note(
                f"this file continues the source {source.name}, where most of its entries came "
                "from; --source names another"
            )
            return source
    return _new(name, top)


def _new(name: str, top: SearchHit) -> Source:
    return Source(name, source_mark(name, None if top.path == "/" else top.id))


def sources_in(top: SearchHit) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for text in top.attributes.get(IMPORT_SOURCE, ()):
        with suppress(BadResponse):  # anyone who may write here can have set it
            stored = decode_response(text.encode(), StoredSource)
            source = sources.setdefault(stored.name, _new(stored.name, top))
            source.attributes.update(stored.attributes)
            source.groups.update(stored.groups)
            for name, rule in stored.rules.items():
                # Of a stopped run's and the one before it, that which the domain has counts.
                if name not in source.rules or rule.given == top.attributes.get(name):
                    source.rules[name] = rule
            source.state_columns.update(stored.state_columns)
            source.skipped_states.update(stored.skipped_states)
            source.keys.update(stored.keys)
            source.new_ids.update(stored.new_ids)
            source.needs_new_ids |= stored.needs_new_ids
            source.ends_whole |= stored.ends_whole
            source.stored.append(text)
    return sources


def most_like(sources: Iterable[Source], entries: Iterable[Entry]) -> Source | None:
    """The one that over half of the entries came from."""
    marks = Counter(
        "".join(entry.held.attributes.get(IMPORTED_FROM, ())) if entry.held else ""
        for entry in entries
        if entry.record and entry.parent
    )
    return next((one for one in sources if 2 * marks[one.mark] > marks.total()), None)


def _has_like_attributes(source: Source, given: set[str], may_grow: bool) -> bool:
    """A list of desks is about the same people as the staff list, but is no later edition of it."""
    missing, new = source.attributes - given, given - source.attributes
    return 2 * len(missing) <= len(source.attributes) and (may_grow or not new)
