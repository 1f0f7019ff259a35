"""The attribute types that LDAP applications name, whether or not this directory stores them.

One that nothing stores is still defined, and empty. ldap3 refuses to ask for a name that the
subschema lacks, and NOT of an undefined attribute matches nobody.
"""

import re
from typing import Final, NamedTuple


class StandardAttribute(NamedTuple):
    """``names`` is space-separated. ``syntax`` is one of ours, or ``binary``."""

    names: str
    oid: str
    syntax: str = "string"


_PILOT, _INET, _NIS = "0.9.2342.19200300.100.1", "2.16.840.1.113730.3.1", "1.3.6.1.1.1.1"
_POLICY, _AD = "1.3.6.1.4.1.42.2.27.8.1", "1.2.840.113556.1.4"

# From RFC 4512, 4519, 4524, 4530, 5020, 2798 and 2307, the password policy draft, and the few
# vendor attributes that applications' default settings use.
_ATTRIBUTES: Final = (
    ("objectClass", "2.5.4.0"),
    ("cn commonName", "2.5.4.3"),
    ("sn", "2.5.4.4"),
    ("serialNumber", "2.5.4.5"),
    ("c countryName", "2.5.4.6"),
    ("l localityName", "2.5.4.7"),
    ("st stateOrProvinceName", "2.5.4.8"),
    ("street streetAddress", "2.5.4.9"),
    ("o organizationName", "2.5.4.10"),
    ("ou organizationalUnitName", "2.5.4.11"),
    ("title", "2.5.4.12"),
    ("description", "2.5.4.13"),
    ("businessCategory", "2.5.4.15"),
    ("postalAddress", "2.5.4.16"),
    ("postalCode", "2.5.4.17"),
    ("postOfficeBox", "2.5.4.18"),
    ("physicalDeliveryOfficeName", "2.5.4.19"),
    ("telephoneNumber", "2.5.4.20"),
    ("facsimileTelephoneNumber fax", "2.5.4.23"),
    ("member", "2.5.4.31", "reference"),
    ("owner", "2.5.4.32", "reference"),
    ("roleOccupant", "2.5.4.33", "reference"),
    ("seeAlso", "2.5.4.34", "reference"),
    ("userPassword", "2.5.4.35", "binary"),
    ("userCertificate", "2.5.4.36", "binary"),
    ("name", "2.5.4.41"),
    ("givenName gn", "2.5.4.42"),
    ("initials", "2.5.4.43"),
    ("distinguishedName", "2.5.4.49", "reference"),
    ("uniqueMember", "2.5.4.50", "reference"),
    ("uid userid", f"{_PILOT}.1"),
    ("mail rfc822Mailbox", f"{_PILOT}.3"),
    ("roomNumber", f"{_PILOT}.6"),
    ("host", f"{_PILOT}.9"),
    ("manager", f"{_PILOT}.10", "reference"),
    ("homePhone homeTelephoneNumber", f"{_PILOT}.20"),
    ("secretary", f"{_PILOT}.21", "reference"),
    ("dc domainComponent", f"{_PILOT}.25"),
    ("homePostalAddress", f"{_PILOT}.39"),
    ("mobile mobileTelephoneNumber", f"{_PILOT}.41"),
    ("pager pagerTelephoneNumber", f"{_PILOT}.42"),
    ("jpegPhoto", f"{_PILOT}.60", "binary"),
    ("labeledURI", "1.3.6.1.4.1.250.1.57"),
    ("carLicense", f"{_INET}.1"),
    ("departmentNumber", f"{_INET}.2"),
    ("employeeNumber", f"{_INET}.3"),
    ("employeeType", f"{_INET}.4"),
    ("thumbnailPhoto", f"{_INET}.35", "binary"),
    ("preferredLanguage", f"{_INET}.39"),
    ("displayName", f"{_INET}.241"),
    ("nsAccountLock", f"{_INET}.610", "boolean"),
    ("uidNumber", f"{_NIS}.0", "integer"),
    ("gidNumber", f"{_NIS}.1", "integer"),
    ("gecos", f"{_NIS}.2"),
    ("homeDirectory", f"{_NIS}.3"),
    ("loginShell", f"{_NIS}.4"),
    ("shadowLastChange", f"{_NIS}.5", "integer"),
    ("shadowMin", f"{_NIS}.6", "integer"),
    ("shadowMax", f"{_NIS}.7", "integer"),
    ("shadowWarning", f"{_NIS}.8", "integer"),
    ("shadowInactive", f"{_NIS}.9", "integer"),
    ("shadowExpire", f"{_NIS}.10", "integer"),
    ("shadowFlag", f"{_NIS}.11", "integer"),
    ("memberUid", f"{_NIS}.12"),
    ("sshPublicKey", "1.3.6.1.4.1.24552.500.1.1.1.13"),
    ("pwdChangedTime", f"{_POLICY}.16", "timestamp"),
    ("pwdAccountLockedTime", f"{_POLICY}.17", "timestamp"),
    ("pwdFailureTime", f"{_POLICY}.19", "timestamp"),
    ("pwdReset", f"{_POLICY}.22", "boolean"),
    ("pwdPolicySubentry", f"{_POLICY}.23", "reference"),
    ("userAccountControl", f"{_AD}.8", "integer"),
    ("pwdLastSet", f"{_AD}.96", "integer"),
    ("memberOf", "1.2.840.113556.1.2.102", "reference"),
    ("createTimestamp", "2.5.18.1", "timestamp"),
    ("modifyTimestamp", "2.5.18.2", "timestamp"),
    ("creatorsName", "2.5.18.3", "reference"),
    ("modifiersName", "2.5.18.4", "reference"),
    ("hasSubordinates", "2.5.18.9", "boolean"),
    ("subschemaSubentry", "2.5.18.10"),
    ("entryUUID", "1.3.6.1.1.16.4"),
    ("entryDN", "1.3.6.1.1.20", "reference"),
)
STANDARD_ATTRIBUTES: Final = tuple(StandardAttribute(*row) for row in _ATTRIBUTES)

# The types whose value, on an entry that is named by one, is the entry's name.
NAMING_TYPES: Final = ("cn", "ou", "o", "dc", "l", "st", "c")


_DESCRIPTION: Final = re.compile("[A-Za-z][A-Za-z0-9-]*(?:;[A-Za-z0-9-]+)*")


def is_ldap_name(text: str) -> bool:
    """Whether it is an RFC 4512 attribute description: a keystring and any options."""
    return _DESCRIPTION.fullmatch(text) is not None


_BY_NAME: Final = {
    name.lower(): standard
    for standard in STANDARD_ATTRIBUTES
    for name in (*standard.names.split(), standard.oid)
}


def standard_attribute(name: str) -> StandardAttribute | None:
    """By any name that it has, or by its OID."""
    return _BY_NAME.get(name.lower())


def spellings(description: str) -> list[str]:
    """``commonName;lang-de`` as ``cn;lang-de`` and as itself: the usual one comes first."""
    kind, semicolon, options = description.partition(";")
    standard = standard_attribute(kind)
    return [name + semicolon + options for name in (standard.names.split() if standard else [kind])]


def usual_spelling(description: str) -> str:
    return spellings(description)[0]
