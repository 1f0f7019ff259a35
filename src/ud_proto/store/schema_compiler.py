"""From definition objects to a schema. It never fails: what cannot join yet is quarantined."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from ud_proto.merge import knows_write
from ud_proto.naming import fold, is_keystring, wire_name
from ud_proto.schema.builtin import ORDINARY, UNKNOWN_BUILT_IN
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.ldap_types import holds_bytes, ldap_classes_in, ldap_type_of
from ud_proto.schema.model import (
    AttributeDef,
    ClassDef,
    ExtensionDef,
    FacetDef,
    Quarantined,
    Schema,
)
from ud_proto.schema.policies import POLICIES
from ud_proto.schema.shared_names import guarded_like, is_built_in, may_share
from ud_proto.schema.standard import BINARY, LDAP_DEFINITION
from ud_proto.store.entry import Entry, Stage
from ud_proto.syntax import SYNTAXES

if TYPE_CHECKING:
    from ud_proto.store.store import Store

T = TypeVar("T")

_SYNTAX_NAMES = {fold(name): name for name in SYNTAXES}


class _CannotJoin(Exception):
    pass


def compile_schema(store: "Store") -> Schema:
    return _Compiler(store).run()


class _Compiler:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._ids = store.ids
        self._schema = Schema()
        self._names: dict[str, str] = {}  # of the definitions that hold their wire names
        self._policies = {store.ids[name]: policy for name, policy in POLICIES.items()}
        for entry in self._live("attributeDefinition"):
            if entry.system:
                self._policies.setdefault(entry.id, UNKNOWN_BUILT_IN)
        self._schema.secrets = frozenset(guid for guid, p in self._policies.items() if p.secret)

    def run(self) -> Schema:
        schema = self._schema
        self._settle_names()
        self._compile("attributeDefinition", self._attribute, schema.attributes)
        self._guard_shared_names()
        self._compile("facetDefinition", self._facet, schema.facets)
        self._compile("classDefinition", self._class, schema.classes)
        self._compile("classExtension", self._extension, schema.extensions)
        for definition in schema.classes.values():
            self._graft(definition)
            schema.classes_by_name[fold(definition.name)] = definition
        for attribute in schema.attributes.values():
            schema.attributes_by_name[fold(attribute.name)] = attribute
            for alias in attribute.aliases:
                schema.attributes_by_alias.setdefault(fold(alias), attribute)
        schema.ldap_classes = ldap_classes_in(
            self._store.entries[guid].value(self._ids[LDAP_DEFINITION]) for guid in schema.facets
        )
        return schema

    def _guard_shared_names(self) -> None:
        attributes = self._schema.attributes
        guards = {
            usual_type(alias): one.policy
            for one in attributes.values()
            for alias in one.aliases
            if is_built_in(one.name) and may_share(alias, one.policy)
        }
        for guid, own in attributes.items() if guards else ():
            for alias in () if is_built_in(own.name) else own.aliases:
                if guard := guards.get(usual_type(alias)):
                    policy = guarded_like(attributes[guid].policy, guard)
                    attributes[guid] = replace(own, policy=policy)

    def _live(self, kind: str) -> Iterator[Entry]:
        instances = self._store.instances.get(self._ids[kind], {})
        return (entry for entry in instances.values() if entry.stage is Stage.ALIVE)

    def _settle_names(self) -> None:
        """Give each wire name to one definition, the same one on every node.

        The order also decides who keeps a contested alias: system definitions, then the oldest.
        """
        conflicted = self._store.tree.conflicted
        definitions = sorted(
            (entry for kind in DEFINITION_CLASSES for entry in self._live(kind)),
            key=lambda e: (
                not e.system,
                e.parent in conflicted,
                e.id in conflicted,
                e.created_us,
                e.id,
            ),
        )
        holders: dict[str, str] = {}
        for entry in definitions:
            name = entry.name
            if entry.parent != self._ids["/Configuration/Schema"]:
                namespace = self._store.alive(entry.parent or "")
                if namespace is None or namespace.class_id != self._ids["schemaNamespace"]:
                    self._quarantine(entry, name, "its namespace is deleted or has not arrived")
                    continue
                name = wire_name(namespace.name, name)
            holder = holders.setdefault(fold(name), entry.id)
            if holder == entry.id:
                self._names[entry.id] = name
            else:
                self._quarantine(entry, name, f"definition {holder} claimed this name first")

    def _quarantine(self, entry: Entry, name: str, reason: str) -> None:
        self._schema.quarantined[entry.id] = Quarantined(entry.id, name, reason)

    def _compile(
        self, kind: str, build: Callable[[Entry, str], T | None], into: dict[str, T]
    ) -> None:
        for guid, name in self._names.items():
            entry = self._store.entries[guid]
            if entry.class_id == self._ids[kind]:
                try:
                    if (built := build(entry, name)) is not None:
                        into[guid] = built
                except _CannotJoin as reason:
                    self._quarantine(entry, name, str(reason))

    def _required(self, entry: Entry, attribute: str) -> str:
        value = entry.value(self._ids[attribute])
        if value is None:
            raise _CannotJoin(f"it has no {attribute}")
        return value

    def _resolve(
        self, entry: Entry, attribute: str, joined: Mapping[str, T], kind: str
    ) -> dict[str, T]:
        """What a reference attribute names. Tombstones compile out; anything else must join.

        A built-in does without a member that cannot, or one row of a later release could take
        every login and grant out of the schema.
        """
        found = {}
        atoms = entry.references(self._ids[attribute])
        for guid, atom in sorted((a.value, a) for a in atoms.values() if a.value is not None):
            target = self._store.entries.get(guid)
            if guid in joined:
                found[guid] = joined[guid]
            elif target is None or target.stage is Stage.INCOMPLETE:
                # The vector vouches for all that the writer had, so then it has been purged.
                if not knows_write(self._store.state.vector(), atom):
                    self._schema.awaits_arrivals = True
                    if not entry.system:
                        raise _CannotJoin(f"{attribute} names {guid}, which has not arrived")
            elif target.stage is Stage.ALIVE and not entry.system:
                fits = target.class_id == self._ids[kind]
                problem = "quarantined" if fits else f"not of class {kind}"
                raise _CannotJoin(f"{attribute} names {guid}, which is {problem}")
        return found

    def _attribute(self, entry: Entry, name: str) -> AttributeDef:
        given = self._required(entry, "syntax")
        if (syntax := _SYNTAX_NAMES.get(fold(given))) is None:
            raise _CannotJoin(f"its syntax {given[:50]!r} is not one of {', '.join(SYNTAXES)}")
        matching = fold(self._required(entry, "matching"))
        if matching not in ("exact", "caseless"):
            raise _CannotJoin(f"its matching {matching[:50]!r} is neither exact nor caseless")
        # Meta keys may name each other, so they need only be attribute definitions.
        keys = {}
        if entry.references(self._ids["legalMeta"]):
            known = {other.id: other for other in self._live("attributeDefinition")}
            keys = self._resolve(entry, "legalMeta", known, "attributeDefinition")
        policy = self._policies.get(entry.id, ORDINARY)
        # An LDAP name stays with its present holder until this node knows the built-in.
        aliases = [] if policy is UNKNOWN_BUILT_IN else entry.values(self._ids["aliases"])
        ldap_type = ldap_type_of(name, sorted(aliases), entry.value(self._ids[LDAP_DEFINITION]))
        return AttributeDef(
            id=entry.id,
            name=name,
            syntax=syntax,
            single_valued=self._required(entry, "singleValued") == "true",
            caseless=matching == "caseless",
            aliases=tuple(sorted(aliases)),
            legal_meta=frozenset(keys.keys() - self._schema.secrets),
            canonical=SYNTAXES[syntax],
            is_reference=syntax == "reference",
            binary=holds_bytes(name, ldap_type, entry.value(self._ids[BINARY])),
            ldap_type=ldap_type,
            policy=policy,
        )

    def _facet(self, entry: Entry, name: str) -> FacetDef:
        listed = self._resolve(entry, "attributes", self._schema.attributes, "attributeDefinition")
        atoms = entry.references(self._ids["attributes"])
        required = self._ids["required"]
        return FacetDef(
            entry.id,
            name,
            {guid: (atoms[guid].meta or {}).get(required) == ["true"] for guid in listed},
        )

    def _facets(self, entry: Entry) -> tuple[FacetDef, ...]:
        facets = self._resolve(entry, "facets", self._schema.facets, "facetDefinition")
        return tuple(sorted(facets.values(), key=lambda facet: fold(facet.name)))

    def _class(self, entry: Entry, name: str) -> ClassDef:
        instantiable = entry.value(self._ids["instantiable"]) != "false"
        prefix = entry.value(self._ids["dnPrefix"])
        if prefix is None and instantiable:
            raise _CannotJoin("an instantiable class needs a dnPrefix")
        if prefix is not None and not is_keystring(prefix):
            raise _CannotJoin("a dnPrefix is a letter, then letters, digits or hyphens")
        return ClassDef(entry.id, name, prefix, instantiable, self._facets(entry))

    def _extension(self, entry: Entry, name: str) -> ExtensionDef | None:
        self._required(entry, "facets")
        target = self._required(entry, "targetClass")
        if not self._resolve(entry, "targetClass", self._schema.classes, "classDefinition"):
            return None
        return ExtensionDef(entry.id, name, target, self._facets(entry))

    def _graft(self, definition: ClassDef) -> None:
        facets = set(definition.own_facets)
        for extension in self._schema.extensions.values():
            if extension.target_class == definition.id:
                facets.update(extension.facets)
        definition.facets = tuple(sorted(facets, key=lambda facet: fold(facet.name)))
        definition.surface = frozenset(guid for facet in facets for guid in facet.attributes)
