"""A site's own LDAP schema as this directory's definitions.

An attribute type becomes an attribute. An object class becomes a facet, which is put on each of
our classes that an entry of it can have. Both keep their RFC 4512 text.
"""

from collections.abc import Iterator, Mapping
from typing import Final

from attrs import Factory, define

from ud_client.calls import fetch
from ud_client.definitions import (
    LDAP_CLASS_SUFFIX,
    SCHEMA_PATH,
    new_definition,
    new_namespace,
    put_on_classes,
)
from ud_client.operations.batch import send_batch
from ud_client.operations.search import EVERYTHING
from ud_client.steps import Steps
from ud_client.transfer.catalogue import Catalogue, definition_name
from ud_client.transfer.foreign import looks_secret
from ud_client.transfer.search_pages import search_all
from ud_client.transfer.snapshot import Snapshot
from ud_proto.api.payloads import CreateOperation, SchemaSummary
from ud_proto.errors import SchemaViolation, SyntaxViolation
from ud_proto.mapping.ldif import LdifError
from ud_proto.mapping.schema_files import ATTRIBUTE, CLASS, read_schema_file
from ud_proto.mapping.standard_classes import known_class, native_class, with_superiors
from ud_proto.schema.ldap_attributes import LdapAttribute, standard_attribute
from ud_proto.schema.ldap_definitions import (
    STRUCTURAL,
    LdapClass,
    Terms,
    attribute_from,
    class_from,
    term,
    write_class,
    write_definition,
)
from ud_proto.schema.matching import EXACT, named_rule, rule_of_type
from ud_proto.schema.shared_names import is_built_in
from ud_proto.schema.standard import BINARY, ENTRY_CLASSES, HIDDEN, LDAP_DEFINITION

# The node compiles its schema after each definition, and others wait for a batch to end.
_BATCH_SIZE: Final = 8


@define
class SchemaReport:
    """The first two list what was defined. ``known`` counts what the directory had already."""

    attributes: list[str] = Factory(list)
    classes: list[str] = Factory(list)
    known: int = 0
    notes: list[str] = Factory(list)


def import_schema(files: Mapping[str, bytes], namespace: str, dry_run: bool) -> Steps[SchemaReport]:
    """A file with a fault writes nothing. Running it again finishes an interrupted import."""
    schema = yield from fetch(SchemaSummary, "GET", "/api/schema")
    snapshot = Snapshot(schema, (yield from search_all(EVERYTHING, SCHEMA_PATH)), set())
    plan = _Plan(Catalogue(snapshot), namespace, files)
    batch = [] if snapshot.at(f"{SCHEMA_PATH}/{namespace}") else [new_namespace(namespace)]
    for number, together in enumerate(() if dry_run else plan.writes, 1):
        batch += together
        if len(batch) >= _BATCH_SIZE or number == len(plan.writes):
            yield from send_batch([*batch])
            batch = []
    return plan.report


class _Plan:
    def __init__(self, catalogue: Catalogue, namespace: str, files: Mapping[str, bytes]) -> None:
        self.report = SchemaReport()
        self.writes: list[list[CreateOperation]] = []
        self._catalogue, self._namespace, self._schema = catalogue, namespace, catalogue.schema
        self._taken = {name.lower() for name in catalogue.definition_names()}
        self._ids: dict[str, str] = {}  # of the files' own attributes, by each lower-case name
        self._listed = {m.name for facet in self._schema.facets for m in facet.attributes}
        self._unlisted: dict[str, str] = {}  # wire names by GUID, while no facet has them
        found = list(_definitions(files))
        self._types = {
            name.lower(): terms
            for _, kind, terms in found
            for name in (*terms["NAME"], *terms["OID"])
            if kind == ATTRIBUTE
        }
        self._sites = dict(catalogue.ldap_classes)
        new_classes = []
        for place, kind, terms in found:
            try:
                if kind == ATTRIBUTE:
                    self._attribute(terms)
                elif class_ := self._new_class(terms):
                    new_classes.append((place, class_, terms["NAME"]))
            except SyntaxViolation as error:
                raise SchemaViolation(f"{place}: {terms['NAME'][0]}: {error}") from None
        for place, class_, names in new_classes:
            self._class(place, class_, names)
        for guid, name in self._unlisted.items():
            facet = new_definition(
                self._free(name, LDAP_CLASS_SUFFIX), "facetDefinition", attributes=guid
            )
            self.writes.append([facet, *put_on_classes(self._schema, facet, ENTRY_CLASSES)])

    def _free(self, name: str, suffix: str = "") -> str:
        stem = definition_name(self._namespace, name.removeprefix(f"{self._namespace}-"))
        names = (f"{stem}{number if number > 1 else ''}{suffix}" for number in range(1, 1000))
        free = next(one for one in names if one.lower() not in self._taken)
        self._taken.add(free.lower())
        return free

    def _attribute(self, terms: Terms) -> None:
        names, notes = terms["NAME"], self.report.notes
        if any(map(standard_attribute, names)) or names[0].lower() in self._ids:
            self.report.known += 1
            return
        if "NO-USER-MODIFICATION" in terms:
            notes.append(f"{names[0]} is left out: only the old server could write it")
            return
        wanted = attribute_from(self._inherited(terms))
        if held := next(iter(self._catalogue.meanings(names[0])), None):
            self.report.known += 1
            if not is_built_in(held.name):
                self._note_attribute(terms, held.id, held.name)
                if held.ldap_type != wanted:
                    notes.append(f"{names[0]} stays as {held.name} defines it, unlike the file")
            return
        if (equality := wanted.type.equality) and named_rule(equality) is None:
            notes.append(f"{names[0]}: there is no rule {equality}, so values compare exactly")
        if is_secret := looks_secret(names[0]):
            notes.append(f"{names[0]} looks like a secret, so it is hidden from readers")
        name = self._free(names[0])
        self.writes.append([write := _attribute_definition(name, wanted, is_secret)])
        self.report.attributes.append(names[0])
        self._note_attribute(terms, str(write.id), name)

    def _note_attribute(self, terms: Terms, guid: str, wire_name: str) -> None:
        self._ids |= dict.fromkeys(map(str.lower, (*terms["NAME"], *terms["OID"])), guid)
        if wire_name not in self._listed:
            self._unlisted[guid] = wire_name

    def _inherited(self, terms: Terms) -> Terms:
        """With the syntax and the rule of its superiors, where it gives none."""
        whole, seen, above = dict(terms), set(), term(terms, "SUP").lower()
        while above:
            held = (one.ldap_type for one in self._catalogue.meanings(above))
            if known := standard_attribute(above) or next(filter(None, held), None):
                return {
                    "SYNTAX": [known.type.syntax_oid],
                    "EQUALITY": [known.type.equality],
                } | whole
            if above in seen or above not in self._types:
                raise SyntaxViolation(f"its superior {above} is unknown: give its file too")
            seen.add(above)
            superior = self._types[above]
            whole = {key: superior[key] for key in superior.keys() & {"SYNTAX", "EQUALITY"}} | whole
            above = term(superior, "SUP").lower()
        return whole

    def _new_class(self, terms: Terms) -> LdapClass | None:
        class_ = class_from(terms)
        if known := known_class(class_.name, self._sites):
            self.report.known += 1
            if class_.name.lower() in self._sites and known != class_:
                self.report.notes.append(f"{class_.name} stays as it is defined, unlike the file")
            return None
        self._sites |= dict.fromkeys(map(str.lower, (*terms["NAME"], class_.oid)), class_)
        return class_

    def _class(self, place: str, class_: LdapClass, names: list[str]) -> None:
        for superior in class_.superiors.split():
            if known_class(superior, self._sites) is None:
                raise SchemaViolation(
                    f"{place}: {class_.name}: its superior {superior} is unknown: give its file too"
                )
        lineage = with_superiors([class_.name], self._sites)
        inherited = (self._sites[name.lower()] for name in lineage if name.lower() in self._sites)
        guids = {}
        for name in (name for one in inherited for name in one.attributes.split()):
            held = next(iter(self._catalogue.meanings(name)), None)
            if guid := self._ids.get(name.lower()) or (held and held.id):
                guids[guid] = self._unlisted.pop(guid, None)
            elif standard_attribute(name) is None and name.lower() not in self._types:
                raise SchemaViolation(
                    f"{place}: {class_.name}: its attribute {name} is unknown: give its file too"
                )
        facet = new_definition(
            self._free(class_.name, LDAP_CLASS_SUFFIX),
            "facetDefinition",
            attributes=[*guids],
            **{LDAP_DEFINITION: write_class(class_, names)},
        )
        # An auxiliary class can join any entry, and can make a structural one's entry a user.
        native = native_class(lineage) if class_.kind == STRUCTURAL else None
        targets = [native] if native else ENTRY_CLASSES
        self.writes.append([facet, *put_on_classes(self._schema, facet, targets)])
        self.report.classes.append(class_.name)


def _definitions(files: Mapping[str, bytes]) -> Iterator[tuple[str, str, Terms]]:
    macros: dict[str, str] = {}
    for path, data in files.items():
        try:
            found = read_schema_file(data, macros)
        except LdifError as error:
            raise SchemaViolation(f"{path}, line {error.line}: {error.reason}") from None
        if not found and not macros:
            raise SchemaViolation(f"{path} defines no {ATTRIBUTE} and no {CLASS}")
        yield from ((f"{path}, line {line}", kind, terms) for line, kind, terms in found)


def _attribute_definition(name: str, wanted: LdapAttribute, is_secret: bool) -> CreateOperation:
    type_, names = wanted.type, wanted.names.split()
    is_binary, key = type_.syntax == "binary", rule_of_type(type_, EXACT).key
    text = write_definition(
        wanted.oid,
        names,
        f"EQUALITY {type_.equality}" if type_.equality else "",
        f"SYNTAX {type_.syntax_oid}",
        "SINGLE-VALUE" * wanted.single_valued,
    )
    return new_definition(
        name,
        "attributeDefinition",
        syntax="string" if is_binary else type_.syntax,
        singleValued=wanted.single_valued,
        matching="caseless" if key("A") == key("a") else "exact",
        aliases=names,
        **{LDAP_DEFINITION: text, BINARY: is_binary or [], HIDDEN: is_secret or []},
    )
