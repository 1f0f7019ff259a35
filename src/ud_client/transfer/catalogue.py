"""The schema as it will be: what the directory has, and what the import must define."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy

from ud_client.definitions import (
    SCHEMA_PATH,
    class_attributes,
    find_class,
    graft,
    new_definition,
    new_namespace,
)
from ud_client.transfer.carried_schema import CarriedRights, CarriedSchema, definition_ids, receive
from ud_client.transfer.foreign import SYNONYMS
from ud_client.transfer.snapshot import Snapshot
from ud_proto.api.payloads import AttributeSummary, CreateOperation
from ud_proto.mapping.names import AttributeNames, write_target
from ud_proto.mapping.standard_attributes import usual_spelling
from ud_proto.mapping.standard_classes import ldap_name
from ud_proto.schema.builtin import ORDINARY
from ud_proto.schema.ldap_types import holds_bytes, ldap_classes_in, ldap_type_of
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.policies import POLICIES
from ud_proto.schema.shared_names import is_built_in
from ud_proto.schema.standard import BINARY, HIDDEN, LDAP_DEFINITION
from ud_proto.syntax import SYNTAXES

NAMESPACE = "Imported"
# Of the attribute that takes the values that a single-valued one has no room for.
EXTRA_PREFIX = "extra-"
_MAX_STEM = 100


class Catalogue:
    def __init__(self, snapshot: Snapshot) -> None:
        self.schema = deepcopy(snapshot.schema)
        self.attributes: dict[str, AttributeSummary] = {}  # by wire name
        self.definitions: dict[str, AttributeDef] = {}  # the same, as the mapping takes them
        self.names = AttributeNames(())
        self.defined: list[str] = []  # in words, for the report
        self.hidden_by_default: list[str] = []  # the wire names of what ``define`` made
        # What the file says of who sees an attribute: an export's LDIF, and a CSV's headings.
        self.carried_rights: list[CarriedRights] = []
        self.hidden_descriptions: set[str] = set()
        self.inert_descriptions: set[str] = set()  # those of them that close no exported account
        self.is_export = False  # whether the file carries a directory's own definitions
        self._snapshot = snapshot
        self._operations: list[CreateOperation] = []
        for attribute in sorted(self.schema.attributes, key=lambda one: not is_built_in(one.name)):
            held = snapshot.objects.get(attribute.id)
            self._index(attribute, held.attributes if held else {})
        facets = filter(None, (snapshot.objects.get(facet.id) for facet in self.schema.facets))
        self.ldap_classes = ldap_classes_in(_one(f.attributes, LDAP_DEFINITION) for f in facets)

    def meanings(self, description: str) -> tuple[AttributeDef, ...]:
        return self.names.meanings(SYNONYMS.get(description.lower(), description))

    def find(self, description: str, class_: str | None = None) -> AttributeSummary | None:
        """The attribute that takes the values. For a shared name, that depends on the class."""
        if not (meanings := self.meanings(description)):
            return None
        permitted: set[str] = set()
        if class_ and len(meanings) > 1:
            names = class_attributes(self.schema, find_class(self.schema, class_))
            permitted = {one.id for one in meanings if one.name in names}
        return self.attributes[write_target(meanings, permitted).name]

    def definition_names(self) -> Iterable[str]:
        return definition_ids(self.schema)

    def wire_name(self, description: str) -> str:
        """Of an attribute that every domain with ``Std`` has."""
        return self.meanings(description)[0].name

    def description(self, attribute: AttributeSummary) -> str:
        """The name under which a file gives the attribute, so that ``find`` returns it."""
        names = self.names.names_of(self.definitions[attribute.name])
        return next(
            (name for name in names if self.find(name) is attribute), ldap_name(attribute.name)
        )

    def take(self, carried: CarriedSchema) -> None:
        self.is_export, known = True, len(self.schema.attributes)
        operations = receive(carried, self.schema)
        self._operations += operations
        self.carried_rights += carried.rights
        for attribute in self.schema.attributes[known:]:
            self._index(attribute, carried.details.get(attribute.name, {}))
        carried_classes = (carried.details.get(f.name, {}) for f in carried.definitions.facets)
        self.ldap_classes = (
            ldap_classes_in(_one(details, LDAP_DEFINITION) for details in carried_classes)
            | self.ldap_classes
        )
        self.defined += [
            f"{write.parent.rpartition('/')[2]}-{write.name}: {write.class_}"
            for write in operations
        ]

    def define(
        self, description: str, syntax: str, *, exact: bool, binary: bool = False
    ) -> AttributeSummary:
        """A multi-valued attribute under ``Imported``, whose alias is ``description``.

        It is hidden, since no file says whom the old server let read it.
        """
        description = usual_spelling(description)
        taken = {name.lower() for name in definition_ids(self.schema)}
        name = stem = definition_name(NAMESPACE, description)
        while name.lower() in taken:
            name = f"{stem}{len(taken) + len(name)}"
        matching = "exact" if exact else "caseless"
        write = new_definition(
            name,
            "attributeDefinition",
            syntax=syntax,
            singleValued=False,
            matching=matching,
            aliases=description,
            **{BINARY: True if binary else [], HIDDEN: True},
        )
        attribute = AttributeSummary(
            str(write.id), name, syntax, False, matching, [description], [], hidden=True
        )
        self.hidden_by_default.append(name)
        self._operations.append(write)
        self.schema.attributes.append(attribute)
        self._index(attribute, {BINARY: ["true"]} if binary else {})
        self.defined.append(f"{name}: {description}, {'binary' if binary else syntax}")
        return attribute

    def permit(self, needed: dict[str, set[str]]) -> None:
        """Extend each class with those of the attributes that it cannot hold yet."""
        lacking: dict[str, list[str]] = {}
        for class_, names in sorted(needed.items()):
            held = class_attributes(self.schema, find_class(self.schema, class_))
            for name in sorted(names - held - {"attachedFacets"}):
                lacking.setdefault(name, []).append(class_)
        for name, classes in lacking.items():
            is_imported = name.startswith(f"{NAMESPACE}-")
            stem = name if is_imported else definition_name(NAMESPACE, name)
            self._operations += graft(self.schema, stem, self.attributes[name].id, classes)
            if not is_imported:
                self.defined.append(f"{name}: now also on {', '.join(classes)}")

    def operations(self) -> Iterator[CreateOperation]:
        for parent in dict.fromkeys(write.parent for write in self._operations):
            if self._snapshot.at(parent) is None:
                yield new_namespace(parent.removeprefix(f"{SCHEMA_PATH}/"))
        yield from self._operations

    def _index(self, attribute: AttributeSummary, details: Mapping[str, list[str]]) -> None:
        """``details`` has the definition's values that a summary leaves out."""
        self.attributes[attribute.name] = attribute
        ldap_type = ldap_type_of(attribute.name, attribute.aliases, _one(details, LDAP_DEFINITION))
        self.definitions[attribute.name] = definition = AttributeDef(
            id=attribute.id,
            name=attribute.name,
            syntax=attribute.syntax,
            single_valued=attribute.single_valued,
            caseless=attribute.matching == "caseless",
            aliases=tuple(attribute.aliases),
            legal_meta=frozenset(),  # which no rule of the mapping reads
            canonical=SYNTAXES.get(attribute.syntax, str),
            is_reference=attribute.syntax == "reference",
            binary=holds_bytes(attribute.name, ldap_type, _one(details, BINARY)),
            ldap_type=ldap_type,
            policy=POLICIES.get(attribute.name, ORDINARY),
        )
        self.names.add(definition)


def _one(details: Mapping[str, list[str]], name: str) -> str | None:
    return next(iter(details.get(name, ())), None)


def definition_name(namespace: str, description: str) -> str:
    """A legal wire name that resembles an LDAP one."""
    first, *rest = re.findall("[A-Za-z0-9]+", description)
    name = (first + "".join(word[0].upper() + word[1:] for word in rest))[:_MAX_STEM]
    # A definition's name starts with a letter, and is never x.
    return (
        f"{namespace}-{name if name[0].isalpha() and name.lower() != 'x' else 'attribute' + name}"
    )
