"""Adding definitions, and what keeps one from being deleted."""

from ud_client.conformance.model import text
from ud_client.conformance.model.state import (
    ATTRIBUTE,
    CLASS,
    EXTENSION,
    FACET,
    KINDS,
    NAMESPACE,
    Definition,
    Directory,
    Object,
)
from ud_client.conformance.model.text import Unspecified
from ud_client.conformance.model.verdict import Verdict

SYNTAXES = ("string", "integer", "boolean", "timestamp", "reference", "endpoint", "publicKey")

# The attribute that lists each kind's members, and the kind that they must be.
_MEMBERS = {
    ATTRIBUTE: ("legalMeta", ATTRIBUTE),
    FACET: ("attributes", ATTRIBUTE),
    CLASS: ("facets", FACET),
    EXTENSION: ("facets", FACET),
}


def check_placement(model: Directory, verdict: Verdict, item: Object, parent: Object) -> None:
    if item.class_.name == NAMESPACE:
        verdict.require("schema.placement", parent.id == model.schema_id)
        verdict.require("schema.name", text.is_namespace_name(item.name))
    elif item.class_.name in KINDS:
        verdict.require("schema.placement", parent.class_.name == NAMESPACE)
        verdict.require("schema.name", text.is_definition_name(item.name))
    elif model.in_schema(parent):
        verdict.require("schema.placement", False)


def compiled(model: Directory, verdict: Verdict, item: Object, namespace: Object) -> Definition:
    def one(name: str) -> str:
        return next((value.text for value in item.held(model.base(name).id)), "")

    kind = item.class_.name
    listing, member_kind = _MEMBERS[kind]
    members = sorted(item.held(model.base(listing).id), key=lambda value: value.text)
    definition = Definition(
        item.id,
        kind,
        f"{namespace.name}-{item.name}",
        members=tuple(value.text for value in members),
        required=tuple(v.text for v in members if v.meta.get("required") == ["true"]),
        syntax=one("syntax"),
        single=one("singleValued") == "true",
        matching=one("matching"),
        prefix=one("dnPrefix") or None,
        instantiable=one("instantiable") != "false",
        target_class=one("targetClass") or None,
    )
    whole = {
        ATTRIBUTE: definition.syntax in SYNTAXES
        and definition.matching in ("exact", "caseless")
        and one("singleValued"),
        FACET: True,
        CLASS: definition.prefix or not definition.instantiable,
        EXTENSION: members and definition.target_class in {c.id for c in model.live(CLASS)},
    }[kind]
    fitting = set(definition.members) <= {each.id for each in model.live(member_kind)}
    verdict.require("schema.compiles", whole and fitting)
    if definition.prefix:
        verdict.require("schema.prefix", text.is_word(definition.prefix, "-"))
    return definition


def check_unused(model: Directory, verdict: Verdict, doomed: list[Object]) -> None:
    """Only use from outside ``doomed`` counts."""
    gone = {item.id for item in doomed}
    if not (definitions := [d for d in model.definitions.values() if d.id in gone]):
        return
    staying = [d for kind in KINDS for d in model.live(kind) if d.id not in gone]
    verdict.require("schema.in-use", not any(d.uses & gone for d in staying))
    held_by_tombstone = False
    for item in model.objects.values():
        if item.id in gone or item.stage == "shredded":
            continue
        attached = model.attached(item)
        used = gone & (item.attributes() | attached)
        stranded = any(
            item.attributes() - model.surface(item.class_, attached, without=d.id)
            for d in definitions
            if d.kind == EXTENSION
        )
        if item.class_.id in gone:
            verdict.require("schema.in-use" if item.alive else "schema.tombstones", False)
        if item.alive:
            verdict.require("schema.in-use", not used)
            if stranded:
                verdict.require("schema.extension", False)
        elif used or stranded:
            held_by_tombstone = True
    if held_by_tombstone and not verdict.broken:
        raise Unspecified
