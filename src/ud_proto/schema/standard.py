"""The ``Std`` namespace: logins, POSIX ids, grants and what the LDAP view needs."""

from typing import Final

from ud_proto.schema.builtin import Attribute, Definition, Extension, Facet

NAMESPACE: Final = "Std"
GRANTS: Final = ("Std-readers", "Std-writers", "Std-passwordResetters", "Std-admins")
SECRETS: Final = ("Std-password", "Std-apiKey")
# Version outranks time, so without this two old changes would beat one later reset.
LATEST_WINS: Final = (*SECRETS, "Std-disabled", *GRANTS)

_ACCOUNT = (
    Attribute("Std-uid", caseless=True, aliases=("uid",)),
    Attribute("Std-disabled", "boolean"),
    Attribute("Std-accountExpires", "timestamp"),
    Attribute("Std-password", aliases=("userPassword",)),
    Attribute("Std-apiKey", multi=True),
    Attribute("Std-sshPublicKey", multi=True, aliases=("sshPublicKey",)),
)
_POSIX = (
    Attribute("Std-uidNumber", "integer", aliases=("uidNumber",)),
    Attribute("Std-gidNumber", "integer", aliases=("gidNumber",)),
    Attribute("Std-homeDirectory", aliases=("homeDirectory",)),
    Attribute("Std-loginShell", aliases=("loginShell",)),
)
_EMPLOYEE = (
    Attribute("Std-telephoneNumber", multi=True, caseless=True, aliases=("telephoneNumber",)),
    Attribute("Std-title", multi=True, caseless=True, aliases=("title",)),
    Attribute("Std-manager", "reference", aliases=("manager",)),
    Attribute("Std-employeeNumber", caseless=True, aliases=("employeeNumber",)),
)
_LDAP_VIEW = (
    Attribute("Std-rdnType", caseless=True),
    Attribute("Std-cn", multi=True, caseless=True),
    Attribute("Std-objectClass", multi=True, caseless=True),
)


def _facet(name: str, attributes: tuple[Attribute, ...]) -> tuple[Definition, ...]:
    return (*attributes, Facet(name, tuple(attribute.name for attribute in attributes)))


STANDARD: Final[tuple[Definition, ...]] = (
    *_facet("Std-account", _ACCOUNT),
    *_facet("Std-posix", _POSIX),
    *_facet("Std-employee", _EMPLOYEE),
    *_facet("Std-ldapView", _LDAP_VIEW),
    *_facet(
        "Std-grants",
        tuple(Attribute(name, "reference", multi=True, legal_meta=("expiry",)) for name in GRANTS),
    ),
    *_facet("Std-ldapConfig", (Attribute("Std-ldapSuffix", caseless=True),)),
    *_facet("Std-encoding", (Attribute("Std-binary", "boolean"),)),
    Attribute("Std-handle", caseless=True),
    Facet("Std-team", ("Std-gidNumber", "Std-handle")),
    Extension("Std-onUser", "user", ("Std-account", "Std-posix", "Std-employee", "Std-ldapView")),
    Extension("Std-onGroup", "group", ("Std-team", "Std-grants", "Std-ldapView")),
    Extension("Std-onUnit", "organizationalUnit", ("Std-grants", "Std-ldapView")),
    Extension("Std-onRoot", "domainRoot", ("Std-grants", "Std-ldapView")),
    Extension("Std-onComputer", "computer", ("Std-ldapView",)),
    Extension("Std-onConfiguration", "configuration", ("Std-ldapConfig",)),
    Extension("Std-onAttribute", "attributeDefinition", ("Std-encoding",)),
)
