"""The compiled schema. Definitions refer to each other by wire name."""

from attrs import define


@define
class AttributeSummary:
    id: str
    name: str
    syntax: str
    single_valued: bool
    matching: str
    aliases: list[str]
    legal_meta: list[str]


@define
class FacetMember:
    name: str
    required: bool


@define
class FacetSummary:
    id: str
    name: str
    attributes: list[FacetMember]


@define
class ClassSummary:
    id: str
    name: str
    dn_prefix: str | None
    instantiable: bool
    facets: list[str]


@define
class ExtensionSummary:
    id: str
    name: str
    target_class: str
    facets: list[str]


@define
class QuarantinedDefinition:
    id: str
    name: str
    reason: str


@define
class SchemaSummary:
    attributes: list[AttributeSummary]
    facets: list[FacetSummary]
    classes: list[ClassSummary]
    extensions: list[ExtensionSummary]
    quarantined: list[QuarantinedDefinition]
