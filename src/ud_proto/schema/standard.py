"""The ``Std`` namespace: logins, POSIX ids, grants and what the LDAP view needs.

A new built-in attribute is one row of ``_ATTRIBUTES``. Code that applies a rule reads the row's
``Policy``. Only code that is about one attribute, as sign-in is about the login, uses its constant.
"""

from typing import Final

from msgspec.structs import replace

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.naming.suffixes import parse_suffix
from ud_proto.schema.builtin import (
    ORDINARY,
    Attribute,
    Class,
    Definition,
    Extension,
    Facet,
    Policy,
    RevokedBy,
    Unique,
)
from ud_proto.schema.ldap_attributes import OBEYED_BY_HOSTS, STORED, LdapAttribute, transfer_name
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import (
    ACCOUNT_FACETS,
    HISTORY_FACETS,
    PASSKEY_FACETS,
    POLICY_FACETS,
    SIGN_IN_ATTRIBUTES,
)
from ud_proto.syntax.logins import check_handle, check_login
from ud_proto.syntax.ssh_keys import check_ssh_public_key
from ud_proto.syntax.timestamps import parse_timestamp

NAMESPACE: Final = "Std"
PREFIX: Final = f"{NAMESPACE}-"

LOGIN: Final = "Std-uid"
DISABLED: Final = "Std-disabled"
ACCOUNT_EXPIRES: Final = "Std-accountExpires"
PASSWORD: Final = "Std-password"
API_KEY: Final = "Std-apiKey"
SSH_KEY: Final = "Std-sshPublicKey"
UID_NUMBER: Final = "Std-uidNumber"
GID_NUMBER: Final = "Std-gidNumber"
HOME_DIRECTORY: Final = "Std-homeDirectory"
LOGIN_SHELL: Final = "Std-loginShell"
HANDLE: Final = "Std-handle"
RDN_TYPE: Final = "Std-rdnType"
EXACT_RDN: Final = "Std-rdn"
COMMON_NAME: Final = "Std-cn"
OBJECT_CLASS: Final = "Std-objectClass"
LDAP_SUFFIX: Final = "Std-ldapSuffix"
BINARY: Final = "Std-binary"
HISTORY_RETENTION: Final = "Std-historyRetention"
LDAP_DEFINITION: Final = "Std-ldapDefinition"
MEMBER_URL: Final = "Std-memberURL"
SHADOW_LAST_CHANGE: Final = "Std-shadowLastChange"
LOCAL_MEMBER: Final = "Std-localMember"
HIDDEN: Final = "Std-hidden"
OPENED_TO: Final = "Std-openedTo"
SELF_SERVICE: Final = "Std-selfService"
IMPORT_SOURCE: Final = "Std-importSource"
IMPORTED_FROM: Final = "Std-importedFrom"
DISABLED_BY_IMPORT: Final = "Std-disabledByImport"
IMPORTED_PASSWORD: Final = "Std-importedPassword"
IMPORTED_TOTP: Final = "Std-importedTotp"

STANDARD_FACET: Final = "Std-ldapSchemas"
# The class of an LDAP entry that is no user, group, container or computer, such as a sudo rule.
OTHER_ENTRY: Final = "Std-entry"
ENTRY_CLASSES: Final = (
    "user",
    "group",
    "organizationalUnit",
    "computer",
    "domainRoot",
    OTHER_ENTRY,
)

_ACCOUNT, _POSIX, _EMPLOYEE = ACCOUNT_FACETS, ("Std-posix",), ("Std-employee",)
# LDAP's classes have these on other entries too: an OU's telephone, or a counter of POSIX ids.
_ANY_ENTRY = (STANDARD_FACET,)
_CONTACT = _EMPLOYEE + _ANY_ENTRY
_LDAP_ORIGIN = ("Std-ldapOrigin",)
_LDAP_VIEW, _GRANTS, _TEAM = ("Std-ldapView",), ("Std-grants",), ("Std-team",)
_LDAP_CONFIG, _ENCODING = ("Std-ldapConfig",), ("Std-encoding",)
_ATTRIBUTE_RIGHTS = ("Std-attributeRights",)
_IDENTITY = Policy(identity=True)
_ALWAYS_SHOWN = Policy(always_shown=True)
# Whoever sets these decides what the next sync does to an account, such as enabling it.
_BOOKKEEPING = Policy(bookkeeping=True, identity=True, always_shown=True)
_RECEIPT = Policy(
    bookkeeping=True, secret=True, takes_secret=True, root_admin_only=True, latest_wins=True
)
_MARK = replace(_BOOKKEEPING, names_source=True)


def _check_suffix(suffix: str) -> None:
    try:
        parse_suffix(suffix)
    except InvalidName as error:
        raise SyntaxViolation(f"{LDAP_SUFFIX}: {error}") from None


def _check_retention(seconds: str) -> None:
    if int(seconds) <= 0:
        raise SyntaxViolation(f"{HISTORY_RETENTION} is a positive number of seconds")


def _grant(name: str, level: Level) -> Attribute:
    policy = Policy(grants=level, latest_wins=True, revoked_by=RevokedBy.REMOVAL)
    return Attribute(
        name, "reference", multi=True, legal_meta=("expiry",), facets=_GRANTS, policy=policy
    )


def _setting(revoked_by: RevokedBy) -> Policy:
    return Policy(is_setting=True, root_admin_only=True, latest_wins=True, revoked_by=revoked_by)


_OBEYED: Final = Policy(root_admin_only=True)
_PRIVATE: Final = Policy(hidden=True)
_LDAP_POLICIES: Final = {
    "host": _IDENTITY,  # where an account may sign in
    # Its searches run within other people's reads, at their cost.
    "memberURL": Policy(root_admin_only=True, always_shown=True, revoked_by=RevokedBy.REMOVAL),
    # Applications know an account by these, as by the GUID that only an admin may choose.
    **dict.fromkeys(("nsUniqueId", "ipaUniqueID", "objectGUID"), Policy(root_admin_only=True)),
    "homePhone": _PRIVATE,
    "homePostalAddress": _PRIVATE,
}


def _from_ldap(standard: LdapAttribute, policy: Policy) -> Attribute:
    syntax, equality, _ = standard.type
    return Attribute(
        PREFIX + standard.name,
        "string" if syntax == "binary" else syntax,
        multi=not standard.single_valued,
        caseless=equality.startswith(("caseIgnore", "telephone")),
        aliases=(transfer_name(standard),),
        facets=(STANDARD_FACET,),
        policy=policy,
    )


_ATTRIBUTES: Final = (
    Attribute(
        LOGIN,
        caseless=True,
        aliases=("uid",),
        facets=_ACCOUNT,
        policy=Policy(
            check=check_login, unique=Unique.EVERYWHERE, identity=True, bears_on_rights=True
        ),
    ),
    Attribute(
        DISABLED,
        "boolean",
        facets=_ACCOUNT,
        policy=Policy(
            identity=True,
            latest_wins=True,
            revoked_by=RevokedBy.TRUE,
            ends_sign_ins=lambda value, _: value == "true",
        ),
    ),
    Attribute(
        ACCOUNT_EXPIRES,
        "timestamp",
        facets=_ACCOUNT,
        policy=Policy(
            identity=True,
            latest_wins=True,
            revoked_by=RevokedBy.EARLIER_TIME,
            ends_sign_ins=lambda value, now_us: parse_timestamp(value) <= now_us,
        ),
    ),
    Attribute(
        PASSWORD,
        aliases=("userPassword",),
        facets=_ACCOUNT,
        policy=Policy(
            secret=True,
            takes_hash=True,
            root_admin_only=True,
            latest_wins=True,
            revoked_by=RevokedBy.SOMEONE_ELSE,
        ),
    ),
    Attribute(
        API_KEY,
        multi=True,
        facets=_ACCOUNT,
        policy=Policy(secret=True, latest_wins=True, revoked_by=RevokedBy.REMOVAL),
    ),
    Attribute(
        SSH_KEY,
        multi=True,
        aliases=("sshPublicKey",),
        facets=_ACCOUNT,
        policy=Policy(
            check=check_ssh_public_key,
            identity=True,
            self_service=True,
            revoked_by=RevokedBy.REMOVAL,
            adds_class=("user", "ldapPublicKey"),
        ),
    ),
    # On anything but a user it is a site's counter of the ids that it has given out.
    Attribute(
        UID_NUMBER,
        "integer",
        aliases=("uidNumber",),
        facets=_POSIX + _ANY_ENTRY,
        policy=Policy(
            unique=Unique.AMONG_USERS,
            root_admin_only=True,
            posix_id=True,
            adds_class=("user", "posixAccount"),
        ),
    ),
    # On anything but a group it is a primary group, which many share.
    Attribute(
        GID_NUMBER,
        "integer",
        aliases=("gidNumber",),
        facets=_POSIX + _TEAM + _ANY_ENTRY,
        policy=Policy(
            unique=Unique.AMONG_GROUPS,
            root_admin_only=True,
            posix_id=True,
            adds_class=("group", "posixGroup"),
        ),
    ),
    Attribute(HOME_DIRECTORY, aliases=("homeDirectory",), facets=_POSIX, policy=_IDENTITY),
    Attribute(LOGIN_SHELL, aliases=("loginShell",), facets=_POSIX, policy=_IDENTITY),
    Attribute(
        "Std-telephoneNumber",
        multi=True,
        caseless=True,
        aliases=("telephoneNumber",),
        facets=_CONTACT,
    ),
    Attribute("Std-title", multi=True, caseless=True, aliases=("title",), facets=_CONTACT),
    Attribute("Std-manager", "reference", aliases=("manager",), facets=_CONTACT),
    Attribute(
        "Std-employeeNumber",
        caseless=True,
        aliases=("employeeNumber",),
        facets=_CONTACT,
        policy=Policy(ties_to_source=True),
    ),
    Attribute(
        RDN_TYPE,
        caseless=True,
        facets=_LDAP_VIEW,
        policy=Policy(shows_with_name=True, changes_dn=True),
    ),
    Attribute(
        EXACT_RDN, facets=(STANDARD_FACET,), policy=Policy(shows_with_name=True, changes_dn=True)
    ),
    Attribute(LDAP_DEFINITION, facets=_LDAP_ORIGIN, policy=_ALWAYS_SHOWN),
    Attribute(
        LOCAL_MEMBER,
        multi=True,
        caseless=True,
        facets=(STANDARD_FACET,),
        policy=Policy(identity=True, always_shown=True, revoked_by=RevokedBy.REMOVAL),
    ),
    *(_from_ldap(one, _LDAP_POLICIES.get(one.name, ORDINARY)) for one in STORED),
    *(_from_ldap(one, _OBEYED) for one in OBEYED_BY_HOSTS),
    Attribute(COMMON_NAME, multi=True, caseless=True, facets=_LDAP_VIEW, policy=_ALWAYS_SHOWN),
    Attribute(
        OBJECT_CLASS,
        multi=True,
        caseless=True,
        facets=_LDAP_VIEW,
        policy=Policy(shows_with_name=True),
    ),
    _grant("Std-readers", Level.READ),
    _grant("Std-passwordResetters", Level.RESET),
    _grant("Std-writers", Level.WRITE),
    _grant("Std-admins", Level.ADMIN),
    Attribute(
        LDAP_SUFFIX,
        caseless=True,
        facets=_LDAP_CONFIG,
        policy=Policy(check=_check_suffix, always_shown=True),
    ),
    Attribute(
        HISTORY_RETENTION, "integer", facets=HISTORY_FACETS, policy=Policy(check=_check_retention)
    ),
    Attribute(BINARY, "boolean", facets=_ENCODING, policy=_ALWAYS_SHOWN),
    Attribute(HIDDEN, "boolean", facets=_ATTRIBUTE_RIGHTS, policy=_setting(RevokedBy.TRUE)),
    Attribute(
        OPENED_TO,
        "reference",
        multi=True,
        legal_meta=("expiry",),
        facets=_ATTRIBUTE_RIGHTS,
        policy=_setting(RevokedBy.REMOVAL),
    ),
    Attribute(SELF_SERVICE, "boolean", facets=_ATTRIBUTE_RIGHTS, policy=_setting(RevokedBy.FALSE)),
    Attribute(
        HANDLE,
        caseless=True,
        facets=_TEAM,
        policy=Policy(
            check=check_handle, unique=Unique.EVERYWHERE, root_admin_only=True, bears_on_rights=True
        ),
    ),
    Attribute(IMPORT_SOURCE, multi=True, facets=_ANY_ENTRY, policy=_MARK),
    Attribute(IMPORTED_FROM, facets=_ANY_ENTRY, policy=replace(_MARK, ties_to_source=True)),
    Attribute(DISABLED_BY_IMPORT, facets=_ACCOUNT, policy=_MARK),
    Attribute(IMPORTED_PASSWORD, facets=_ACCOUNT, policy=_RECEIPT),
    Attribute(IMPORTED_TOTP, facets=_ACCOUNT, policy=_RECEIPT),
    *SIGN_IN_ATTRIBUTES,
)

_LDAP_ENTRY: Final = (*_LDAP_VIEW, STANDARD_FACET)
_CLASSES: Final = (Class(OTHER_ENTRY, "CN", ("described", *_GRANTS, *_LDAP_ENTRY)),)

_EXTENSIONS: Final = (
    Extension("Std-onUser", "user", _ACCOUNT + _POSIX + _EMPLOYEE + _LDAP_ENTRY),
    Extension("Std-onGroup", "group", _TEAM + _GRANTS + _LDAP_ENTRY + POLICY_FACETS),
    Extension("Std-onUnit", "organizationalUnit", _GRANTS + _LDAP_ENTRY),
    Extension("Std-onRoot", "domainRoot", _GRANTS + _LDAP_ENTRY + POLICY_FACETS),
    Extension("Std-onComputer", "computer", _LDAP_ENTRY),
    Extension("Std-onFacet", "facetDefinition", _LDAP_ORIGIN),
    Extension(
        "Std-onConfiguration", "configuration", HISTORY_FACETS + _LDAP_CONFIG + PASSKEY_FACETS
    ),
    Extension(
        "Std-onAttribute", "attributeDefinition", _LDAP_ORIGIN + _ENCODING + _ATTRIBUTE_RIGHTS
    ),
)

_FACETS: Final = tuple(
    Facet(name, tuple(row.name for row in _ATTRIBUTES if name in row.facets))
    for name in dict.fromkeys(name for row in _ATTRIBUTES for name in row.facets)
)

STANDARD: Final[tuple[Definition, ...]] = (*_ATTRIBUTES, *_FACETS, *_CLASSES, *_EXTENSIONS)
