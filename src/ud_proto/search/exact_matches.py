"""Equality terms that the indexes settle by themselves, so that no entry is unpacked to test it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Self

from ud_proto.search.dynamic_groups import expanded_groups
from ud_proto.search.evaluator import FEW, Names
from ud_proto.search.fields import EmptyField, Field, LinkField, StoredField
from ud_proto.search.filters import Equal, Filter, Or
from ud_proto.search.groups import in_force
from ud_proto.search.membership_fields import MemberOfField
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry

_Confirm = Callable[[Entry, str, ReadView], bool]
"""Whether a candidate for a key has it now. A field with none has no false candidates."""

_Choice = tuple[Equal, Field, _Confirm | None]
_Found = list[tuple[Collection[str], str, _Confirm | None]]


class ExactMatches:
    """Terms that must all hold, each a choice of equalities. Their values may change."""

    def __init__(self, terms: list[list[_Choice]]) -> None:
        self._terms = terms
        fields = [field for term in terms for _, field, _ in term]
        self._attributes = frozenset(field.definition.id for field in fields if field.definition)
        self._follows_links = any(isinstance(field, LinkField) for field in fields)
        self._reads_groups = any(field.reads_groups for field in fields)

    @classmethod
    def of(cls, filters: Sequence[Filter], names: Names) -> Self | None:
        """None if a term is of any other kind."""
        terms = []
        for filter_ in filters:
            choices: list[_Choice] = []
            for equal in filter_.terms if isinstance(filter_, Or) else (filter_,):
                if not isinstance(equal, Equal):
                    return None
                for field in names.family(equal.attribute):
                    if isinstance(field, MemberOfField):
                        choices.append((equal, field, field.is_listed_by))
                    elif isinstance(field, LinkField) and not field.single_valued:
                        choices.append((equal, field, _links_by(field.definition.id)))
                    elif type(field) in (StoredField, EmptyField):
                        choices.append((equal, field, None))
                    else:
                        return None
            terms.append(choices)
        return cls(terms)

    def find(self, view: ReadView, only: Entry | None) -> Iterable[Entry] | None:
        """The readable entries that match, among some that are dead or that cannot be read.

        None if the indexes cannot tell, or if there may be more than a few. It raises what
        ``Field.key`` and ``Field.candidates`` do.
        """
        if view.viewer is not None and not view.viewer.hidden.isdisjoint(self._attributes):
            return None
        dynamic = expanded_groups(view) if self._follows_links or self._reads_groups else None
        if dynamic and self._follows_links:
            return None
        terms, narrowest, least, dn, key = [], None, FEW + 1, None, ""
        for choices in self._terms:
            found: _Found = []
            size = 0
            for equal, field, confirm in choices:
                if confirm is None or equal.value != dn:  # one DN is often given twice
                    key, dn = field.key(equal.value, view), confirm and equal.value
                if dynamic and key in dynamic:
                    return None
                for guids in field.candidates(key, view) or ():
                    found.append((guids, key, confirm))
                    size += len(guids)
            terms.append(found)
            if size < least:
                narrowest, least = found, size
        matching: dict[str, Entry] = {}
        if only is not None:
            matching[only.id], narrowest = only, None
        elif narrowest is None:
            return None
        for guids, key, confirm in narrowest or ():
            for guid in guids:
                entry = view.store.entries.get(guid)
                if entry is not None and (confirm is None or confirm(entry, key, view)):
                    matching[guid] = entry
        passing: Iterable[Entry] = matching.values()
        for found in terms:
            if found is not narrowest:
                passing = [entry for entry in passing if _is_among(entry, found, view)]
        return passing


def _is_among(entry: Entry, found: _Found, view: ReadView) -> bool:
    for guids, key, confirm in found:
        if entry.id in guids and (confirm is None or confirm(entry, key, view)):
            return True
    return False


def _links_by(attribute: str) -> _Confirm:
    def confirm(entry: Entry, key: str, view: ReadView) -> bool:
        atom = entry.references(attribute).get(key)
        return atom is not None and in_force(view.store, atom, view.now_us)

    return confirm
