"""The fields that say what an object is: its classes, its name and its GUID."""

from collections.abc import Iterable, Sequence, Set

from ud_proto.mapping.shape import ALWAYS_WITH_CN, naming_to_store, shown_naming
from ud_proto.mapping.standard_classes import (
    MARKS,
    chain_of,
    known_class,
    ldap_name,
    shown_classes,
)
from ud_proto.naming import Rdn
from ud_proto.schema.ldap_classes import STANDARD_CLASSES
from ud_proto.schema.matching import CASELESS, GUID, REFERENCE
from ud_proto.schema.model import AttributeDef
from ud_proto.search.fields import Candidates, Field, Test, union
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.sorted_keys import Span


class ClassField(Field):
    """``objectClass``: our class, the usual LDAP ones, and those that an import brought."""

    def __init__(self, stored: AttributeDef | None) -> None:
        super().__init__("objectClass")
        self.definition = stored
        self._stored_id = stored.id if stored else ""
        self._known_providers: dict[str, tuple[list[str], list[str]]] = {}

    def values(self, subject: Subject, view: ReadView) -> tuple[str, ...]:
        definition = view.store.schema.classes.get(subject.entry.class_id)
        native, held, ids = definition.name if definition else "top", subject.values, view.ids
        marks: tuple[str, ...] = ()
        for attribute, mark in MARKS.get(native, ()):
            # A member that knows only its group's name still asks for it as a ``posixGroup``.
            if ids[attribute] in held or (
                not subject.readable and native == "group" and subject.entry.values(ids[attribute])
            ):
                marks += (mark,)
        return shown_classes(native, tuple(held.get(self._stored_id, ())), marks)

    def key(self, text: str, view: ReadView) -> str:
        known = known_class(text, view.store.schema.ldap_classes)
        return CASELESS.key(known.name if known else ldap_name(text))

    def holds_any(self, keys: Set[str], view: ReadView) -> Test:
        verdicts: dict[tuple[str, ...], bool] = {}

        def test(subject: Subject) -> bool:
            classes = self.values(subject, view)
            if classes not in verdicts:
                verdicts[classes] = not keys.isdisjoint(map(CASELESS.key, classes))
            return verdicts[classes]

        return test

    def candidates(self, key: str, view: ReadView) -> Candidates:
        if key == "top":
            return None
        natives, stored_keys = self._providers(key, view)
        found = [view.store.instances.get(guid, {}).keys() for guid in natives]
        if self.definition is None:
            return found
        index = view.indexes.equality(self.definition)
        return [*found, *map(index.get, stored_keys)]

    def _providers(self, key: str, view: ReadView) -> tuple[list[str], list[str]]:
        """The classes of ours that can show this one, and the stored classes that imply it."""
        if (known := self._known_providers.get(key)) is not None:
            return known
        natives = []
        for definition in view.store.schema.classes.values():
            marks = tuple(mark for _, mark in MARKS.get(definition.name, ()))
            if key in map(str.lower, shown_classes(definition.name, (), marks)):
                natives.append(definition.id)
        heirs = [name for name in STANDARD_CLASSES if key in map(str.lower, chain_of(name))]
        if natives or heirs:  # a caller's made-up names are not kept
            self._known_providers[key] = natives, heirs or [key]
        return natives, heirs or [key]


class NameField(Field):
    """``name``: the bare name, whatever the RDN's type."""

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return (view.addresses.name(subject.entry),)

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return NameField.candidates_in(self, Span(key, key), view)

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        # These two kinds of name are derived, so no index holds them.
        derived = (view.ids["/"],), view.store.tree.conflicted
        return union(view.indexes.sorted_names().find(span), derived)


class NamingField(NameField):
    """``cn``, ``ou`` and the like: the stored values, and the name of an entry that it names.

    A user or a group that has no ``cn`` shows its name as one, since applications need it.
    """

    def __init__(self, name: str, stored: AttributeDef | None) -> None:
        super().__init__(name)
        self.definition = stored

    def values(self, subject: Subject, view: ReadView) -> Sequence[str]:
        entry = subject.entry
        stored = subject.values.get(self.definition.id, ()) if self.definition else ()
        rdn_type = view.rdn_type(subject)
        if stored and rdn_type.lower() != self.name:  # spares most reads the look-ups below
            return stored
        class_ = view.store.schema.classes.get(entry.class_id)
        needs_cn = class_ is not None and class_.name in ALWAYS_WITH_CN
        return shown_naming(
            self.name, stored, rdn_type, view.addresses.name(entry, subject.values), needs_cn
        )

    def to_store(self, class_: str, rdn: Rdn, name: str, shown: Sequence[str]) -> list[str]:
        """An RDN's value that is not the object's ``name`` is stored, for indexes to find."""
        if rdn.value != name:
            return list(shown)
        return naming_to_store(self.name, shown, rdn.type, name, class_ in ALWAYS_WITH_CN)

    def candidates(self, key: str, view: ReadView) -> Candidates:
        root = (view.ids["/"],) if key == CASELESS.key(view.addresses.suffix[0].value) else ()
        conflicted = view.store.tree.conflicted if " cnf:" in key else ()
        named = view.indexes.names().get(key), root, conflicted
        if self.definition is None:
            return named
        return (*named, view.indexes.equality(self.definition).get(key))

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        named = super().candidates_in(span, view)
        if self.definition is None or named is None:
            return named
        return union(named, view.indexes.sorted_values(self.definition.id, self.rule).find(span))


class SelfField(Field):
    """``entryUUID``, and as a reference ``entryDN``."""

    def __init__(self, name: str, syntax: str) -> None:
        rule = REFERENCE if syntax == "reference" else GUID
        super().__init__(name, syntax, rule, single_valued=True, operational=True)

    def values(self, subject: Subject, view: ReadView) -> Iterable[str]:
        return (subject.entry.id,)

    def candidates(self, key: str, view: ReadView) -> Candidates:
        return ((key,),)
