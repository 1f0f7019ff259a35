"""The attribute types of the standard LDAP schemas: names, OIDs, syntaxes and equality rules.

The facts are from RFC 4512, 4519, 4523, 4524, 4530, 5020, 2079, 2798, 2307 and its "bis" draft,
the password policy draft, sudo's and OpenSSH's manuals, and applications' default settings.
"""

from typing import Final, NamedTuple

SYNTAX_ARC: Final = "1.3.6.1.4.1.1466.115.121.1"


class ValueType(NamedTuple):
    """``syntax`` is one of ours, or ``binary``. ``equality`` is empty where LDAP defines none."""

    syntax: str
    equality: str
    syntax_oid: str


class LdapAttribute(NamedTuple):
    """``names`` is space-separated, with the usual one first."""

    names: str
    oid: str
    type: ValueType
    single_valued: bool = False

    @property
    def name(self) -> str:
        return self.names.partition(" ")[0]


def _type(equality: str, number: int, syntax: str = "string") -> ValueType:
    return ValueType(syntax, equality, f"{SYNTAX_ARC}.{number}")


_TEXT, _EXACT = _type("caseIgnoreMatch", 15), _type("caseExactMatch", 15)
_ASCII, _EXACT_ASCII = _type("caseIgnoreIA5Match", 26), _type("caseExactIA5Match", 26)
_PRINTABLE, _DIGITS = _type("caseIgnoreMatch", 44), _type("numericStringMatch", 36)
_PHONE, _POSTAL = _type("telephoneNumberMatch", 50), _type("caseIgnoreListMatch", 41)
_INTEGER, _FLAG = _type("integerMatch", 27, "integer"), _type("booleanMatch", 7, "boolean")
_TIME, _OID = _type("generalizedTimeMatch", 24, "timestamp"), _type("objectIdentifierMatch", 38)
_OCTETS, _BLOB = _type("octetStringMatch", 40, "binary"), _type("", 5, "binary")
_JPEG = _type("", 28, "binary")
_CERTIFICATE, _REVOCATIONS = _type("", 8, "binary"), _type("", 9, "binary")
# A link follows its entry through renames. A DN is text, and may name anything anywhere.
_LINK, _DN = _type("distinguishedNameMatch", 12, "reference"), _type("distinguishedNameMatch", 12)
_ONE: Final = True

# These travel only with the ``;binary`` option (RFC 4523 §2).
_NEED_BINARY_OPTION: Final = {f"{SYNTAX_ARC}.{number}" for number in (8, 9, 10, 49)}

_X500, _PILOT, _INET = "2.5.4", "0.9.2342.19200300.100.1", "2.16.840.1.113730.3.1"
_NIS, _SUDO = "1.3.6.1.1.1.1", "1.3.6.1.4.1.15953.9.1"
_POLICY, _AD = "1.3.6.1.4.1.42.2.27.8.1", "1.2.840.113556.1.4"

_Row = tuple[str, str, ValueType] | tuple[str, str, ValueType, bool]

# Each of these is an attribute of ``Std``, which any entry can hold.
_STORED: Final[tuple[_Row, ...]] = (
    ("knowledgeInformation", f"{_X500}.2", _TEXT),
    ("serialNumber", f"{_X500}.5", _PRINTABLE),
    ("c countryName", f"{_X500}.6", _type("caseIgnoreMatch", 11), _ONE),
    ("l localityName", f"{_X500}.7", _TEXT),
    ("st stateOrProvinceName", f"{_X500}.8", _TEXT),
    ("street streetAddress", f"{_X500}.9", _TEXT),
    ("o organizationName", f"{_X500}.10", _TEXT),
    ("ou organizationalUnitName", f"{_X500}.11", _TEXT),
    ("searchGuide", f"{_X500}.14", _type("", 25)),
    ("businessCategory", f"{_X500}.15", _TEXT),
    ("postalAddress", f"{_X500}.16", _POSTAL),
    ("postalCode", f"{_X500}.17", _TEXT),
    ("postOfficeBox", f"{_X500}.18", _TEXT),
    ("physicalDeliveryOfficeName", f"{_X500}.19", _TEXT),
    ("telexNumber", f"{_X500}.21", _type("", 52)),
    ("teletexTerminalIdentifier", f"{_X500}.22", _type("", 51)),
    ("facsimileTelephoneNumber fax", f"{_X500}.23", _type("", 22)),
    ("x121Address", f"{_X500}.24", _DIGITS),
    ("internationalISDNNumber", f"{_X500}.25", _DIGITS),
    ("registeredAddress", f"{_X500}.26", _POSTAL),
    ("destinationIndicator", f"{_X500}.27", _PRINTABLE),
    ("preferredDeliveryMethod", f"{_X500}.28", _type("", 14), _ONE),
    ("presentationAddress", f"{_X500}.29", _type("", 43), _ONE),
    ("supportedApplicationContext", f"{_X500}.30", _OID),
    ("owner", f"{_X500}.32", _LINK),
    ("roleOccupant", f"{_X500}.33", _LINK),
    ("seeAlso", f"{_X500}.34", _DN),
    ("userCertificate", f"{_X500}.36", _CERTIFICATE),
    ("cACertificate", f"{_X500}.37", _CERTIFICATE),
    ("authorityRevocationList", f"{_X500}.38", _REVOCATIONS),
    ("certificateRevocationList", f"{_X500}.39", _REVOCATIONS),
    ("crossCertificatePair", f"{_X500}.40", _type("", 10, "binary")),
    ("initials", f"{_X500}.43", _TEXT),
    ("generationQualifier", f"{_X500}.44", _TEXT),
    ("x500UniqueIdentifier", f"{_X500}.45", _type("bitStringMatch", 6)),
    ("dnQualifier", f"{_X500}.46", _PRINTABLE),
    ("enhancedSearchGuide", f"{_X500}.47", _type("", 21)),
    ("houseIdentifier", f"{_X500}.51", _TEXT),
    ("supportedAlgorithms", f"{_X500}.52", _type("", 49, "binary")),
    ("deltaRevocationList", f"{_X500}.53", _REVOCATIONS),
    ("dmdName", f"{_X500}.54", _TEXT),
    ("pseudonym", f"{_X500}.65", _TEXT),
    ("labeledURI", "1.3.6.1.4.1.250.1.57", _EXACT),
    ("textEncodedORAddress", f"{_PILOT}.2", _TEXT),
    ("info", f"{_PILOT}.4", _TEXT),
    ("drink favouriteDrink", f"{_PILOT}.5", _TEXT),
    ("roomNumber", f"{_PILOT}.6", _TEXT),
    ("photo", f"{_PILOT}.7", _type("", 23, "binary")),
    ("userClass", f"{_PILOT}.8", _TEXT),
    ("host", f"{_PILOT}.9", _TEXT),
    ("documentIdentifier", f"{_PILOT}.11", _TEXT),
    ("documentTitle", f"{_PILOT}.12", _TEXT),
    ("documentVersion", f"{_PILOT}.13", _TEXT),
    ("documentAuthor", f"{_PILOT}.14", _DN),
    ("documentLocation", f"{_PILOT}.15", _TEXT),
    ("homePhone homeTelephoneNumber", f"{_PILOT}.20", _PHONE),
    ("secretary", f"{_PILOT}.21", _LINK),
    ("otherMailbox", f"{_PILOT}.22", _type("", 39)),
    ("dc domainComponent", f"{_PILOT}.25", _ASCII, _ONE),
    ("aRecord", f"{_PILOT}.26", _ASCII),
    ("mDRecord", f"{_PILOT}.27", _ASCII),
    ("mXRecord", f"{_PILOT}.28", _ASCII),
    ("nSRecord", f"{_PILOT}.29", _ASCII),
    ("sOARecord", f"{_PILOT}.30", _ASCII),
    ("cNAMERecord", f"{_PILOT}.31", _ASCII),
    ("associatedDomain", f"{_PILOT}.37", _ASCII),
    ("associatedName", f"{_PILOT}.38", _DN),
    ("homePostalAddress", f"{_PILOT}.39", _POSTAL),
    ("personalTitle", f"{_PILOT}.40", _TEXT),
    ("mobile mobileTelephoneNumber", f"{_PILOT}.41", _PHONE),
    ("pager pagerTelephoneNumber", f"{_PILOT}.42", _PHONE),
    ("co friendlyCountryName", f"{_PILOT}.43", _TEXT),
    ("uniqueIdentifier", f"{_PILOT}.44", _TEXT),
    ("organizationalStatus", f"{_PILOT}.45", _TEXT),
    ("buildingName", f"{_PILOT}.48", _TEXT),
    ("audio", f"{_PILOT}.55", _type("", 4, "binary")),
    ("documentPublisher", f"{_PILOT}.56", _TEXT),
    ("jpegPhoto", f"{_PILOT}.60", _JPEG),
    ("carLicense", f"{_INET}.1", _TEXT),
    ("departmentNumber", f"{_INET}.2", _TEXT),
    ("employeeType", f"{_INET}.4", _TEXT),
    ("thumbnailPhoto", f"{_INET}.35", _OCTETS),
    ("preferredLanguage", f"{_INET}.39", _TEXT, _ONE),
    ("userSMIMECertificate", f"{_INET}.40", _BLOB),
    ("gecos", f"{_NIS}.2", _ASCII, _ONE),
    ("shadowLastChange", f"{_NIS}.5", _INTEGER, _ONE),
    ("shadowMin", f"{_NIS}.6", _INTEGER, _ONE),
    ("shadowMax", f"{_NIS}.7", _INTEGER, _ONE),
    ("shadowWarning", f"{_NIS}.8", _INTEGER, _ONE),
    ("shadowInactive", f"{_NIS}.9", _INTEGER, _ONE),
    ("shadowFlag", f"{_NIS}.11", _INTEGER, _ONE),
    ("memberURL", f"{_INET}.198", _EXACT),
    ("nsUniqueId", f"{_INET}.542", _TEXT, _ONE),
    ("ipaUniqueID", "2.16.840.1.113730.3.8.3.1", _TEXT, _ONE),
    ("objectGUID", f"{_AD}.2", _OCTETS, _ONE),
)
# Likewise, but hosts obey them: whoever writes one may become root there.
_OBEYED_BY_HOSTS: Final[tuple[_Row, ...]] = (
    ("memberNisNetgroup", f"{_NIS}.13", _EXACT_ASCII),
    ("nisNetgroupTriple", f"{_NIS}.14", ValueType("string", "", "1.3.6.1.1.1.0.0")),
    ("ipServicePort", f"{_NIS}.15", _INTEGER, _ONE),
    ("ipServiceProtocol", f"{_NIS}.16", _TEXT),
    ("ipProtocolNumber", f"{_NIS}.17", _INTEGER, _ONE),
    ("oncRpcNumber", f"{_NIS}.18", _INTEGER, _ONE),
    ("ipHostNumber", f"{_NIS}.19", _ASCII),
    ("ipNetworkNumber", f"{_NIS}.20", _ASCII, _ONE),
    ("ipNetmaskNumber", f"{_NIS}.21", _ASCII, _ONE),
    ("macAddress", f"{_NIS}.22", _ASCII),
    ("bootParameter", f"{_NIS}.23", ValueType("string", "", "1.3.6.1.1.1.0.1")),
    ("bootFile", f"{_NIS}.24", _EXACT_ASCII),
    ("nisMapName", f"{_NIS}.26", _TEXT),
    ("nisMapEntry", f"{_NIS}.27", _EXACT_ASCII, _ONE),
    ("nisPublicKey", f"{_NIS}.28", _OCTETS, _ONE),
    ("nisDomain", f"{_NIS}.30", _ASCII),
    ("automountMapName", f"{_NIS}.31", _EXACT_ASCII, _ONE),
    ("automountKey", f"{_NIS}.32", _EXACT_ASCII, _ONE),
    ("automountInformation", f"{_NIS}.33", _EXACT_ASCII, _ONE),
    ("sudoUser", f"{_SUDO}.1", _EXACT),
    ("sudoHost", f"{_SUDO}.2", _EXACT_ASCII),
    ("sudoCommand", f"{_SUDO}.3", _EXACT_ASCII),
    ("sudoRunAs", f"{_SUDO}.4", _EXACT_ASCII),
    ("sudoOption", f"{_SUDO}.5", _EXACT_ASCII),
    ("sudoRunAsUser", f"{_SUDO}.6", _EXACT),
    ("sudoRunAsGroup", f"{_SUDO}.7", _EXACT),
    ("sudoNotBefore", f"{_SUDO}.8", _TIME),
    ("sudoNotAfter", f"{_SUDO}.9", _TIME),
    ("sudoOrder", f"{_SUDO}.10", _INTEGER),
)
# Each of these has a row of its own in ``base`` or ``standard``, or is derived, or is defined and
# empty: ldap3 refuses a name that the subschema lacks, and NOT of an undefined one matches nobody.
_OTHERS: Final[tuple[_Row, ...]] = (
    ("objectClass", f"{_X500}.0", _OID),
    ("cn commonName", f"{_X500}.3", _TEXT),
    ("sn", f"{_X500}.4", _TEXT),
    ("title", f"{_X500}.12", _TEXT),
    ("description", f"{_X500}.13", _TEXT),
    ("telephoneNumber", f"{_X500}.20", _PHONE),
    ("member", f"{_X500}.31", _LINK),
    ("userPassword", f"{_X500}.35", _type("octetStringMatch", 40)),
    ("name", f"{_X500}.41", _TEXT),
    ("givenName gn", f"{_X500}.42", _TEXT),
    ("distinguishedName", f"{_X500}.49", _LINK),
    ("uniqueMember", f"{_X500}.50", _type("uniqueMemberMatch", 34, "reference")),
    ("uid userid", f"{_PILOT}.1", _TEXT),
    ("mail rfc822Mailbox", f"{_PILOT}.3", _ASCII),
    ("manager", f"{_PILOT}.10", _LINK),
    ("employeeNumber", f"{_INET}.3", _TEXT),
    ("userPKCS12", f"{_INET}.216", _BLOB),  # it holds a private key, which readers would see
    ("displayName", f"{_INET}.241", _TEXT),
    ("nsAccountLock", f"{_INET}.610", _FLAG),
    ("uidNumber", f"{_NIS}.0", _INTEGER),
    ("gidNumber", f"{_NIS}.1", _INTEGER),
    ("homeDirectory", f"{_NIS}.3", _EXACT_ASCII),
    ("loginShell", f"{_NIS}.4", _EXACT_ASCII),
    ("shadowExpire", f"{_NIS}.10", _INTEGER),
    ("memberUid", f"{_NIS}.12", _ASCII),
    ("nisSecretKey", f"{_NIS}.29", _OCTETS),  # likewise
    ("sshPublicKey", "1.3.6.1.4.1.24552.500.1.1.1.13", _type("octetStringMatch", 40)),
    ("pwdChangedTime", f"{_POLICY}.16", _TIME),
    ("pwdAccountLockedTime", f"{_POLICY}.17", _TIME),
    ("pwdFailureTime", f"{_POLICY}.19", _TIME),
    ("pwdReset", f"{_POLICY}.22", _FLAG),
    ("pwdPolicySubentry", f"{_POLICY}.23", _LINK),
    ("pwdEndTime", f"{_POLICY}.28", _TIME),
    ("userAccountControl", f"{_AD}.8", _INTEGER),
    ("sAMAccountName", f"{_AD}.221", _TEXT),
    ("sAMAccountType", f"{_AD}.302", _INTEGER),
    ("userPrincipalName", f"{_AD}.656", _TEXT),
    ("objectCategory", f"{_AD}.782", _TEXT),
    ("pwdLastSet", f"{_AD}.96", _INTEGER),
    ("memberOf", "1.2.840.113556.1.2.102", _LINK),
    ("createTimestamp", "2.5.18.1", _TIME),
    ("modifyTimestamp", "2.5.18.2", _TIME),
    ("creatorsName", "2.5.18.3", _LINK),
    ("modifiersName", "2.5.18.4", _LINK),
    ("hasSubordinates", "2.5.18.9", _FLAG),
    ("subschemaSubentry", "2.5.18.10", _DN),
    ("entryUUID", "1.3.6.1.1.16.4", ValueType("string", "uuidMatch", "1.3.6.1.1.16.1")),
    ("entryDN", "1.3.6.1.1.20", _LINK),
)

STORED: Final = tuple(LdapAttribute(*row) for row in _STORED)
OBEYED_BY_HOSTS: Final = tuple(LdapAttribute(*row) for row in _OBEYED_BY_HOSTS)
STANDARD_ATTRIBUTES: Final = (*(LdapAttribute(*row) for row in _OTHERS), *STORED, *OBEYED_BY_HOSTS)

_BY_NAME: Final = {
    name.lower(): standard
    for standard in STANDARD_ATTRIBUTES
    for name in (*standard.names.split(), standard.oid)
}


def standard_attribute(name: str) -> LdapAttribute | None:
    """By any name that it has, or by its OID."""
    return _BY_NAME.get(name.lower())


def usual_type(description: str) -> str:
    """``commonName;lang-de`` as ``cn``: one lower-case name for all the spellings of a type."""
    kind = description.partition(";")[0].lower()
    return standard.name.lower() if (standard := _BY_NAME.get(kind)) else kind


def transfer_name(attribute: LdapAttribute) -> str:
    """The description under which its values are sent."""
    return attribute.name + ";binary" * (attribute.type.syntax_oid in _NEED_BINARY_OPTION)


_NATIVE_SYNTAXES: Final = {
    **{one.type.syntax_oid: one.type.syntax for one in STORED if one.type.syntax == "binary"},
    **{one.syntax_oid: one.syntax for one in (_INTEGER, _FLAG, _TIME)},
}


def value_type(equality: str, syntax_oid: str) -> ValueType:
    """How the values of an attribute that a site has defined are stored."""
    return ValueType(_NATIVE_SYNTAXES.get(syntax_oid, "string"), equality, syntax_oid)
