"""The schema as it will be: what the directory has, and what the import must define."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy

from ud_client.definitions import (
    SCHEMA_PATH,
    class_attributes,
    find_class,
    graft,
    new_definition,
    new_namespace,
)
from ud_client.transfer.carried_schema import CarriedSchema, definition_ids, receive
from ud_client.transfer.foreign import SYNONYMS
from ud_client.transfer.snapshot import Snapshot
from ud_proto.api.payloads import AttributeSummary, CreateOperation
from ud_proto.mapping.standard_attributes import STANDARD_ATTRIBUTES, is_ldap_name
from ud_proto.mapping.standard_classes import ldap_name
from ud_proto.schema.standard import BINARY, PREFIX

NAMESPACE = "Imported"
_MAX_STEM = 100

# Each standard type by every name that it has, its OID included.
STANDARD = {
    name.lower(): standard
    for standard in STANDARD_ATTRIBUTES
    for name in (*standard.names.split(), standard.oid)
}


def usual_spelling(description: str) -> str:
    """``commonName;lang-de`` as ``cn;lang-de``."""
    kind, semicolon, options = description.partition(";")
    standard = STANDARD.get(kind.lower())
    return (standard.names.split()[0] if standard else kind) + semicolon + options


class Catalogue:
    def __init__(self, snapshot: Snapshot) -> None:
        self.schema = deepcopy(snapshot.schema)
        self.attributes: dict[str, AttributeSummary] = {}  # by wire name
        self.binary: set[str] = set()
        self.defined: list[str] = []  # in words, for the report
        self._snapshot = snapshot
        self._by_description: dict[str, AttributeSummary] = {}
        self._operations: list[CreateOperation] = []
        self._index(self.schema.attributes)
        for attribute in self.schema.attributes:
            held = snapshot.objects.get(attribute.id)
            if held and held.attributes.get(BINARY) == ["true"]:
                self.binary.add(attribute.name)

    def find(self, description: str) -> AttributeSummary | None:
        key = usual_spelling(description).lower()
        return self._by_description.get(SYNONYMS.get(key, key).lower())

    def description(self, attribute: AttributeSummary) -> str:
        """The name under which a file gives the attribute, so that ``find`` returns it."""
        names = ("cn", "objectClass", *attribute.aliases)
        return next(
            (name for name in filter(is_ldap_name, names) if self.find(name) is attribute),
            ldap_name(attribute.name),
        )

    def take(self, carried: CarriedSchema) -> None:
        known = len(self.schema.attributes)
        operations = receive(carried, self.schema)
        self._operations += operations
        self._index(self.schema.attributes[known:])
        for attribute in self.schema.attributes[known:]:
            if carried.details.get(attribute.name, {}).get(BINARY) == ["true"]:
                self.binary.add(attribute.name)
        self.defined += [
            f"{write.parent.rpartition('/')[2]}-{write.name}: {write.class_}"
            for write in operations
        ]

    def define(
        self, description: str, syntax: str, *, exact: bool, binary: bool = False
    ) -> AttributeSummary:
        """A multi-valued attribute under ``Imported``, whose alias is ``description``."""
        description = usual_spelling(description)
        taken = {name.lower() for name in definition_ids(self.schema)}
        name = stem = _imported_name(description)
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
            **{BINARY: True if binary else []},
        )
        attribute = AttributeSummary(
            str(write.id), name, syntax, False, matching, [description], []
        )
        self._operations.append(write)
        self.schema.attributes.append(attribute)
        self._index([attribute])
        if binary:
            self.binary.add(name)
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
            stem = name if is_imported else _imported_name(name)
            self._operations += graft(self.schema, stem, self.attributes[name].id, classes)
            if not is_imported:
                self.defined.append(f"{name}: now also on {', '.join(classes)}")

    def operations(self) -> Iterator[CreateOperation]:
        for parent in dict.fromkeys(write.parent for write in self._operations):
            if self._snapshot.at(parent) is None:
                yield new_namespace(parent.removeprefix(f"{SCHEMA_PATH}/"))
        yield from self._operations

    def _index(self, attributes: Iterable[AttributeSummary]) -> None:
        # Where two share an alias, the directory's own definitions keep it.
        for attribute in sorted(
            attributes, key=lambda one: not one.name.startswith(PREFIX) and "-" in one.name
        ):
            self.attributes[attribute.name] = attribute
            self._by_description[attribute.name.lower()] = attribute
            for name in (ldap_name(attribute.name), *attribute.aliases):
                self._by_description.setdefault(name.lower(), attribute)


def _imported_name(description: str) -> str:
    first, *rest = re.findall("[A-Za-z0-9]+", description)
    name = (first + "".join(word[0].upper() + word[1:] for word in rest))[:_MAX_STEM]
    # A definition's name starts with a letter, and is never x.
    return (
        f"{NAMESPACE}-{name if name[0].isalpha() and name.lower() != 'x' else 'attribute' + name}"
    )
