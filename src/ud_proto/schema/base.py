"""The 48 base definitions. This set can never change."""

from typing import Final

from ud_proto.schema.builtin import Attribute, Class, Definition, Facet, Policy, RevokedBy

_ROOT_ADMIN_ONLY = Policy(root_admin_only=True)
_ALWAYS_SHOWN = Policy(always_shown=True)
_DEFINITION = ("described", "schemaDefinition")

BASE: Final[tuple[Definition, ...]] = (
    Attribute("description", multi=True, caseless=True),
    Attribute("displayName", caseless=True),
    Attribute("givenName", caseless=True),
    Attribute("surname", caseless=True, aliases=("sn",)),
    Attribute("email", multi=True, caseless=True, aliases=("mail",), policy=Policy(identity=True)),
    Attribute("sid", aliases=("objectSid",)),
    Attribute(
        "member",
        "reference",
        multi=True,
        legal_meta=("expiry",),
        policy=Policy(identity=True, bears_on_rights=True, revoked_by=RevokedBy.REMOVAL),
    ),
    Attribute("expiry", "timestamp", policy=_ALWAYS_SHOWN),
    Attribute("syntax", caseless=True, policy=_ALWAYS_SHOWN),
    Attribute("singleValued", "boolean", policy=_ALWAYS_SHOWN),
    Attribute("matching", caseless=True, policy=_ALWAYS_SHOWN),
    Attribute("legalMeta", "reference", multi=True, policy=_ALWAYS_SHOWN),
    Attribute("aliases", multi=True, caseless=True, policy=_ALWAYS_SHOWN),
    Attribute("lifecycle", caseless=True, policy=_ALWAYS_SHOWN),
    Attribute("system", "boolean", policy=_ALWAYS_SHOWN),
    Attribute(
        "attributes", "reference", multi=True, legal_meta=("required",), policy=_ALWAYS_SHOWN
    ),
    Attribute("required", "boolean", policy=_ALWAYS_SHOWN),
    Attribute("facets", "reference", multi=True, policy=_ALWAYS_SHOWN),
    Attribute("attachedFacets", "reference", multi=True, policy=_ALWAYS_SHOWN),
    Attribute("dnPrefix", caseless=True, policy=_ALWAYS_SHOWN),
    Attribute("targetClass", "reference", policy=_ALWAYS_SHOWN),
    Attribute("instantiable", "boolean", policy=_ALWAYS_SHOWN),
    Attribute("maxTimeApart", "integer"),
    Attribute("timeUntilShred", "integer"),
    Attribute("networkAddress", "endpoint", multi=True, caseless=True, policy=_ROOT_ADMIN_ONLY),
    Attribute(
        "machineKey",
        "publicKey",
        multi=True,
        policy=Policy(root_admin_only=True, revoked_by=RevokedBy.REMOVAL),
    ),
    Facet("described", ("description", "displayName")),
    Facet("person", ("givenName", "surname", "email")),
    Facet("securityPrincipal", required=("sid",)),
    Facet("membership", ("member",)),
    Facet("schemaDefinition", ("aliases",), required=("lifecycle", "system")),
    Facet("attributeSchema", ("legalMeta",), required=("syntax", "singleValued", "matching")),
    Facet("facetSchema", ("attributes",)),
    Facet("classSchema", ("facets", "dnPrefix", "instantiable")),
    Facet("extensionSchema", required=("targetClass", "facets")),
    Facet("replicationConfig", ("maxTimeApart", "timeUntilShred")),
    Facet("machine", ("networkAddress", "machineKey")),
    Class("domainRoot", None, ("described",), instantiable=False),
    Class("organizationalUnit", "OU", ("described",)),
    Class("user", "CN", ("described", "person", "securityPrincipal")),
    Class("group", "CN", ("described", "securityPrincipal", "membership")),
    Class("attributeDefinition", "CN", (*_DEFINITION, "attributeSchema")),
    Class("facetDefinition", "CN", (*_DEFINITION, "facetSchema")),
    Class("classDefinition", "CN", (*_DEFINITION, "classSchema")),
    Class("schemaNamespace", "OU", ("described",)),
    Class("classExtension", "CN", (*_DEFINITION, "extensionSchema")),
    Class("configuration", "CN", ("described", "replicationConfig"), instantiable=False),
    Class("computer", "CN", ("described", "machine")),
)
