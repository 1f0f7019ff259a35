"""The one evaluator: a filter becomes a three-valued test, and the candidates worth testing."""

import operator
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from math import inf
from typing import Final, Protocol, TypeAlias

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.schema.matching import NamedRule, Use, named_rule
from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.fields import Candidates, Field, StoredField, Test, union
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
from ud_proto.search.junctions import junction, negation
from ud_proto.search.membership_fields import (
    MemberUidField,
    holding_member,
    within_group,
)
from ud_proto.search.nesting import Nesting
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.search.value_tests import (
    ValueTest,
    beside,
    bound_of,
    by_named_rule,
    span_of_pieces,
    with_pieces,
)
from ud_proto.store.entry import Entry
from ud_proto.store.sorted_index import sort_key
from ud_proto.store.sorted_keys import Span

Plan: TypeAlias = tuple[Test, Candidates]

# Up to this many candidates, testing them all beats any way of narrowing them.
FEW: Final = 32
# A plan is made in one go. Past this much work in sorted indexes it leaves the rest to a scan,
# which pauses. A range counts as one, and a substring, which reads a whole index, as more.
_MAX_SPAN_WORK: Final = 400
_SUBSTRING_WORK: Final = 16
_DYNAMIC_GROUP_WORK: Final = 100  # its members take a plan of their own

_UNDEFINED: Final[Plan] = (lambda subject: None, ())
_FALSE: Final[Plan] = (lambda subject: False, ())
_TRUE: Final[Plan] = (lambda subject: True, None)


class Names(Protocol):
    """What a filter's attributes mean: a ``Catalog``, but for the server's own two entries."""

    def field(self, name: str) -> Field | None: ...

    def meanings(self, name: str) -> Sequence[Field]: ...

    def family(self, name: str) -> Sequence[Field]: ...

    def user_fields(self) -> Sequence[Field]: ...


class Planner:
    """``terms`` counts the tests that judging one object may take, for slicing a scan.

    ``reads_links`` says that one of them goes through an object's references or its groups.
    ``link_reader`` is the field, if it tests one, that ``reads_all_links``.
    A plan is good only if ``nesting`` has nothing unwalked afterwards.
    ``needs_guid_order`` says that the order of the candidates could tell of a hidden write.
    """

    __slots__ = (
        "_candidates",
        "_catalog",
        "_chains",
        "_span_work",
        "_view",
        "link_reader",
        "needs_guid_order",
        "nesting",
        "reads_links",
        "terms",
    )

    def __init__(self, view: ReadView, catalog: Names, nesting: Nesting | None = None) -> None:
        self.nesting = nesting
        # A filter may repeat a term a thousand times, and listing its candidates may be slow.
        self._candidates: dict[tuple[Field, str], Candidates] = {}
        self._chains: dict[tuple[object, Entry], Plan] = {}
        self._view = view
        self._catalog = catalog
        self._span_work = 0
        self.needs_guid_order = False
        self.terms = 0
        self.reads_links = False
        self.link_reader: Field | None = None

    def plan(self, filter_: Filter, indexed: bool = True) -> Plan:
        """May raise ``NotBuilt``. Under a NOT no index can help, so none is asked for."""
        self.terms += 1
        if isinstance(filter_, Equal):
            return self._equal(self._catalog.family(filter_.attribute), (filter_.value,), indexed)
        if isinstance(filter_, Present):
            if filter_.attribute.lower() == "objectclass":
                return _TRUE
            return _any([self._present(field) for field in self._catalog.family(filter_.attribute)])
        if isinstance(filter_, And):
            return self._and(filter_.terms, indexed)
        if isinstance(filter_, Or):
            return self._or(filter_.terms, indexed)
        if isinstance(filter_, Not):
            return negation(self.plan(filter_.term, False)[0]), None
        if isinstance(filter_, Extensible):
            return self._extensible(filter_, indexed)
        family = self._catalog.family(filter_.attribute)
        if isinstance(filter_, Substrings):
            self.terms += len(filter_.inner)
            return _any([self._substrings(field, filter_, indexed) for field in family])
        return _any([self._ordering(field, filter_, indexed) for field in family])

    def _and(self, terms: Sequence[Filter], indexed: bool) -> Plan:
        """Equality comes first, since it is cheap and often leaves no need of another index."""
        narrowest: Candidates = None
        size, plans, has_bounds = inf, {}, False
        for place, term in enumerate(terms):
            if isinstance(term, Equal):
                plans[place] = _, candidates = self.plan(term, indexed and size > 1)
                if candidates is not None and (found := size_of(candidates)) < size:
                    narrowest, size = candidates, found
            elif isinstance(term, AtMost):
                has_bounds = True
        for field, span in self._closed_spans(terms) if has_bounds and indexed else ():
            candidates = self._candidates_in(field, span) if size > FEW else None
            if candidates is not None and (found := size_of(candidates)) < size:
                narrowest, size = candidates, found
        for place, term in enumerate(terms):
            if place not in plans:
                plans[place] = _, candidates = self.plan(term, indexed and size > FEW)
                if candidates is not None and (found := size_of(candidates)) < size:
                    narrowest, size = candidates, found
        return _until(False, [plans[place] for place in range(len(terms))]), narrowest

    def _closed_spans(self, terms: Sequence[Filter]) -> list[tuple[Field, Span]]:
        """The ranges that terms bound at both ends. Of several values, each could meet one end."""
        lows: dict[Field, str] = {}
        highs: dict[Field, str] = {}
        for term in terms:
            if isinstance(term, AtLeast | AtMost):
                match self._catalog.family(term.attribute):
                    case [StoredField(single_valued=True) as field] if field.rule.rank:
                        with suppress(SyntaxViolation):
                            ends = lows if isinstance(term, AtLeast) else highs
                            ends[field] = sort_key(bound_of(field.rule, term.value))
        return [(field, Span(low, highs[field])) for field, low in lows.items() if field in highs]

    def _or(self, terms: Sequence[Filter], indexed: bool) -> Plan:
        # (|(uid=a)(uid=b)...) is one look into a set, however long it is.
        equal: dict[str, list[str]] = {}
        plans = [_FALSE]
        for term in terms:
            if isinstance(term, Equal):
                equal.setdefault(term.attribute, []).append(term.value)
            else:
                plans.append(self.plan(term, indexed))
                indexed = indexed and plans[-1][1] is not None  # or it is a scan anyway
        self.terms += len(equal)
        for name, texts in equal.items():
            plans.append(self._equal(self._catalog.family(name), texts, indexed))
        return _any(plans)

    def _equal(self, fields: Sequence[Field], texts: Sequence[str], indexed: bool) -> Plan:
        view, plans = self._view, []
        for field in fields:
            self.reads_links |= field.reads_groups
            if field.reads_all_links:
                self.link_reader = field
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
                    elif (candidates := self._candidates.get((field, key))) is None:
                        candidates = self._candidates[field, key] = self._holders(field, key)
                    if candidates is None:
                        found = None
                    else:
                        found += candidates
            plans.append((field.holds_any(keys, view), found))
        return _any(plans)

    def _holders(self, field: Field, key: str) -> Candidates:
        if field.reads_groups and key in expanded_groups(self._view):
            self._span_work += _DYNAMIC_GROUP_WORK
            if self._span_work > _MAX_SPAN_WORK:
                return None
        return field.candidates(key, self._view)

    def _where(self, field: Field, accepts: ValueTest | None) -> Plan:
        if accepts is None:
            return _UNDEFINED
        self.reads_links |= field.syntax == "reference" or isinstance(field, MemberUidField)
        if field.reads_all_links:
            self.link_reader = field
        view, values = self._view, field.values
        return lambda subject: any(map(accepts, values(subject, view))), None

    def _present(self, field: Field) -> Plan:
        return self._where(field, lambda value: True)

    def _substrings(self, field: Field, assertion: Substrings, indexed: bool) -> Plan:
        pieces = assertion.initial, assertion.inner, assertion.final
        plan = self._where(field, with_pieces(field.rule, *pieces))
        if plan is _UNDEFINED or not indexed:
            return plan
        return plan[0], self._candidates_in(field, span_of_pieces(field.rule, *pieces))

    def _ordering(self, field: Field, assertion: AtLeast | AtMost, indexed: bool) -> Plan:
        if field.rule.rank is None:
            return _UNDEFINED
        try:
            bound = bound_of(field.rule, assertion.value)
        except SyntaxViolation:
            return _UNDEFINED
        if isinstance(assertion, AtLeast):
            compare, span = operator.ge, Span(sort_key(bound))
        else:
            compare, span = operator.le, Span(high=sort_key(bound))
        test, _ = self._where(field, beside(field.rule, compare, bound))
        return test, self._candidates_in(field, span) if indexed else None

    def _candidates_in(self, field: Field, span: Span) -> Candidates:
        if field.is_hidden(self._view):
            return field.candidates_while_hidden(self._view)
        if field.index_tells_of_hidden and self._view.viewer and self._view.viewer.hidden:
            self.needs_guid_order = True
        self._span_work += _SUBSTRING_WORK if span.part else 1
        return field.candidates_in(span, self._view) if self._span_work <= _MAX_SPAN_WORK else None

    def _extensible(self, assertion: Extensible, indexed: bool) -> Plan:
        named = named_rule(assertion.rule)
        if assertion.rule and named is None:
            return _UNDEFINED
        if assertion.attribute or named is None:
            fields = self._catalog.family(assertion.attribute)
        else:
            fields = [f for f in self._catalog.user_fields() if f.rule.family == named.rule.family]
            # It is not worth an index of every attribute.
            self.terms, indexed = self.terms + len(fields), False
        plans = [self._extensible_on(field, named, assertion.value, indexed) for field in fields]
        if assertion.in_dn and any(plan is not _UNDEFINED for plan in plans):
            plans.append(self._in_dn(fields, named, assertion.value))
        return _any(plans)

    def _extensible_on(
        self, field: Field, named: NamedRule | None, text: str, indexed: bool
    ) -> Plan:
        view = self._view
        try:
            if named is None or (named.use is Use.EQUALITY and _compare_alike(named, field)):
                return self._equal((field,), (text,), indexed)
            if named.use is Use.IN_CHAIN and field.name in ("memberOf", "member", "uniqueMember"):
                through = within_group if field.name == "memberOf" else holding_member
                referent = view.referent(text)
                return self._in_chain(through, referent) if referent else _FALSE
            self.terms += text.count("*")
            return self._where(field, by_named_rule(named, field.rule, text))
        except (SyntaxViolation, InvalidName):
            return _UNDEFINED

    def _in_chain(self, through: Callable[[ReadView, Nesting, Entry], Plan], start: Entry) -> Plan:
        """Repeats share one plan, and so are tested once."""
        self.reads_links = True
        if (through, start) in self._chains:
            self.terms -= 1
        else:
            self.nesting = self.nesting or Nesting(self._view)
            self._chains[through, start] = through(self._view, self.nesting, start)
        return self._chains[through, start]

    def _in_dn(self, fields: Sequence[Field], named: NamedRule | None, text: str) -> Plan:
        view, field_named, tests = self._view, self._catalog.field, {}
        for field in fields:
            rule = named or named_rule(field.rule.name)
            if rule and field.rule.family == "text":
                with suppress(SyntaxViolation):
                    tests[field] = by_named_rule(rule, field.rule, text)
        self.terms += 10  # for the walk to the root

        def test(subject: Subject) -> bool:
            lineage = map(view.addresses.rdn, view.store.tree.lineage(subject.entry))
            for rdn in (*lineage, *view.addresses.suffix):
                for type_, value in (rdn[:2], *rdn.others):
                    field = field_named(type_)
                    if field and (accepts := tests.get(field)) and accepts(value):
                        return True
            return False

        return test, None


def _compare_alike(named: NamedRule, field: Field) -> bool:
    rule, own = named.rule, field.rule
    return rule.family == own.family and (own.family != "text" or rule.key is own.key)


def size_of(candidates: Sequence[Collection[str]]) -> int:
    return sum(map(len, candidates))


def _any(plans: Sequence[Plan]) -> Plan:
    """Of no plans at all, as for an attribute that nobody defined, it is Undefined."""
    if len(plans) <= 1:
        return plans[0] if plans else _UNDEFINED
    return _until(True, plans), union(*(candidates for _, candidates in plans))


def _until(decisive: bool, plans: Sequence[Plan]) -> Test:
    return junction(decisive, [*{test: None for test, _ in plans}])
