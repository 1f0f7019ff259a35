"""The schema summary: read into the model's definitions, and checked against the base tables."""

from ud_client.conformance import replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model.state import ATTRIBUTE, CLASS, EXTENSION, FACET, Definition
from ud_client.conformance.rules import Violation

# Syntax, values, matching, and then aliases and meta keys.
_ATTRIBUTES = {
    "description": "string multi caseless",
    "displayName": "string single caseless",
    "givenName": "string single caseless",
    "surname": "string single caseless sn",
    "email": "string multi caseless mail",
    "sid": "string single exact objectSid",
    "member": "reference multi exact expiry",
    "expiry": "timestamp single exact",
    "syntax": "string single caseless",
    "singleValued": "boolean single exact",
    "matching": "string single caseless",
    "legalMeta": "reference multi exact",
    "aliases": "string multi caseless",
    "lifecycle": "string single caseless",
    "system": "boolean single exact",
    "attributes": "reference multi exact required",
    "required": "boolean single exact",
    "facets": "reference multi exact",
    "attachedFacets": "reference multi exact",
    "dnPrefix": "string single caseless",
    "targetClass": "reference single exact",
    "instantiable": "boolean single exact",
    "maxTimeApart": "integer single exact",
    "timeUntilShred": "integer single exact",
    "networkAddress": "endpoint multi caseless",
    "machineKey": "publicKey multi exact",
}
# Attributes in order of name, with a star on the required.
_FACETS = {
    "described": "description displayName",
    "person": "email givenName surname",
    "securityPrincipal": "sid*",
    "membership": "member",
    "schemaDefinition": "aliases lifecycle* system*",
    "attributeSchema": "legalMeta matching* singleValued* syntax*",
    "facetSchema": "attributes",
    "classSchema": "dnPrefix facets instantiable",
    "extensionSchema": "facets* targetClass*",
    "replicationConfig": "maxTimeApart timeUntilShred",
    "machine": "machineKey networkAddress",
}
# DN prefix, whether it is instantiable, and facets in order of name.
_CLASSES = {
    "domainRoot": "None False described",
    "organizationalUnit": "OU True described",
    "user": "CN True described person securityPrincipal",
    "group": "CN True described membership securityPrincipal",
    "attributeDefinition": "CN True attributeSchema described schemaDefinition",
    "facetDefinition": "CN True described facetSchema schemaDefinition",
    "classDefinition": "CN True classSchema described schemaDefinition",
    "schemaNamespace": "OU True described",
    "classExtension": "CN True described extensionSchema schemaDefinition",
    "configuration": "CN False described replicationConfig",
    "computer": "CN True described machine",
}


def check_base_schema(examiner: Examiner) -> None:
    summary = examiner.get("schema.base", "schema", replies.Schema)
    found = {}
    for a in summary.attributes:
        shape = [a.syntax, "single" if a.single_valued else "multi", a.matching]
        found[a.name] = " ".join([*shape, *a.aliases, *a.legal_meta])
    for f in summary.facets:
        found[f.name] = " ".join(sorted(m.name + "*" * m.required for m in f.attributes))
    for c in summary.classes:
        found[c.name] = " ".join([str(c.dn_prefix or None), str(c.instantiable), *sorted(c.facets)])
    expected = _ATTRIBUTES | _FACETS | _CLASSES
    for name in sorted({*expected, *(name for name in found if "-" not in name)}):
        examiner.expect(
            "schema.base", f"the definition {name}", found.get(name), expected.get(name)
        )


def definitions(summary: replies.Schema) -> dict[str, Definition]:
    ids = {d.name: d.id for d in (*summary.attributes, *summary.facets, *summary.classes)}
    if missing := (_ATTRIBUTES | _FACETS | _CLASSES).keys() - ids.keys():
        raise Violation("schema.base", f"the summary lacks {', '.join(sorted(missing))}")

    def by_id(names: list[str]) -> tuple[str, ...]:
        if unknown := set(names) - ids.keys():
            raise Violation("schema.summary", f"the summary names, but lacks, {min(unknown)!a}")
        return tuple(sorted(ids[name] for name in names))

    found = [
        Definition(
            a.id,
            ATTRIBUTE,
            a.name,
            by_id(a.legal_meta),
            syntax=a.syntax,
            single=a.single_valued,
            matching=a.matching,
        )
        for a in summary.attributes
    ]
    for f in summary.facets:
        required = by_id([member.name for member in f.attributes if member.required])
        found.append(
            Definition(f.id, FACET, f.name, by_id([m.name for m in f.attributes]), required)
        )
    for c in summary.classes:
        facets, prefix = by_id(c.facets), c.dn_prefix or None
        found.append(
            Definition(c.id, CLASS, c.name, facets, prefix=prefix, instantiable=c.instantiable)
        )
    for e in summary.extensions:
        [target] = by_id([e.target_class])
        found.append(Definition(e.id, EXTENSION, e.name, by_id(e.facets), target_class=target))
    return {definition.id: definition for definition in found}
