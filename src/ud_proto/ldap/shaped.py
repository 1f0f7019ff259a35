"""Testing and encoding entries through their layouts, as the general path would."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Final

from ud_proto.access.uniqueness import is_withheld
from ud_proto.errors import SyntaxViolation
from ud_proto.ldap import ber, responses
from ud_proto.ldap.ber import SEQUENCE_HEADERS, STRING_HEADERS
from ud_proto.ldap.group_dns import GroupDns
from ud_proto.ldap.layouts import Layout, Layouts, Unpacker
from ud_proto.ldap.selection import Selection
from ud_proto.mapping.catalog import Catalog
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.mapping.entry_kinds import Source, reads_one_entry, source_of
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.search.evaluator import Planner
from ud_proto.search.fields import EmptyField, StoredField, Test
from ud_proto.search.filters import And, Assertion, Equal, Extensible, Filter, Not, Or, Present
from ud_proto.search.junctions import weight_of
from ud_proto.search.read_view import NONE_HIDDEN, ReadView, Subject
from ud_proto.store.entry import ALIVE, Entry

_ENTRY_HEADERS: Final = ber.headers_of(responses.SEARCH_ENTRY)
_MAX_KINDS: Final = 512  # for one search, which may be kept
# Of long text values, as ``weight_of`` counts. The general path can pause in testing more.
_MAX_WEIGHT: Final = 16

_Tests = list[Test] | None
"""Those that an entry of one kind has yet to pass. None if no entry of the kind matches."""
_Unequal = tuple[int, Callable[[str], str], str]
"""The position of a value, what makes its key, and the key that it must not have."""
_Kind = tuple[Layout, list[_Unequal], _Tests, Unpacker]
"""The last gives all the values that the tests and the layout read."""


def conjuncts(filter_: Filter) -> Iterator[Filter]:
    """The terms that a match must all meet."""
    if isinstance(filter_, And):
        for term in filter_.terms:
            yield from conjuncts(term)
    else:
        yield filter_


def assertions(filter_: Filter) -> Iterator[Assertion]:
    if isinstance(filter_, And | Or):
        for term in filter_.terms:
            yield from assertions(term)
    elif isinstance(filter_, Not):
        yield from assertions(filter_.term)
    else:
        yield filter_


def is_lasting(term: Filter, catalog: Catalog) -> bool:
    """Whether the term's test stays good for every caller and moment, while the schema does."""
    return all(
        not isinstance(one, Extensible) and all(map(reads_one_entry, catalog.family(one.attribute)))
        for one in assertions(term)
    )


class ShapedSearch:
    """Each of ``terms`` must be ``is_lasting``. Drop this when the schema changes."""

    def __init__(
        self,
        view: ReadView,
        catalog: Catalog,
        layouts: Layouts,
        selection: Selection,
        terms: Sequence[Filter],
    ) -> None:
        self._view, self._catalog = view, catalog
        self._layouts, self._picks, self._selection = layouts, layouts.picks, selection
        planner = Planner(view, catalog)
        self._terms = [(term, planner.plan(term, False)[0]) for term in terms]
        self._by_kind: dict[Hashable, _Kind] = {}
        self._member_id, self._group_dns = view.ids["member"], view.store.derived(GroupDns)
        self._link_times = view.store.derived(ChangeTimes).links if selection.link_reader else None

    def answer(self, entry: Entry, number: bytes, subject: Subject | None = None) -> bytes | None:
        """The entry's whole message, or no bytes if it fails a term. ``number`` is the id as BER.

        None leaves the entry to the general path. Pass its ``subject`` if that is at hand.
        """
        view = self._view
        viewer, hidden = view.viewer, NONE_HIDDEN
        if viewer is not None:
            if not (viewer.reads_all or viewer.can_read(entry)):
                return None
            hidden = viewer.hidden_on(entry)
        if entry.stage is not ALIVE or entry.parent is None:
            return None
        shape, values = entry.shaped_values()
        pick = self._picks.get(shape) or self._layouts.pick_for(shape)
        kind: Hashable = (shape, entry.class_id, pick(values), hidden)
        if loose := entry.loose:
            for attribute in loose:
                if (
                    attribute != self._member_id
                    and subject is None
                    and not next(iter(loose[attribute].values())).is_reference
                ):
                    subject = view.subject(entry)
                    if subject is None or weight_of(subject, view, False) > _MAX_WEIGHT + len(
                        values
                    ):
                        return None
            if self._link_times and not self._link_times.is_quick(entry, hidden):
                return None
            kind = (kind, *loose, subject and tuple(subject.values))
        if (known := self._by_kind.get(kind) or self._learn(kind, entry)) is None:
            return None
        layout, unequal, tests, unpacker = known
        for position, name, shared in layout.claims:
            if values[position] in shared and is_withheld(
                view.store, entry, name, values[position]
            ):
                return None
        if tests is None:
            return b""
        for position, key_of, key in unequal:
            if key_of(values[position]) == key:
                return b""
        parts = layout.parts.copy()
        if tests or layout.computed:
            subject = subject or unpacker.subject(entry, values)
            for test in tests:
                if not test(subject):
                    return b""
            if layout.computed and loose and self._selection.needs_slices(view, subject):
                return None
            for gap, column in layout.computed:
                parts[gap] = self._selection.encode_column(view, subject, column)
        for gap, encode, column in layout.derived:
            if (part := encode(view, entry)) is None:
                whole = view.subject(entry)
                assert whole is not None
                part = self._selection.encode_column(view, whole, column)
            parts[gap] = part
        if layout.shows_name:
            tree = view.store.tree
            values.append(tree.name(entry) if tree.conflicted else entry.name)
        for gap, position, headers in layout.lone:
            value = values[position].encode()
            parts[gap] = headers[len(value)] + value
        for gap, positions, description in layout.several:
            some = [ber.element(0x04, values[position].encode()) for position in positions]
            parts[gap] = responses.attribute(description, some)
        if loose and self._member_id in loose:
            dn = self._group_dns[entry]
        else:
            dn = view.addresses.dn(entry, layout.rdn_type, layout.positions).encode()
            dn = STRING_HEADERS[len(dn)] + dn
        listed = b"".join(parts)
        content = dn + SEQUENCE_HEADERS[len(listed)] + listed
        message = number + _ENTRY_HEADERS[len(content)] + content
        return SEQUENCE_HEADERS[len(message)] + message

    def _learn(self, kind: Hashable, entry: Entry) -> _Kind | None:
        view = self._view
        if len(self._by_kind) >= _MAX_KINDS or (sample := view.subject(entry)) is None:
            return None
        for name in POSIX_ID_ATTRIBUTES:
            if any(
                is_withheld(view.store, entry, name, id_) for id_ in entry.values(view.ids[name])
            ):
                return None  # it lacks what the others of its kind show
        if (layout := self._layouts.layout(self._selection, kind, view, sample)) is None:
            return None
        known = self._by_kind[kind] = layout, *self._tests_left(layout, sample)
        return known

    def _tests_left(
        self, layout: Layout, sample: Subject
    ) -> tuple[list[_Unequal], _Tests, Unpacker]:
        unequal, left, fields = [], [], []
        for term, test in self._terms:
            if some := self._unequal(term, layout, sample):
                unequal += some
            elif not all(self._is_settled(one, sample) for one in assertions(term)):
                left.append(test)
                fields += [
                    f for one in assertions(term) for f in self._catalog.family(one.attribute)
                ]
            elif not test(sample):
                return [], None, layout.unpacker
        if layout.computed or any(type(f) not in (StoredField, EmptyField) for f in fields):
            return unequal, left, layout.unpacker
        read = {field.definition.id for field in fields if field.definition}
        return unequal, left, Unpacker({g: at for g, at in layout.positions.items() if g in read})

    def _unequal(self, term: Filter, layout: Layout, sample: Subject) -> list[_Unequal]:
        """For a term such as sssd's ``(!(uidNumber=0))``, which then needs no ``Subject``."""
        if isinstance(term, Not) and isinstance(equal := term.term, Equal):
            field, *others = self._catalog.family(equal.attribute) or (None,)
            if type(field) is StoredField and not others:
                with suppress(SyntaxViolation):  # the term is then Undefined
                    key = field.key(equal.value, self._view)
                    if source_of(field, sample, self._view) is Source.PACKED:
                        positions = layout.positions[field.definition.id]
                        return [(position, field.rule.key, key) for position in positions]
        return []

    def _is_settled(self, assertion: Assertion, sample: Subject) -> bool:
        """Whether every entry of the sample's kind gets the same verdict."""
        fields = self._catalog.family(assertion.attribute)
        sources = {source_of(field, sample, self._view) for field in fields}
        if isinstance(assertion, Present):
            return Source.VARYING not in sources
        return sources <= {Source.CONSTANT}
