"""A file's values as this directory's, each attribute by rules that are worked out once."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from ud_client.transfer import foreign
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Login
from ud_client.transfer.report import Findings
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import AttributeSummary
from ud_proto.errors import DirectoryError, SyntaxViolation
from ud_proto.mapping.account_states import ACCOUNT_STATES, strictest
from ud_proto.mapping.foreign_policies import POLICY_KEYS, state_key
from ud_proto.mapping.ldif import LdifValue
from ud_proto.mapping.membership import BY_LOGIN
from ud_proto.mapping.standard_attributes import usual_spelling
from ud_proto.mapping.values import FROM_LDAP, read_text
from ud_proto.schema.matching import ldap_syntax
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED, MEMBER_URL
from ud_proto.search import parse_filter
from ud_proto.syntax import MAX_VALUE_BYTES
from ud_proto.syntax.ldap_urls import parse_local_url

_RANGE = re.compile(r";range=\d+-(\d+|\*)", re.IGNORECASE)
_SURELY_SMALL = MAX_VALUE_BYTES // 4
_BOOLEANS = {"yes": "true", "no": "false", "y": "true", "n": "false", "1": "true", "0": "false"}

Convert = Callable[[LdifValue], str | None]


class Rule(NamedTuple):
    """``convert`` gives None for a value that says nothing. Plain text needs no converting."""

    attribute: str
    convert: Convert
    is_plain_text: bool = False


class AttributeEdit(NamedTuple):
    operation: str
    attribute: str
    values: list[str]


def without_range(description: str) -> str:
    return _RANGE.sub("", description)


class Converter:
    def __init__(
        self,
        catalogue: Catalogue,
        skipped: Collection[str],
        kept: Collection[str],
        findings: Findings,
    ) -> None:
        self._catalogue, self._findings = catalogue, findings
        self._skipped = {name.lower() for name in skipped}
        self._kept = {name.lower() for name in kept}
        # By class and description.
        self._rules: defaultdict[str, dict[str, tuple[Rule, ...]]] = defaultdict(dict)
        self._plain_names: defaultdict[str, dict[str, str]] = defaultdict(dict)  # likewise
        self._noted: set[str] = set()
        self._reasons: dict[str, str | None] = {}  # for leaving each description out
        # For each attribute that the file gives by a shared name, the other one of that name.
        self.sharing: dict[str, str] = {}

    def unknown(self, descriptions: Collection[str]) -> dict[str, str]:
        """Those that have no attribute yet, each with the description to define for it."""
        plain = {description: without_range(description) for description in descriptions}
        return {
            description: name
            for description, name in plain.items()
            if not self._why_left_out(name)
            and self._attribute(name) is None
            and name.lower() not in ACCOUNT_STATES
        }

    def attributes(self, description: str) -> list[str]:
        """The wire names of those that hold its values, unless it is left out."""
        if self._why_left_out(description):
            return []
        if state := ACCOUNT_STATES.get(description.lower()):
            return [state.attribute]
        return [one.name for one in self._catalogue.meanings(description)]

    def copied_to(self, description: str, class_: str) -> str | None:
        """The attribute that takes this one's text as it is, if no more than that comes of it."""
        is_state = description.lower() in ACCOUNT_STATES
        if is_state or len(self.attributes(description)) != 1 or ";" in description:
            return None
        if (attribute := self._attribute(description, class_)) is None:
            return None
        # An integer is copied if it is in its stored form.
        is_copied = (
            attribute.syntax == "integer" or self._rule(description, attribute).is_plain_text
        )
        return attribute.name if is_copied and attribute.name != MEMBER_URL else None

    def values(self, entry: Entry) -> dict[str, list[str]]:
        """What the entry's record gives, by wire name.

        An object that exists gets an empty list where the file says "none" or "never".
        """
        converted: dict[str, list[str]] = {}
        known_rules, plain_names = self._rules[entry.class_], self._plain_names[entry.class_]
        for description, given in entry.record.attributes.items() if entry.record else ():
            # Most values are one plain text, for an attribute that has had no other.
            plain = plain_names.get(description)
            if plain and len(given) == 1 and plain not in converted:
                first = given[0]
                if type(first) is str and len(first) < _SURELY_SMALL:
                    converted[plain] = given  # type: ignore[assignment]
                    continue
            rules = known_rules.get(description) or self._rules_for(entry, description, given)
            for attribute, convert, is_plain_text in rules:
                if is_plain_text and description in known_rules:
                    plain_names[description] = attribute
                texts = self._converted(entry, description, given, convert)
                if texts or entry.held:
                    converted[attribute] = converted.get(attribute, []) + texts
        for url in converted.get(MEMBER_URL, ()):
            self._findings.notes.append(entry.finding(_about_member_url(url)))
        if ACCOUNT_EXPIRES in converted:
            converted[ACCOUNT_EXPIRES] = strictest(converted[ACCOUNT_EXPIRES])
        if "true" in converted.get(DISABLED, ()):
            converted[DISABLED] = ["true"]
        return converted

    def changes(self, entry: Entry) -> list[AttributeEdit]:
        """What the entry's change records ask, in order."""
        changes = []
        for record in entry.changes:
            for operation, description, given in record.modifications:
                for attribute, convert, _ in self._rules_for(entry, description, given):
                    texts = self._converted(entry, description, given, convert)
                    # To delete no values would be to delete them all.
                    if texts or not given or operation == "replace":
                        changes.append(AttributeEdit(operation, attribute, texts))
        return changes

    def _converted(
        self, entry: Entry, description: str, given: list[LdifValue], convert: Convert
    ) -> list[str]:
        try:
            return [text for text in map(convert, given) if text is not None]
        except (SyntaxViolation, ValueError, OverflowError) as error:
            self._findings.problems.append(entry.finding(f"{description}: {error}", description))
            return []

    def _rules_for(
        self, entry: Entry, description: str, given: list[LdifValue]
    ) -> tuple[Rule, ...]:
        """Whatever must be reported for each entry is kept out of ``_rules``."""
        name = without_range(description)
        if name != description:
            self._check_range(entry, name, description)
            return self._rules_for(entry, name, given)
        known_rules = self._rules[entry.class_]
        if description in known_rules:
            return known_rules[description]
        if description not in self._reasons:
            self._reasons[description] = self._why_left_out(description)
        if reason := self._reasons[description]:
            self._findings.omitted[description, reason] += len(given)
            return ()
        rules = []
        if state := ACCOUNT_STATES.get(description.lower()):
            rules.append(Rule(state.attribute, lambda value: state.read(_text(value))))
            if description not in self._noted and not state.show:
                self._noted.add(description)
                self._findings.note(
                    f"{description} is kept only as what it means for {state.attribute}"
                )
        elif attribute := self._attribute(description, entry.class_):
            rules.append(self._rule(description.lower(), attribute))
            meanings = [one.name for one in self._catalogue.meanings(description)]
            if len(meanings) > 1:
                self.sharing |= zip(meanings, reversed(meanings), strict=True)
        known_rules[description] = tuple(rules)
        return known_rules[description]

    def _check_range(self, entry: Entry, name: str, description: str) -> None:
        """Active Directory sends a long list in ranges, and ends the last of them with ``*``."""
        ranges = [
            given
            for given in (entry.record.attributes if entry.record else ())
            if given != name and without_range(given) == name
        ]
        if ranges[-1:] == [description] and not any(given.endswith("*") for given in ranges):
            reason = f"the rest of {name}: the file stops at {description}"
            self._findings.left_out.append(entry.finding(reason, description))

    def skips(self, description: str) -> bool:
        return not self._skipped.isdisjoint((description.lower(), _kind(description)))

    def _why_left_out(self, description: str) -> str | None:
        kind = _kind(description)
        if self.skips(description):
            return "skipped as asked"
        if kind == foreign.GUID_TYPES[0]:
            return "not used as the object's GUID"
        if kind in foreign.LEFT_OUT:
            return foreign.LEFT_OUT[kind]
        if any(one.policy.bookkeeping for one in self._catalogue.meanings(kind)):
            return "worked out by this directory"
        if kind in self._kept or kind in ACCOUNT_STATES or self._attribute(description):
            return None
        if kind in foreign.TOKEN_PARTS:
            return "kept only as part of a user's second factor"
        if foreign.looks_secret(description.partition(";")[0]):
            return (
                "it looks like a secret; --keep takes it as a hidden attribute, and "
                "--map 'HEADING=password' takes a column of passwords"
            )
        if foreign.SIGN_IN_RULE.match(kind):
            if state_key(kind) in POLICY_KEYS:
                return "read as part of a password policy, and not kept as an attribute"
            return "the old server's rules for signing in, which no attribute here would enforce"
        return None

    def _attribute(self, description: str, class_: str | None = None) -> AttributeSummary | None:
        # With an option it is a password still, and must not become a readable attribute.
        plain = description.partition(";")[0]
        is_password = any(one.policy.takes_hash for one in self._catalogue.meanings(plain))
        return self._catalogue.find(plain if is_password else description, class_)

    def _rule(self, description: str, attribute: AttributeSummary) -> Rule:
        name = attribute.name
        definition = self._catalogue.definitions[name]
        syntax = ldap_syntax(definition)
        if syntax == "binary":
            return Rule(name, _base64)
        if definition.policy.takes_hash:
            return Rule(name, lambda value: value if isinstance(value, str) else "{BINARY}")
        if name == "attachedFacets":
            return Rule(name, self._facet_id)
        if name == "sid":
            return Rule(name, lambda value: _text(foreign.sid_text(value)))
        if syntax == "reference":
            kind = Login if description == BY_LOGIN.lower() else str
            return Rule(name, lambda value: kind(_text(value)))
        respell, stored_form = _RESPELLINGS.get(syntax, str), FROM_LDAP[syntax]
        return Rule(name, lambda value: stored_form(respell(_text(value))), syntax == "string")

    def _facet_id(self, value: LdifValue) -> str:
        for facet in self._catalogue.schema.facets:
            if _text(value).lower() in (facet.name.lower(), facet.id):
                return facet.id
        raise ValueError(f"there is no facet {value!r}")


# What spreadsheets hold, and LDAP would refuse.
_RESPELLINGS: dict[str, Callable[[str], str]] = {
    # A column with gaps comes out of a data frame as floats. 1.000 may be a thousand.
    "integer": lambda text: text.removesuffix(".0"),
    "boolean": lambda text: _BOOLEANS.get(text.lower(), text),
}


def _about_member_url(url: str) -> str:
    try:
        parse_filter(parse_local_url(url).filter)
    except DirectoryError as error:
        return f"its memberURL is kept, but finds no member: {error}"
    return "LDAP shows the members that its memberURL finds, but they gain no right here"


def _kind(description: str) -> str:
    return usual_spelling(description).lower().partition(";")[0]


def _text(value: LdifValue) -> str:
    if isinstance(value, bytes):
        raise ValueError("this attribute holds text, and the value is not UTF-8")
    return value


def _base64(value: LdifValue) -> str:
    text = FROM_LDAP["binary"](value if isinstance(value, str) else read_text(value))
    if len(text) > MAX_VALUE_BYTES:
        raise ValueError("the value is over 1 MiB as base64; --skip leaves an attribute out")
    return text
