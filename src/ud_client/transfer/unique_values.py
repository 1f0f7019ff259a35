"""Logins and handles may each end with one holder. A POSIX id with two is reported."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from attrs import astuple

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.handovers import Holding
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.options import Options
from ud_client.transfer.report import Clash, Findings
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import SyntaxViolation
from ud_proto.naming import fold
from ud_proto.schema.policies import POLICIES, UNIQUE
from ud_proto.schema.shared_names import short_name
from ud_proto.schema.standard import LOGIN


class UniqueValues:
    """``givers`` has, for each entry and attribute, those who must first give up its value."""

    def __init__(
        self, lookups: Lookups, leavers: Mapping[str, Entry], options: Options, findings: Findings
    ) -> None:
        """``leavers`` are the users that a sync leaves disabled for being absent, by GUID."""
        self.given_up: list[Holding] = []  # by them
        self._leavers, self._is_dump = leavers, options.format == "ldif"
        self.givers: dict[Holding, list[Entry]] = {}
        # The POSIX ids that several entries get and nobody has yet, by attribute and value.
        self.sharers: dict[tuple[str, str], list[Entry]] = {}
        self._lookups, self._replaces, self._findings = lookups, options.replaces, findings
        # Each by attribute and folded value.
        self._claimed: dict[tuple[str, str], Entry] = {}
        self._freed: dict[tuple[str, str], list[Entry]] = {}

    def check(
        self, desired: list[DesiredEntry], deleted: Iterable[Entry], in_file_order: bool
    ) -> None:
        """``deleted`` are objects that go without a word of the file's."""
        self._desired = desired
        given: set[str] = set().union(*[one.values for one in desired])
        _check_built_in_values(desired, given, self._findings)
        if in_file_order:  # a file may free a value and then use it, but not the reverse
            desired = sorted(desired, key=lambda one: one.entry.deleted_at or one.entry.last_line())
        for name in UNIQUE:
            changing = [
                one
                for one in (desired if name in given or in_file_order else ())
                if (name in one.values or one.entry.deleted_at) and self._changes(one, name)
            ]
            existing = (one.entry for one in changing if one.entry.held)
            for entry in () if in_file_order else (*deleted, *existing):
                self._free(entry, name)
            for one in changing:
                if in_file_order:
                    self._free(one.entry, name)
                for value in () if one.entry.deleted_at else one.values[name]:
                    self._claim(one.entry, name, value, needs_release=not in_file_order)

    def login_holder(self, login: str) -> Link | None:
        if entry := self._claimed.get((LOGIN, fold(login))):
            return link_to(entry)
        keeper = self._keeper(LOGIN, login)
        return keeper.id if keeper else None

    def login_of(self, holder: Link) -> list[str]:
        """As the file spells it, or else as the directory does."""
        held = self._lookups.get(holder) if isinstance(holder, str) else None
        return self._given_logins.get(holder) or (held.attributes.get(LOGIN, []) if held else [])

    @cached_property
    def _given_logins(self) -> dict[Link, list[str]]:
        return {link_to(one.entry): one.values.get(LOGIN, []) for one in self._desired}

    def _changes(self, desired: DesiredEntry, name: str) -> bool:
        entry = desired.entry
        if not POLICIES[name].claims(entry.class_):
            return False
        if entry.deleted_at or not (entry.held and name in entry.held.attributes):
            return True
        is_replaced = self._replaces or name in desired.replaced
        return is_replaced and desired.values[name] != entry.held.attributes[name]

    def _free(self, entry: Entry, name: str) -> None:
        for value in entry.held.attributes.get(name, ()) if entry.held else ():
            if POLICIES[name].claims(entry.class_):
                self._freed.setdefault((name, fold(value)), []).append(entry)

    def _keeper(self, name: str, value: str) -> SearchHit | None:
        """The object that has the value now, and keeps it."""
        for held in self._lookups.holders(name, value):
            freeing = (entry.held for entry in self._freed.get((name, fold(value)), ()))
            if POLICIES[name].claims(held.class_) and not any(one is held for one in freeing):
                return held
        return None

    def _take_from_leavers(self, entry: Entry, name: str, value: str) -> None:
        """A directory's word stands. In a list of staff, a mistyped number would look the same."""
        for held in self._lookups.holders(name, value):
            leaver = self._leavers.get(held.id)
            if (
                leaver
                and POLICIES[name].claims("user")
                and leaver not in self._freed.get((name, fold(value)), ())
            ):
                self._free(leaver, name)
                self.given_up.append((leaver, name))
                reason = (
                    f"{held.path} is not in the file, so it is disabled and gives up its "
                    f"{short_name(name)} {value!r} to this entry, with any files, sudo rules and "
                    "local memberships that go by it"
                )
                if entry.guid and not entry.held:
                    reason += (
                        ". If both are one person, `ud undo` this run if it was no dry one, "
                        "and import with --new-ids"
                    )
                self._findings.notes.append(entry.finding(reason))

    def _claim(self, entry: Entry, name: str, value: str, needs_release: bool) -> None:
        key = name, fold(value)
        first = self._claimed.setdefault(key, entry)
        if self._leavers and (self._is_dump or (entry.guid and not entry.held)):
            self._take_from_leavers(entry, name, value)
        keeper = self._keeper(name, value)
        if first is not entry or keeper:
            word = short_name(name)
            where = keeper.path if keeper else f"line {first.finding('').line}"
            reason = f"{where} has the {word} {value!r} already"
            if POLICIES[name].posix_id:
                if keeper is None:
                    self.sharers.setdefault((name, value), [first]).append(entry)
                shown = "only there" if keeper else "on neither"
                reason += f": hosts see it {shown}, until you change one. `ud conflicts` lists them"
                self._findings.notes.append(entry.finding(reason, word))
            elif first is entry and keeper and keeper.id in self._leavers:
                reason += (
                    ", and is not in the file. Change that one's, or delete that user. "
                    "--absent delete would delete everyone who is not in the file"
                )
                self._findings.refusals.append(Clash(*astuple(entry.finding(reason, word))))
            else:
                if keeper and name == LOGIN:
                    reason += ". If that is someone else, change its login or delete it first"
                self._findings.problems.append(entry.finding(reason, word))
        for other in self._freed.get(key, ()) if needs_release else ():
            if other is not entry and other.held:
                self.givers.setdefault((entry, name), []).append(other)


def _check_built_in_values(
    desired: list[DesiredEntry], given: set[str], findings: Findings
) -> None:
    """The checks of logins, SSH keys and the like, which would stop an import halfway."""
    checks = {name: policy.check for name, policy in POLICIES.items() if policy.check}
    for name in sorted(checks.keys() & given):
        for one in desired:
            for value in one.values.get(name, ()):
                try:
                    if not (one.entry.held and value in one.entry.held.attributes.get(name, ())):
                        checks[name](value)
                except SyntaxViolation as error:
                    findings.problems.append(one.entry.finding(str(error), short_name(name)))
