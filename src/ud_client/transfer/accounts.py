"""Each user's state in the old directory, from its entry and the file's policies and tokens."""

from collections.abc import Callable, Collection, Iterator

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.report import Findings
from ud_client.transfer.snapshot import Snapshot
from ud_client.transfer.tree import Entry, Tree
from ud_proto.api.payloads import PutOperation, ValueInput
from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.mapping import foreign_accounts as rules
from ud_proto.mapping.foreign_accounts import ForeignAccount, ForeignPolicy, Given, state_key
from ud_proto.mapping.foreign_tokens import FREEIPA, OPENLDAP, totp_uri
from ud_proto.mapping.ldif import LdifValue
from ud_proto.mapping.values import read_text
from ud_proto.schema.sign_in import MUST_CHANGE_PASSWORD, PASSWORD_CHANGED, RULES, TOTP
from ud_proto.schema.standard import ACCOUNT_EXPIRES
from ud_proto.syntax import parse_timestamp

_POLICY_LINKS = ("pwdpolicysubentry", "dspwppasswordpolicydn")
_TOKEN_KEYS = (
    *("oathtotptoken", "oathtotpparams", "ipatokenowner", "ipatokendisabled", "ipauserauthtype"),
    *OPENLDAP,
    *FREEIPA,
)
_KEYS = {*rules.READERS, *rules.POLICY_KEYS, *_POLICY_LINKS, *_TOKEN_KEYS, "pwdattribute"}
# FreeIPA locks these by their place, which a dump does not show as a lock.
_NOT_YET_OR_NO_LONGER = (",cn=staged users,cn=accounts,", ",cn=deleted users,cn=accounts,")


class Accounts:
    """``take`` the entries before attributes are defined for them, and ``apply`` it afterwards."""

    def __init__(self, tree: Tree, catalogue: Catalogue, findings: Findings, now_us: int) -> None:
        self._tree, self._catalogue, self._findings = tree, catalogue, findings
        self._now_us = now_us
        self._keys: dict[str, str] = {}  # by description
        self._accounts: dict[Entry, ForeignAccount] = {}
        self._given: dict[Entry, Given] = {}
        self._policies: dict[Entry | None, ForeignPolicy] = {}
        self._tokens: dict[Entry | None, list[Given]] = {}  # FreeIPA's, by owner
        self._default = ForeignPolicy()

    def take(
        self, entries: list[Entry], descriptions: Collection[str], skips: Callable[[str], bool]
    ) -> None:
        """What is understood leaves the records, so that it is not also kept as inert text."""
        keys = {one: state_key(one.partition(";")[0]) for one in descriptions if not skips(one)}
        self._keys = {one: key for one, key in keys.items() if key in _KEYS}
        for entry in entries if self._keys else ():
            if given := {self._keys[name]: texts for name, texts in self._lines(entry)}:
                self._given[entry] = given
                self._index(entry, given)
        self._choose_default()
        for entry in entries:
            if entry.class_ != "user":
                continue
            if entry in self._given or entry in self._tokens:
                self._read(entry)
            if entry.record and any(map(entry.dn.lower().__contains__, _NOT_YET_OR_NO_LONGER)):
                account = ForeignAccount(self._default, self._now_us)
                self._accounts.setdefault(entry, account).disable()

    def apply(self, desired: DesiredEntry, update: bool) -> None:
        entry = desired.entry
        if (account := self._accounts.get(entry)) is None:
            return
        self._findings.notes += map(entry.finding, account.notes)
        for name, value in account.values.items():
            takes_password = desired.passwords and (update or not entry.held or not entry.record)
            if name == PASSWORD_CHANGED and not takes_password:
                continue
            # Only the end can also have come from another of the entry's attributes.
            others = desired.values.get(name, ()) if name == ACCOUNT_EXPIRES else ()
            desired.values[name] = [min([value, *others], key=parse_timestamp) if others else value]
            if not entry.record:
                desired.replaced |= {name}
        if account.password_expired or account.password_is_digest:
            # To make it a forced change would let it bind again, and applications ask no more.
            fault = "has expired" if account.password_expired else "is a hash with no {SCHEME}"
            reason = f"its password, which {fault}; `ud user invite` lets it choose another"
            self._findings.left_out.append(entry.finding(reason))
            desired.passwords = []
            desired.replaces_password |= not entry.record

    def ldap_code_rule(self, snapshot: Snapshot) -> Iterator[PutOperation]:
        """The old server took no bind without the code, and by default this one does."""
        name, root = RULES["require_ldap_code"].name, snapshot.at("/")
        if root is None or not any(TOTP in one.values for one in self._accounts.values()):
            return
        if name not in root.attributes:
            self._findings.note(
                "the domain's policy gains --ldap-code: as on the old server, whoever has a second "
                "factor binds with the password and then the code"
            )
            yield PutOperation(root.id, name, [ValueInput("true")])
        elif root.attributes[name] != ["true"]:
            for entry, account in self._accounts.items():
                if TOTP in account.values:
                    reason = "binds without its code, as an admin has turned --ldap-code off here"
                    self._findings.notes.append(entry.finding(reason))

    def _lines(self, entry: Entry) -> Iterator[tuple[str, list[str]]]:
        """With what the entry's change records make of them."""
        attributes = entry.record.attributes if entry.record else {}
        lines = {name: attributes[name] for name in self._keys if name in attributes}
        for change in entry.changes:
            for operation, name, values in change.modifications:
                if name in self._keys:
                    lines[name] = [] if operation == "delete" else values
        for name, values in lines.items():
            if texts := [text for text in map(_text, values) if text]:
                yield name, texts

    def _find(self, dn: str) -> Entry | None:
        try:
            return self._tree.find(dn)
        except InvalidName:
            return None

    def _linked(self, given: Given, key: str) -> Given:
        entry = self._find(given[key][0]) if key in given else None
        return self._given.get(entry, {}) if entry else {}

    def _index(self, entry: Entry, given: Given) -> None:
        if "ipatokenowner" in given and given.get("ipatokendisabled", "-")[0].lower() != "true":
            self._tokens.setdefault(self._find(given["ipatokenowner"][0]), []).append(given)
        if given.keys().isdisjoint((*rules.POLICY_KEYS, "pwdattribute")):
            return
        try:
            self._policies[entry] = policy = rules.read_policy(given)
        except ValueError:
            self._findings.problems.append(entry.finding("a limit of this policy is no number"))
            return
        age = f", such as --max-age {-(-policy.max_age // 86_400)}d" if policy.max_age else ""
        reason = (
            "its password policy, except for whom it refuses today; "
            f"`ud policy set` makes the rules here{age}"
        )
        self._findings.left_out.append(entry.finding(reason))

    def _choose_default(self) -> None:
        """The server's configuration names the default, and is in no dump."""
        likely = [one for one in self._policies if one and "default" in one.name.lower()]
        if chosen := likely or [*filter(None, self._policies)]:
            self._default = rules.strictest_policy([self._policies[one] for one in chosen])
            names = " and ".join(one.label() for one in chosen)
            self._findings.note(f"users who name no password policy are held to {names}")
        elif "pwdchangedtime" in self._keys.values():
            self._findings.note(
                "the file has no password policy, so no password counts as too old; "
                "`ud policy set --max-age` ends those that are"
            )

    def _read(self, entry: Entry) -> None:
        given = self._given.get(entry, {})
        self._accounts[entry] = account = ForeignAccount(self._default, self._now_us)
        for dn in (given[key][0] for key in _POLICY_LINKS if key in given):
            if policy := self._policies.get(self._find(dn)):
                account.policy = policy
            else:
                account.values[MUST_CHANGE_PASSWORD] = "true"
                account.notes.append(
                    f"must change its password: the policy {dn} is not in the file"
                )
        for name, texts in list(self._lines(entry)):
            if (key := self._keys[name]) not in rules.READERS:
                continue
            # An attribute of the site's own keeps its values, which in our export meant nothing.
            is_sites_own = self._catalogue.find(name) is not None
            if is_sites_own and self._catalogue.is_export:
                continue
            for text in texts:
                if not (is_sites_own and key in rules.AMBIGUOUS) or rules.is_refusal(text):
                    account.read(name, text)
            is_kept = is_sites_own or key in rules.READ_IN_PART
            if entry.record and not is_kept and entry.record.attributes.pop(name, None):
                reason = "kept only as what it means for signing in"
                self._findings.omitted[name, reason] += len(texts)
        self._read_second_factor(entry, given, account)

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
        ways = {way.lower() for way in given.get("ipauserauthtype", ())}
        if tokens or (ways and ways.isdisjoint(("password", "hardened"))):
            account.disable("it needs a second factor that cannot be carried over")


def _text(value: LdifValue) -> str:
    return value if isinstance(value, str) else read_text(value)
