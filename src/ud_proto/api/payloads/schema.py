"""The compiled schema. Definitions refer to each other by wire name."""

from attrs import define, field

from ud_proto.api.payloads.writes import ValueInput


@define
class Opening:
    """A user or a group that sees a hidden attribute."""

    id: str
    path: str
    expiry: str | None = None


@define
class AttributeSummary:
    """``withheld`` says that it is hidden from the caller, other than on its own entry if it is
    ``self_service``. ``opened_to`` lists those that the caller can name."""

    id: str
    name: str
    syntax: str
    single_valued: bool
    matching: str
    aliases: list[str]
    legal_meta: list[str]
    hidden: bool = False
    withheld: bool = False
    self_service: bool = False
    opened_to: list[Opening] = field(factory=list)
    may_be_hidden: bool = False
    may_be_self_service: bool = False


@define
class AttributeRightsRequest:
    """What is left out stays as it is. Each value is a user's or a group's GUID."""

    hidden: bool | None = None
    self_service: bool | None = None
    open_to: list[ValueInput] = field(factory=list)
    close_to: list[str] = field(factory=list)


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
