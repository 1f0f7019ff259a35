"""Which of an object's attributes an update or a sync clears, unless the file gives them values."""

from collections.abc import Collection, Iterable
from functools import cache

from ud_client.transfer.accounts import TOKEN_KEYS
from ud_client.transfer.catalogue import EXTRA_PREFIX, Catalogue
from ud_client.transfer.conversion import Converter
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.options import Options
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.mapping.foreign_accounts import TOTP_COLUMNS
from ud_proto.mapping.foreign_policies import state_key
from ud_proto.schema.policies import BOOKKEEPING, UNAUDITED
from ud_proto.schema.sign_in import LOCKED_UNTIL, TOTP
from ud_proto.schema.standard import (
    DISABLED,
    DISABLED_BY_IMPORT,
    IMPORTED_FROM,
    LOCAL_MEMBER,
    PASSWORD,
)

_MEMBERS = ("member", LOCAL_MEMBER)
# A lockout here is for guesses made here. A facet may hold values that no file gave.
_NEVER = frozenset({LOCKED_UNTIL, "attachedFacets", *BOOKKEEPING, *UNAUDITED})
_NOTHING: frozenset[str] = frozenset()
_BLANK_HINT = "its status is blank (--map 'HEADING=leaver status' takes that as at work)"


class Clearing:
    """An update clears for a blank cell, and a sync whatever its source has ever given."""

    def __init__(
        self,
        catalogue: Catalogue,
        converter: Converter,
        skipped: Collection[str],
        class_type: str,
        sync: Source | None,
    ) -> None:
        self._attributes_of = cache(converter.attributes)
        self._class_type, self._sync = class_type, sync
        self._kept = _NEVER.union(one.name for name in skipped for one in catalogue.meanings(name))
        self._owned = self._owned_attributes()
        self._owns_passwords = bool(sync and PASSWORD in sync.attributes - self._kept)
        self.skips_tokens = TOTP in self._kept or not TOKEN_KEYS.isdisjoint(map(state_key, skipped))
        self._owns_tokens = bool(sync and TOTP in sync.attributes)
        # Each single-valued attribute's attribute for spare values.
        self._extras = {
            main.name: extra.name
            for extra in catalogue.attributes.values()
            for alias in extra.aliases
            if alias.startswith(EXTRA_PREFIX)
            and (main := catalogue.find(alias.removeprefix(EXTRA_PREFIX)))
        }

    def of(self, entry: Entry) -> Collection[str]:
        """Only attributes that the object has."""
        held, record = entry.held, entry.record
        if not (held and record):
            return ()
        # The place that is imported into is not the source's.
        owned = self._owned if entry.parent else _NOTHING
        if entry.class_ == "user" and not (
            self._extras or (isinstance(record, Row) and record.blank)
        ):
            return owned.intersection(held.attributes)
        names = {*owned}
        if isinstance(record, Row):
            for description in record.blank:
                names.update(self._attributes_of(description))
            if "member" in names or "member" in record.attributes:
                names.update(_MEMBERS)
        elif entry.class_ == "group" and self._class_type in record.attributes:
            names.update(_MEMBERS)  # LDIF has no line for a group that has lost its last member
        if self._extras:
            given = {name for one in record.attributes for name in self._attributes_of(one)}
            names.update(self._extras[name] for name in (given | names) & self._extras.keys())
        return (names - self._kept) & held.attributes.keys()

    def drops_password(self, entry: Entry) -> bool:
        """Whether, if the entry gives no password, it is to have none from an import.

        A spreadsheet may lose its column, since many have one only for the first day.
        """
        if isinstance(entry.record, Row):
            return any(PASSWORD in self._attributes_of(one) for one in entry.record.blank)
        return self._owns_passwords

    def drops_totp(self, entry: Entry) -> bool:
        """Whether, if the entry gives no TOTP secret, it is to have none from an import."""
        blank = entry.record.blank if isinstance(entry.record, Row) else ()
        is_cleared = self._owns_tokens or not TOTP_COLUMNS.isdisjoint(map(state_key, blank))
        return is_cleared and not self.skips_tokens

    def drops_secret(self, entry: Entry) -> bool:
        return self.drops_password(entry) or self.drops_totp(entry)

    def finish(self, desired: Iterable[DesiredEntry]) -> None:
        """Again for a sync, now that the source's attributes include this file's."""
        owned = self._owned_attributes()
        for one in desired if owned else ():
            entry = one.entry
            if entry.held and entry.record and entry.parent:
                for name in entry.held.attributes:
                    if name not in one.values and name in owned:
                        one.values[name] = []

    def _owned_attributes(self) -> frozenset[str]:
        """Who is disabled is for ``settle_disabled`` to decide."""
        return frozenset(self._sync.attributes - self._kept - {DISABLED} if self._sync else ())


def has_blank_status(entry: Entry, statuses: set[str]) -> bool:
    if not (statuses and entry.class_ == "user" and isinstance(entry.record, Row)):
        return False
    # In our export it is an attribute like another, and ``Std-disabled`` says who is disabled.
    return statuses.issubset(entry.record.blank) and not entry.record.is_exported


def asks_no_change(entry: Entry, requests: set[str]) -> bool:
    """Whether it is disabled, and has a blank in a column that is filled to change that."""
    held, record = entry.held, entry.record
    if not (held and held.attributes.get(DISABLED) == ["true"] and isinstance(record, Row)):
        return False
    return not (requests.isdisjoint(record.blank) or record.is_exported)


def settle_disabled(
    desired: DesiredEntry,
    source: Source,
    statuses: set[str],
    requests: set[str],
    options: Options,
    findings: Findings,
) -> None:
    """Note whom the source disables. A sync enables only those, so that an admin's word stands.

    ``statuses`` are the file's columns of which one must be filled for that. So must its
    ``requests`` be, unless another column says that the account is open.
    """
    entry, values, update, sync = desired.entry, desired.values, options.update, options.sync
    held = entry.held.attributes if entry.held else {}
    is_blank = has_blank_status(entry, statuses)
    if is_blank and values.get(DISABLED) != ["true"]:
        if not entry.held:
            values[DISABLED] = ["true"]
            findings.notes.append(entry.finding(f"is disabled: {_BLANK_HINT}"))
        elif (update or sync) and held.get(DISABLED) != ["true"]:
            findings.notes.append(entry.finding("stays enabled, though its status is blank"))
    if not (DISABLED in values or DISABLED in held or DISABLED_BY_IMPORT in held):
        return
    was_disabled, by_source = held.get(DISABLED) == ["true"], held.get(DISABLED_BY_IMPORT)
    if values.get(DISABLED) == ["true"]:
        if not was_disabled and (update or sync or DISABLED not in held):
            is_sources = [source.mark] in (values.get(IMPORTED_FROM), held.get(IMPORTED_FROM))
            values[DISABLED_BY_IMPORT] = [source.mark] if is_sources else []
        return
    if sync and was_disabled and by_source != [source.mark]:
        if values.pop(DISABLED, None) is not None:
            reason = "stays disabled, as this source did not disable it: `ud user enable` ends that"
            findings.notes.append(entry.finding(reason))
        return
    is_blank = is_blank or (DISABLED not in values and asks_no_change(entry, requests))
    if (update or sync) and was_disabled and is_blank:
        values.pop(DISABLED, None)
        findings.notes.append(entry.finding("stays disabled, as its status is blank"))
        return
    is_hr_row = isinstance(entry.record, Row) and not entry.record.is_exported
    if is_hr_row and held.get(DISABLED) == ["false"] and not values.get(DISABLED):
        values.pop(DISABLED, None)  # `ud user enable` left it, and it says what the row says
    elif sync and DISABLED in held and (was_disabled or DISABLED in source.attributes):
        values.setdefault(DISABLED, [])
    if by_source and (sync or (update and DISABLED in values)):
        values[DISABLED_BY_IMPORT] = []
