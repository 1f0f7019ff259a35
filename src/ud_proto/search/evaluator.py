"""The one evaluator: a filter becomes a three-valued test, and the candidates worth testing."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, Final, Protocol, TypeAlias

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.schema.matching import CASELESS, EXACT, MATCHING_RULES
from ud_proto.search.fields import Candidates, Field, Test
from ud_proto.search.filters import (
    And,
    AtLeast,
    AtMost,
    Equal,
    Extensible,
    Filter,
    Not,
    Or,
    Present,
    Substrings,
)
from ud_proto.search.membership_fields import holding_member, within_group
from ud_proto.search.read_view import ReadView, Subject

Plan: TypeAlias = tuple[Test, Candidates]

_UNDEFINED: Final[Plan] = (lambda subject: None, ())
_FALSE: Final[Plan] = (lambda subject: False, ())
_TRUE: Final[Plan] = (lambda subject: True, None)

_RULE_NAMES: Final = {
    spelling.lower(): name for name, (oid, _) in MATCHING_RULES.items() for spelling in (name, oid)
}


class Names(Protocol):
    """What a filter's attributes mean: a ``Catalog``, but for the server's own two entries."""

    def field(self, name: str) -> Field | None: ...

    def meanings(self, name: str) -> Sequence[Field]: ...

    def family(self, name: str) -> Sequence[Field]: ...


class Planner:
    """``terms`` counts the tests that judging one object may take, for slicing a scan."""

    __slots__ = ("_catalog", "_view", "terms")

    def __init__(self, view: ReadView, catalog: Names) -> None:
        self._view = view
        self._catalog = catalog
        self.terms = 0

    def plan(self, filter_: Filter, indexed: bool = True) -> Plan:
        """May raise ``NotBuilt``. Under a NOT no index can help, so none is asked for."""
        self.terms += 1
        if isinstance(filter_, Equal):
            return self._equal(filter_.attribute, (filter_.value,), indexed)
        if isinstance(filter_, Present):
            if filter_.attribute.lower() == "objectclass":
                return _TRUE
            return _any([self._present(field) for field in self._catalog.family(filter_.attribute)])
        if isinstance(filter_, And):
            return _all([self.plan(term, indexed) for term in filter_.terms])
        if isinstance(filter_, Or):
            return self._or(filter_.terms, indexed)
        if isinstance(filter_, Not):
            test = self.plan(filter_.term, False)[0]
            return lambda subject: None if (verdict := test(subject)) is None else not verdict, None
        if isinstance(filter_, Extensible):
            return self._extensible(filter_, indexed)
        family = self._catalog.family(filter_.attribute)
        if isinstance(filter_, Substrings):
            self.terms += len(filter_.inner)
            return _any([self._substrings(field, filter_) for field in family])
        return _any([self._ordering(field, filter_) for field in family])

    def _or(self, terms: Sequence[Filter], indexed: bool) -> Plan:
        # (|(uid=a)(uid=b)...) is one look into a set, however long it is.
        equal: dict[str, list[str]] = {}
        plans = [_FALSE]
        for term in terms:
            if isinstance(term, Equal):
                equal.setdefault(term.attribute, []).append(term.value)
            else:
                plans.append(self.plan(term, indexed))
        self.terms += len(equal)
        return _any(plans + [self._equal(name, texts, indexed) for name, texts in equal.items()])

    def _equal(self, name: str, texts: Sequence[str], indexed: bool) -> Plan:
        view, plans = self._view, []
        for field in self._catalog.family(name):
            keys = set()
            found: list[Collection[str]] | None = [] if indexed else None
            for text in texts:
                try:
                    key = field.key(text, view)
                except (SyntaxViolation, InvalidName):
                    plans.append(_UNDEFINED)
                    continue
                keys.add(key)
                if found is not None:
                    if view.viewer is not None and field.is_hidden(view):
                        candidates = field.candidates_while_hidden(view)
                    else:
                        candidates = field.candidates(key, view)
                    if candidates is None:
                        found = None
                    else:
                        found += candidates
            plans.append((field.holds_any(keys, view), found))
        return _any(plans)

    def _where(self, field: Field, accepts: Callable[[str], bool]) -> Plan:
        view, values = self._view, field.values
        return lambda subject: any(map(accepts, values(subject, view))), None

    def _present(self, field: Field) -> Plan:
        return self._where(field, lambda value: True)

    def _ordering(self, field: Field, assertion: AtLeast | AtMost) -> Plan:
        rank: Callable[[str], Any] | None = field.rule.rank
        if rank is None:
            return _UNDEFINED
        try:
            bound = rank(field.rule.stored_form(assertion.value))
        except SyntaxViolation:
            return _UNDEFINED
        compare = operator.ge if isinstance(assertion, AtLeast) else operator.le
        return self._where(field, lambda value: compare(rank(value), bound))

    def _substrings(self, field: Field, assertion: Substrings) -> Plan:
        key, piece = field.rule.key, field.rule.piece
        if piece is None:
            return _UNDEFINED
        initial, final = piece(assertion.initial), piece(assertion.final)
        if field.rule is CASELESS:
            initial, final = initial.lstrip(" "), final.rstrip(" ")
        inner = [piece(text) for text in assertion.inner]

        def accepts(value: str) -> bool:
            text = key(value)
            position, end = len(initial), len(text) - len(final)
            if position > end or not text.startswith(initial) or not text.endswith(final):
                return False
            for part in inner:
                if (position := text.find(part, position, end)) < 0:
                    return False
                position += len(part)
            return True

        return self._where(field, accepts)

    def _extensible(self, assertion: Extensible, indexed: bool) -> Plan:
        fields = self._catalog.meanings(assertion.attribute)
        return _any([self._extensible_on(field, assertion, indexed) for field in fields])

    def _extensible_on(self, field: Field, assertion: Extensible, indexed: bool) -> Plan:
        rule = _RULE_NAMES.get(assertion.rule.lower())
        if assertion.rule and rule is None:
            return _UNDEFINED
        try:
            plan = self._by_rule(field, rule, assertion, indexed)
        except (SyntaxViolation, InvalidName):
            return _UNDEFINED
        if assertion.in_dn and field.rule.piece and plan is not _UNDEFINED:
            return _any([plan, self._in_dn(field, rule == "caseExactMatch", assertion.value)])
        return plan

    def _by_rule(
        self, field: Field, rule: str | None, assertion: Extensible, indexed: bool
    ) -> Plan:
        view, text = self._view, assertion.value
        if rule is None or rule == field.rule.name:
            return self._equal(assertion.attribute, (text,), indexed)
        if rule == "inChainMatch" and field.name in ("memberOf", "member", "uniqueMember"):
            through = within_group if field.name == "memberOf" else holding_member
            referent = view.referent(text)
            return through(view, referent) if referent else _FALSE
        if rule in ("caseExactMatch", "caseIgnoreMatch") and field.rule.piece:
            key = (EXACT if rule == "caseExactMatch" else CASELESS).key
            wanted = key(text)
            return self._where(field, lambda value: key(value) == wanted)
        if rule in ("integerBitAndMatch", "integerBitOrMatch") and field.syntax == "integer":
            bits = int(field.rule.stored_form(text))
            if rule == "integerBitAndMatch":
                return self._where(field, lambda value: int(value) & bits == bits)
            return self._where(field, lambda value: int(value) & bits != 0)
        return _UNDEFINED

    def _in_dn(self, field: Field, exact: bool, text: str) -> Plan:
        view, named = self._view, self._catalog.field
        addresses, key = view.addresses, (EXACT if exact else field.rule).key
        wanted = key(text)
        self.terms += 10  # for the walk to the root

        def test(subject: Subject) -> bool:
            lineage = view.store.tree.lineage(subject.entry)
            parts = [(addresses.rdn_type(step), addresses.name(step)) for step in lineage]
            parts += [(rdn.type, rdn.value) for rdn in addresses.suffix]
            return any(key(value) == wanted and named(type_) is field for type_, value in parts)

        return test, None


def size_of(candidates: Sequence[Collection[str]]) -> int:
    return sum(map(len, candidates))


def _all(plans: Sequence[Plan]) -> Plan:
    narrowed = [candidates for _, candidates in plans if candidates is not None]
    return _until(False, plans), min(narrowed, key=size_of, default=None)


def _any(plans: Sequence[Plan]) -> Plan:
    """Of no plans at all, as for an attribute that nobody defined, it is Undefined."""
    if len(plans) <= 1:
        return plans[0] if plans else _UNDEFINED
    narrowed = [candidates for _, candidates in plans if candidates is not None]
    union = [guids for candidates in narrowed for guids in candidates]
    return _until(True, plans), union if len(narrowed) == len(plans) else None


def _until(decisive: bool, plans: Sequence[Plan]) -> Test:
    """RFC 4511 §4.5.1.7: one False decides an AND and one True an OR; else Undefined spreads."""
    tests = [test for test, _ in plans]

    def test(subject: Subject) -> bool | None:
        outcome: bool | None = not decisive
        for term in tests:
            verdict = term(subject)
            if verdict is decisive:
                return decisive
            if verdict is None:
                outcome = None
        return outcome

    return test
