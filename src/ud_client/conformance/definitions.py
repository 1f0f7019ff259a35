"""Steps that create definitions in the scratch namespace, each labelled with its own name."""

from ud_client.conformance.model.state import ATTRIBUTE, CLASS, EXTENSION, FACET
from ud_client.conformance.steps import Create, Step, Value, values


def define(name: str, kind: str, **facts: str | list[str] | list[Value]) -> Create:
    given = {key: values(*[f] if isinstance(f, str) else f) for key, f in facts.items()}
    return Create(name, "@ns", name, kind, {key: held for key, held in given.items() if held})


def attribute(
    name: str,
    syntax: str = "string",
    single: str = "false",
    matching: str = "exact",
    **more: list[str],
) -> Create:
    return define(name, ATTRIBUTE, syntax=syntax, singleValued=single, matching=matching, **more)


def facet(name: str, *attributes: str | Value) -> Create:
    return define(name, FACET, attributes=values(*attributes))


def class_(name: str, *facets: str, prefix: str = "CN") -> Create:
    return define(name, CLASS, facets=list(facets), dnPrefix=prefix)


def extension(name: str, target_class: str, *facets: str) -> Create:
    return define(name, EXTENSION, targetClass=target_class, facets=list(facets))


def holder_of(definition: Create) -> list[Step]:
    """Define an attribute, and create ``@holder``, which may hold it."""
    return [
        definition,
        facet("holding", f"@{definition.label}"),
        class_("thing", "@holding"),
        Create("holder", "@ou", "holder", "NS-thing"),
    ]
