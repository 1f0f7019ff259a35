"""Terms that need no planner: an index gives one's matches, and the others are tested on those."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Self

from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.evaluator import FEW, Names, size_of
from ud_proto.search.fields import EmptyField, Field, LinkField, StoredField
from ud_proto.search.filters import AtLeast, Equal, Filter, Or, Substrings
from ud_proto.search.groups import linking_to
from ud_proto.search.membership_fields import MemberOfField, is_known_group
from ud_proto.search.read_view import ReadView
from ud_proto.search.value_tests import ValueTest, bound_of, span_of_pieces, with_pieces
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import EqualityIndex
from ud_proto.store.lazy_index import NotBuilt
from ud_proto.store.sorted_index import sort_key
from ud_proto.store.sorted_keys import Span

_MANY = FEW + 1


class _Term:
    """One term, whose value may change. Its methods raise what ``Field.key`` does."""

    def find(self, view: ReadView, found: list[Entry]) -> int:
        """Adds its matches, and gives no less than the number of the planner's candidates.

        If that is more than a few, what was added means nothing. May raise ``NotBuilt``.
        """
        raise NotImplementedError

    def among(self, view: ReadView, entries: list[Entry]) -> list[Entry] | None:
        """Those that match. None if it cannot tell."""
        return None


class _OfValues(_Term):
    """A term on a stored attribute."""

    def __init__(self, field: StoredField) -> None:
        self._field, self._attribute = field, field.definition.id

    def value_test(self, view: ReadView) -> ValueTest:
        raise NotImplementedError

    def among(self, view: ReadView, entries: list[Entry]) -> list[Entry] | None:
        accepts, attribute, matching = self.value_test(view), self._attribute, []
        for entry in entries:
            if entry.has_loose and attribute in entry.loose_attributes():
                return None  # many values or long ones, which the planner weighs
            if any(map(accepts, entry.values(attribute))):
                matching.append(entry)
        return matching


class _Equal(_OfValues):
    def __init__(self, term: Equal, field: StoredField) -> None:
        super().__init__(field)
        self._term = term
        self._index: EqualityIndex | None = None  # which costs memory from its first use

    def find(self, view: ReadView, found: list[Entry]) -> int:
        if (index := self._index) is None:
            index = self._index = view.indexes.equality(self._field.definition)
        guids = index.get(self._field.key(self._term.value, view))
        if (size := len(guids)) <= FEW:
            for guid in guids:
                found.append(view.store.entries[guid])
        return size

    def value_test(self, view: ReadView) -> ValueTest:
        key, key_of = self._field.key(self._term.value, view), self._field.rule.key
        return lambda value: key_of(value) == key


class _Prefix(_OfValues):
    def __init__(self, term: Substrings, field: StoredField) -> None:
        super().__init__(field)
        self._term, self._rule = term, field.rule

    def find(self, view: ReadView, found: list[Entry]) -> int:
        index = view.indexes.sorted_values(self._attribute, self._rule)
        guids = index.find(span_of_pieces(self._rule, self._term.initial, (), ""))
        if guids is None or not index.is_exact or (size := size_of(guids)) > FEW:
            return _MANY
        found += map(view.store.entries.__getitem__, dict.fromkeys(chain.from_iterable(guids)))
        return size

    def value_test(self, view: ReadView) -> ValueTest:
        accepts = with_pieces(self._rule, self._term.initial, (), "")
        assert accepts is not None
        return accepts


class _Links(_Term):
    """Any of ``terms``, on one attribute. ``member`` and ``uniqueMember`` often give one DN."""

    def __init__(self, term: Equal, attribute: str) -> None:
        self.terms, self.attribute = [term], attribute

    def find(self, view: ReadView, found: list[Entry]) -> int:
        store, size, each, dn = view.store, 0, 0, None
        for term in self.terms:
            if term.value != dn:
                dn, each = term.value, 0
                if target := view.referent(dn):
                    if (each := len(store.back_references.holders(target.id))) > FEW:
                        return _MANY
                    linking = linking_to(store, target.id, self.attribute, view.now_us)
                    found += (
                        [entry for entry in linking if entry not in found] if found else linking
                    )
            size += each
        return size

    def among(self, view: ReadView, entries: list[Entry]) -> list[Entry] | None:
        found: list[Entry] = []
        return [e for e in entries if e in found] if self.find(view, found) <= FEW else None


class _MemberOf(_Term):
    def __init__(self, term: Equal, dynamic: Collection[str]) -> None:
        self._term, self._dynamic = term, dynamic

    def find(self, view: ReadView, found: list[Entry]) -> int:
        if (group := view.referent(self._term.value)) is None:
            return 0
        if len(guids := group.references(view.ids["member"])) > FEW or group.id in self._dynamic:
            return _MANY
        for guid in guids:
            if (entry := view.store.alive(guid or "")) and is_known_group(view, group, entry):
                found.append(entry)
        return len(guids)

    def among(self, view: ReadView, entries: list[Entry]) -> list[Entry] | None:
        if (group := view.referent(self._term.value)) is None:
            return []
        if group.id in self._dynamic:
            return None
        return [entry for entry in entries if is_known_group(view, group, entry)]


class _Poll(_Term):
    """A lower bound on a derived value, which is settled only where it has no candidate."""

    def __init__(self, term: AtLeast, field: Field) -> None:
        self._term, self._field = term, field
        self._text: str | None = None
        self._span = Span()

    def find(self, view: ReadView, found: list[Entry]) -> int:
        if (text := self._term.value) != self._text:  # a client repeats it until something changes
            self._span, self._text = Span(sort_key(bound_of(self._field.rule, text))), text
        candidates = self._field.candidates_in(self._span, view)
        return _MANY if candidates is None or any(candidates) else 0


class _AnyOf(_Term):
    def __init__(self, choices: list[_Term]) -> None:
        self._choices = choices

    def find(self, view: ReadView, found: list[Entry]) -> int:
        size = 0
        for choice in self._choices:
            size += choice.find(view, found)
        if len(found) > 1:
            found[:] = dict.fromkeys(found)
        return size

    def among(self, view: ReadView, entries: list[Entry]) -> list[Entry] | None:
        matching: set[Entry] = set()
        for choice in self._choices:
            if (some := choice.among(view, entries)) is None:
                return None
            matching.update(some)
        return [entry for entry in entries if entry in matching]


class ExactMatches:
    """Terms that must all hold, each a choice of equalities and prefixes, or a poll's bound.

    Their values may change. Drop this when the schema does.
    """

    def __init__(self, view: ReadView, terms: list[_Term], fields: Sequence[Field]) -> None:
        self._view = view
        # A value or a member picks out fewer entries than a group does, and so is tried first.
        self._terms = sorted(terms, key=lambda term: isinstance(term, _MemberOf))
        self._attributes = frozenset(field.definition.id for field in fields if field.definition)
        follows_links = any(isinstance(field, LinkField) for field in fields)
        self._unlisted = expanded_groups(view) if follows_links else {}

    @classmethod
    def of(cls, view: ReadView, filters: Sequence[Filter], names: Names) -> Self | None:
        """None if a term is of any other kind."""
        terms, fields = [], []
        for filter_ in filters:
            choices: list[_Term] = []
            for term in filter_.terms if isinstance(filter_, Or) else (filter_,):
                if not isinstance(term, Equal | Substrings | AtLeast):
                    return None
                if isinstance(term, AtLeast) and term is not filter_:
                    # Whether it has candidates can tell of a hidden write, and would decide the
                    # order of the other choices' matches.
                    return None
                for field in names.family(term.attribute):
                    fields.append(field)
                    if type(field) is not EmptyField and not _add(choices, view, term, field):
                        return None
            terms.append(choices[0] if len(choices) == 1 else _AnyOf(choices))
        return cls(view, terms, fields)

    def find(self, only: Entry | None) -> Iterable[Entry] | None:
        """The readable entries that match, among some that are dead or that cannot be read.

        None if the indexes cannot tell, or if there may be more than a few. It raises what
        ``Field.key`` does.
        """
        view, terms, first = self._view, self._terms, None
        if self._unlisted or (view.viewer and not view.viewer.hidden.isdisjoint(self._attributes)):
            return None
        found: list[Entry] | None
        if only is not None:
            found = [only]
        else:
            for first in terms:
                found = []
                try:
                    if first.find(view, found) <= FEW:
                        break
                except NotBuilt:
                    continue  # the planner builds only the indexes that it needs
            else:
                return None
        for term in terms:
            if found and term is not first:
                found = term.among(view, found)
        return found


def _add(
    choices: list[_Term], view: ReadView, term: Equal | Substrings | AtLeast, field: Field
) -> bool:
    """False if the term is of no kind here."""
    if isinstance(term, AtLeast):
        if field.definition or not field.rule.rank:
            return False
        choices.append(_Poll(term, field))
    elif isinstance(term, Substrings):
        is_in_key_order = field.rule.piece is not None and field.rule.rank is field.rule.key
        if term.inner or term.final or type(field) is not StoredField or not is_in_key_order:
            return False
        choices.append(_Prefix(term, field))
    elif type(field) is StoredField:
        choices.append(_Equal(term, field))
    elif isinstance(field, MemberOfField):
        choices.append(_MemberOf(term, expanded_groups(view)))
    elif isinstance(field, LinkField) and not field.single_valued:
        last = choices[-1] if choices else None
        if isinstance(last, _Links) and last.attribute == field.definition.id:
            last.terms.append(term)
        else:
            choices.append(_Links(term, field.definition.id))
    else:
        return False
    return True
