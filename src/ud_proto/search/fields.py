"""What a filter can test and a search can return: the kinds of field that objects store."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import Final, TypeAlias

from ud_proto.schema.matching import CASELESS, REFERENCE, MatchingRule, ldap_syntax, rule_of
from ud_proto.schema.model import AttributeDef
from ud_proto.search.groups import in_force
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import Pause, slices
from ud_proto.store.entry import Entry
from ud_proto.store.sorted_keys import Span

VALUES_PER_SLICE: Final = 1000

Test: TypeAlias = Callable[[Subject], bool | None]
"""True, False, or None for Undefined."""

Candidates: TypeAlias = Sequence[Collection[str]] | None
"""Live views of GUIDs that between them hold every match, or None where any object may match."""


class Field:  # as an ABC, it would slow each isinstance several times
    """``name`` is the JSON name. Values are stored forms, so a reference is a GUID.

    An operational field is returned over LDAP only on request.
    """

    definition: AttributeDef | None = None  # where a write to it goes
    writable = False  # even though it is operational
    reads_groups = False  # whether even a test of equality goes through an object's groups
    index_tells_of_hidden = False  # whether ``candidates_in`` depends on hidden writes too
    reads_all_links = False  # whether its one value does, so that ``read_links`` comes first

    def __init__(
        self,
        name: str,
        syntax: str = "string",
        rule: MatchingRule = CASELESS,
        *,
        single_valued: bool = False,
        operational: bool = False,
    ) -> None:
        self.name = name
        self.syntax = syntax
        self.rule = rule
        self.single_valued = single_valued
        self.operational = operational

    @abstractmethod
    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        """For use at once."""

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        """The same a bounded amount of work at a time, safe to consume across writes."""
        yield list(self.values(subject, view))

    def read_links(self, entry: Entry, view: ReadView) -> Iterator[Pause]:
        """Does in slices what would make ``values`` slow for this entry."""
        return iter(())

    def key(self, text: str, view: ReadView) -> str:
        """What equality compares. Raises ``SyntaxViolation`` or ``InvalidName``."""
        if self.syntax == "reference":
            referent = view.referent(text)
            return referent.id if referent else ""
        return self.rule.key(self.rule.stored_form(text))

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        key, values = self.rule.key, self.values
        return lambda subject: not keys.isdisjoint(map(key, values(subject, view)))

    def candidates(self, key: str, view: ReadView) -> Candidates:
        """May raise ``NotBuilt``."""
        return None

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        """The same for a value whose ``sort_key`` is in the span."""
        return None

    def is_hidden(self, view: ReadView) -> bool:
        """If so, ask ``candidates_while_hidden`` in place of any index."""
        return self.definition is not None and view.hides(self.definition.id)

    def candidates_while_hidden(self, view: ReadView) -> Candidates:
        """Stored values show at most on the caller's own entry. A derived one may show anywhere."""
        if not isinstance(self, StoredField | LinkField):
            return None
        return ((view.viewer.principal,),) if view.viewer and view.viewer.principal else ()


class StoredField(Field):
    definition: AttributeDef

    def __init__(self, definition: AttributeDef) -> None:
        super().__init__(
            definition.name,
            ldap_syntax(definition),
            rule_of(definition),
            single_valued=definition.single_valued,
            operational=definition.policy.unaudited,  # or ``*`` would change with no timestamp
        )
        self.definition = definition

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return subject.values.get(self.definition.id, ())

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return (view.indexes.equality(self.definition).get(key),)

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        return view.indexes.sorted_values(self.definition.id, self.rule).find(span)


class LinkField(Field):
    """A stored reference. An expired one, or one to a dead or hidden object, is no value."""

    definition: AttributeDef

    def __init__(self, definition: AttributeDef, name: str | None = None) -> None:
        super().__init__(
            name or definition.name, "reference", REFERENCE, single_valued=definition.single_valued
        )
        self.definition = definition

    def values(self, subject: Subject, view: ReadView) -> Iterator[str]:
        return chain.from_iterable(self.value_slices(subject, view))

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        entry, attribute = subject.entry, self.definition.id
        is_seen = subject.readable and view.can_see(attribute, entry)
        atoms = entry.references(attribute).values() if is_seen else ()
        for some in slices(list(atoms), VALUES_PER_SLICE):
            yield [
                atom.value
                for atom in some
                if atom.value and view.shown(atom.value) and in_force(view.store, atom, view.now_us)
            ]

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        attribute = self.definition.id
        # Of a group that it knows only by name, a caller may learn that it is a member.
        is_members = view.viewer is not None and attribute == view.ids["member"]
        own = keys & {view.viewer.principal} if view.viewer and is_members else frozenset()

        def test(subject: Subject) -> bool:
            slots = subject.entry.references(attribute)
            is_seen = subject.readable and view.can_see(attribute, subject.entry)
            asked = keys if is_seen else own
            return any(
                slots[slot].value in asked and in_force(view.store, slots[slot], view.now_us)
                for slot in (slots if self.single_valued else slots.keys() & asked)
            )

        return test

    def candidates(self, key: str, view: ReadView) -> Candidates:
        holders = view.store.back_references.holders(key)
        return ([holder.id for holder, attribute in holders if attribute == self.definition.id],)


class ComputedField(Field):
    """Single-valued, read-only and operational. None is no value."""

    def __init__(
        self,
        name: str,
        syntax: str,
        rule: MatchingRule,
        compute: Callable[[Subject, ReadView], str | None],
    ) -> None:
        super().__init__(name, syntax, rule, single_valued=True, operational=True)
        self._compute = compute

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        value = self._compute(subject, view)
        return () if value is None else (value,)


class EmptyField(Field):
    """A standard LDAP attribute that this directory has no definition for."""

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return ()

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return ()

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        return ()


def union(*parts: Candidates) -> Candidates:
    return None if None in parts else [guids for part in parts for guids in part or ()]
