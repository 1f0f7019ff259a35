"""Each user's state in the old directory, from its entry and the file's policies and tokens."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

from attrs import evolve

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.foreign_values import ForeignValues, entry_at
from ud_client.transfer.leaving_dates import LEAVING_KEYS
from ud_client.transfer.password_policies import PasswordPolicies
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.start_dates import START_KEYS
from ud_client.transfer.tree import Entry, Tree
from ud_proto.errors import SyntaxViolation
from ud_proto.mapping import foreign_accounts as rules
from ud_proto.mapping.account_states import ACCOUNT_STATES
from ud_proto.mapping.foreign_accounts import ForeignAccount
from ud_proto.mapping.foreign_policies import ForeignPolicy, Given, state_key
from ud_proto.mapping.foreign_tokens import FREEIPA, OPENLDAP, totp_uri
from ud_proto.schema.sign_in import (
    ACCOUNT_STARTS,
    MUST_CHANGE_PASSWORD,
    PASSWORD_CHANGED,
    TOTP,
)
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import parse_timestamp

TOKEN_KEYS = rules.TOTP_COLUMNS.union(
    ("oathtotptoken", "oathtotpparams", "ipatokenowner"), OPENLDAP, FREEIPA
)
_KEYS = {*rules.READERS, *rules.COMPANIONS, *TOKEN_KEYS, "ipatokendisabled", "ipauserauthtype"}
_OWN_TOKENS = rules.TOTP_COLUMNS | {"oathtotptoken"}
# FreeIPA locks these by their place, which a dump does not show as a lock.
_NOT_YET_OR_NO_LONGER = re.compile(",(?i:cn=(staged|deleted) users,cn=accounts,)")

_Lines = Sequence[tuple[str, list[str]]]


def state_columns(descriptions: Collection[str], catalogue: Catalogue) -> set[str]:
    """Those of a spreadsheet's columns that can close an account, each in one spelling."""
    columns = set()
    for description in descriptions:
        attribute, key = catalogue.find(description), state_key(description)
        if attribute and attribute.name in (DISABLED, ACCOUNT_STARTS, ACCOUNT_EXPIRES):
            columns.add(attribute.name)
        elif key in LEAVING_KEYS:
            columns.add(ACCOUNT_EXPIRES)
        elif key in START_KEYS:
            columns.add(ACCOUNT_STARTS)
        elif key in rules.READERS or key in ACCOUNT_STATES:
            columns.add(key)
    return columns


def status_columns(descriptions: Collection[str]) -> set[str]:
    """Those of a spreadsheet's columns in which an open account has a word such as ``active``."""
    return {one for one in descriptions if state_key(one) in rules.STATUSES}


def change_columns(descriptions: Collection[str]) -> set[str]:
    """Those in which a blank cell leaves an account as it is, and a new one open."""
    return {one for one in descriptions if state_key(one) in rules.STATUS_CHANGES}


class Accounts:
    """``take`` the entries before attributes are defined for them, and ``apply`` it afterwards."""

    def __init__(self, tree: Tree, catalogue: Catalogue, findings: Findings, now_us: int) -> None:
        self._tree, self._catalogue, self._findings = tree, catalogue, findings
        self._now_us = now_us
        self._accounts: dict[Entry, ForeignAccount] = {}
        self._given: dict[Entry, Given] = {}
        self._tokens: dict[Entry | None, list[Given]] = {}  # FreeIPA's, by owner
        self._usual_ways: Sequence[str] = ()  # of signing in to FreeIPA

    def take(
        self, entries: list[Entry], descriptions: Collection[str], skips: Callable[[str], bool]
    ) -> None:
        """What is understood leaves the records, so that it is not also kept as inert text."""
        values = ForeignValues(descriptions, _KEYS, skips)
        policies = PasswordPolicies(self._tree, descriptions, skips)
        groups = values.alike(entries) if values.keys else ()
        for alike in groups:
            if given := values.given(alike[0]):
                for entry in alike:
                    self._given[entry] = given
                    self._index(entry, given)
        if not policies.limits and "pwdchangedtime" in values.keys.values():
            self._findings.note(
                "the file has no password policy, so no password counts as too old; "
                "`ud policy set --max-age` ends those that are"
            )
        for alike in groups:
            if users := [entry for entry in alike if entry.class_ == "user"]:
                self._take_alike(users, [*values.lines(users[0])], values.keys, policies)
        users = [entry for entry in entries if entry.class_ == "user"]
        skipped = ForeignValues(descriptions, _OWN_TOKENS, lambda one: not skips(one))
        for entry in users if skipped.keys else ():
            if entry.held is None and skipped.given(entry):
                reason = "needs no code, as the second factor that the file gives it is skipped"
                self._findings.notes.append(entry.finding(reason))
        for entry, dn in policies.missing(users):
            account = self._own_account(entry)
            account.values[MUST_CHANGE_PASSWORD] = "true"
            account.notes.append(f"must change its password: the policy {dn} is not in the file")
        for entry in users:
            if _NOT_YET_OR_NO_LONGER.search(entry.dn) and entry.record:
                self._own_account(entry).disable()

    def apply(self, desired: DesiredEntry, update: bool) -> None:
        entry = desired.entry
        if (account := self._accounts.get(entry)) is None:
            return
        self._findings.notes += map(entry.finding, account.notes)
        if account.is_said_open and entry.record:
            desired.values.setdefault(DISABLED, [])
        for name, value in account.values.items():
            takes_password = desired.passwords and (update or not entry.held or not entry.record)
            if name == PASSWORD_CHANGED and not takes_password:
                continue
            # Only the end can also have come from another of the entry's attributes.
            others = desired.values.get(name, ()) if name == ACCOUNT_EXPIRES else ()
            desired.values[name] = [min([value, *others], key=parse_timestamp) if others else value]
            if not entry.record:
                desired.replaced |= {name}
        if account.password_expired:
            # To make it a forced change would let it bind again, and applications ask no more.
            reason = "its password, which has expired; `ud user invite` lets it choose another"
            self._findings.left_out.append(entry.finding(reason))
            desired.passwords = []
            desired.replaces_password |= not entry.record

    def state(self, entry: Entry) -> Hashable:
        """Equal for two entries only if ``apply`` does the same to both, and sets no value."""
        if (account := self._accounts.get(entry)) is None:
            return False
        return (
            entry
            if account.values or account.notes or account.password_expired
            else account.is_said_open
        )

    def with_totp(self) -> list[Entry]:
        return [entry for entry, account in self._accounts.items() if TOTP in account.values]

    def _own_account(self, entry: Entry) -> ForeignAccount:
        """One that can be changed, which is not so of those that alike users share."""
        shared = self._accounts.get(entry) or ForeignAccount(ForeignPolicy(), self._now_us)
        self._accounts[entry] = evolve(shared, values={**shared.values}, notes=[*shared.notes])
        return self._accounts[entry]

    def _linked(self, given: Given, key: str) -> Given:
        entry = entry_at(self._tree, given[key][0]) if key in given else None
        return self._given.get(entry, {}) if entry else {}

    def _index(self, entry: Entry, given: Given) -> None:
        if "ipatokenowner" in given and given.get("ipatokendisabled", "-")[0].lower() != "true":
            owner = entry_at(self._tree, given["ipatokenowner"][0])
            self._tokens.setdefault(owner, []).append(given)
        if entry.rdn.value.lower() == "ipaconfig":
            self._usual_ways = given.get("ipauserauthtype", ())

    def _take_alike(
        self, users: list[Entry], lines: _Lines, keys: Mapping[str, str], policies: PasswordPolicies
    ) -> None:
        """The users all have these lines, which are read once for each policy."""
        # An attribute of the site's own keeps its values, which in our export meant nothing.
        sites_own = {name for name, _ in lines if self._catalogue.find(name)}
        inert = sites_own if self._catalogue.is_export else ()
        meant = [one for one in lines if keys[one[0]] in rules.READERS and one[0] not in inert]
        accounts: dict[Hashable, ForeignAccount] = {}
        for entry in users:
            has_tokens = entry in self._tokens
            if lines or has_tokens or self._usual_ways:
                bound = policies.of(entry)
                if (likeness := entry if has_tokens else bound) not in accounts:
                    policy = policies.combined(bound)
                    accounts[likeness] = self._read(entry, meant, keys, sites_own, policy)
                self._accounts[entry] = accounts[likeness]
        for name, texts in meant:
            if name not in sites_own and keys[name] not in rules.READ_IN_PART:
                records = [entry.record for entry in users if entry.record]
                if count := sum([bool(record.attributes.pop(name, None)) for record in records]):
                    reason = "kept only as what it means for signing in"
                    self._findings.omitted[name, reason] += count * len(texts)

    def _read(
        self,
        entry: Entry,
        lines: _Lines,
        keys: Mapping[str, str],
        sites_own: Collection[str],
        policy: ForeignPolicy,
    ) -> ForeignAccount:
        given = self._given.get(entry, {})
        account = ForeignAccount(policy, self._now_us, given)
        for name, texts in lines:
            is_ambiguous = name in sites_own and keys[name] in rules.AMBIGUOUS
            for text in texts:
                if not is_ambiguous or rules.is_refusal(text):
                    account.read(name, text)
                elif rules.is_unknown_status(text):
                    # Another directory let it bind, and its schema may mean anything by the name.
                    if isinstance(entry.record, Row):
                        account.read(name, text)
                    else:
                        account.notes.append(f"is not disabled by its unknown {name} {text!r}")
        self._read_second_factor(entry, given, account)
        return account

    def _read_second_factor(self, entry: Entry, given: Given, account: ForeignAccount) -> None:
        tokens = [(token, FREEIPA) for token in self._tokens.get(entry, ())]
        if "oathtotptoken" in given:
            token = self._linked(given, "oathtotptoken")
            tokens.append(({**self._linked(token, "oathtotpparams"), **token}, OPENLDAP))
        for token, names in tokens:
            try:
                account.values[TOTP] = totp_uri(token, names)
            except (KeyError, ValueError, SyntaxViolation):
                continue
            if len(tokens) > 1:
                account.notes.append(f"keeps only one of its {len(tokens)} tokens")
            return
        ways = {way.lower() for way in given.get("ipauserauthtype", self._usual_ways)}
        # Under the domain's ``otp``, a user who has no token yet gives the password alone.
        enough = ("password", "hardened", "disabled", "" if "ipauserauthtype" in given else "otp")
        if tokens or (ways and ways.isdisjoint(enough)):
            account.disable("it needs a second factor that cannot be carried over")
