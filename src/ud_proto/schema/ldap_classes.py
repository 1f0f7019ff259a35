"""The object classes of the standard LDAP schemas, from the same sources as their attributes."""

from typing import Final

from ud_proto.schema.ldap_definitions import ABSTRACT, AUXILIARY, STRUCTURAL, LdapClass

UNIT: Final = "organizationalUnit"

_X500, _PILOT, _NIS = "2.5.6", "0.9.2342.19200300.100.4", "1.3.6.1.1.1.2"
_ADDRESS: Final = (
    "street postOfficeBox postalCode postalAddress physicalDeliveryOfficeName st l "
    "telephoneNumber facsimileTelephoneNumber x121Address registeredAddress destinationIndicator "
    "preferredDeliveryMethod telexNumber teletexTerminalIdentifier internationalISDNNumber"
)
_BODY: Final = f"description seeAlso businessCategory searchGuide {_ADDRESS}"
_THING: Final = "cn description seeAlso ou o l"
_GROUP: Final = "cn description seeAlso ou o owner businessCategory"
_AUTHORITY: Final = (
    "cACertificate certificateRevocationList authorityRevocationList crossCertificatePair"
)
_INET_ORG_PERSON: Final = (
    "audio businessCategory carLicense departmentNumber displayName employeeNumber employeeType "
    "givenName homePhone homePostalAddress initials jpegPhoto labeledURI mail manager mobile o "
    "pager photo preferredLanguage roomNumber secretary uid userCertificate userPKCS12 "
    "userSMIMECertificate x500UniqueIdentifier"
)
_PILOT_PERSON: Final = (
    "uid textEncodedORAddress mail drink roomNumber userClass homePhone homePostalAddress "
    "secretary personalTitle businessCategory otherMailbox mobile pager organizationalStatus"
)
_DOCUMENT: Final = (
    "documentIdentifier documentTitle documentVersion documentAuthor documentLocation "
    "documentPublisher"
)
_SHADOW: Final = (
    "shadowLastChange shadowMin shadowMax shadowWarning shadowInactive shadowExpire shadowFlag"
)
_SUDO: Final = (
    "sudoUser sudoHost sudoCommand sudoRunAs sudoRunAsUser sudoRunAsGroup sudoOption "
    "sudoNotBefore sudoNotAfter sudoOrder"
)


def _structural(
    name: str, oid: str, attributes: str, native: str | None = None, superior: str = "top"
) -> LdapClass:
    return LdapClass(name, oid, STRUCTURAL, superior, native, attributes)


def _auxiliary(name: str, oid: str, attributes: str, native: str | None = None) -> LdapClass:
    return LdapClass(name, oid, AUXILIARY, "top", native, attributes)


_CLASSES: Final = (
    LdapClass("top", f"{_X500}.0", ABSTRACT, "", None, "objectClass"),
    # Users
    _structural(
        "person", f"{_X500}.6", "cn sn userPassword telephoneNumber seeAlso description", "user"
    ),
    _structural("organizationalPerson", f"{_X500}.7", f"title ou {_ADDRESS}", "user", "person"),
    _structural("residentialPerson", f"{_X500}.10", _ADDRESS, "user", "person"),
    _structural("pilotPerson", f"{_PILOT}.4", _PILOT_PERSON, "user", "person"),
    _structural(
        "inetOrgPerson", "2.16.840.1.113730.3.2.2", _INET_ORG_PERSON, "user", "organizationalPerson"
    ),
    _structural("account", f"{_PILOT}.5", "uid description seeAlso l o ou host", "user"),
    _structural("organizationalRole", f"{_X500}.8", f"{_THING} roleOccupant {_ADDRESS}", "user"),
    _structural("applicationProcess", f"{_X500}.11", _THING, "user"),
    _auxiliary("simpleSecurityObject", f"{_PILOT}.19", "userPassword", "user"),
    _auxiliary(
        "posixAccount",
        f"{_NIS}.0",
        "cn uid uidNumber gidNumber homeDirectory loginShell gecos",
        "user",
    ),
    _auxiliary("shadowAccount", f"{_NIS}.1", f"uid {_SHADOW}", "user"),
    _auxiliary("ldapPublicKey", "1.3.6.1.4.1.24552.500.1.1.2.0", "sshPublicKey"),
    # Groups. posixGroup is auxiliary as in rfc2307bis, so that it can stand beside the others.
    _structural("groupOfNames", f"{_X500}.9", f"{_GROUP} member", "group"),
    _structural("groupOfUniqueNames", f"{_X500}.17", f"{_GROUP} uniqueMember", "group"),
    _structural("groupOfMembers", f"{_NIS}.18", f"{_GROUP} member", "group"),
    _structural("groupOfURLs", "2.16.840.1.113730.3.2.33", f"{_GROUP} memberURL", "group"),
    _auxiliary("posixGroup", f"{_NIS}.2", "cn gidNumber memberUid description", "group"),
    # Containers and computers
    _structural(UNIT, f"{_X500}.5", f"ou {_BODY}", UNIT),
    _structural("organization", f"{_X500}.4", f"o {_BODY}", UNIT),
    _structural("country", f"{_X500}.2", "c description searchGuide", UNIT),
    _structural("friendlyCountry", f"{_PILOT}.18", "co", UNIT, "country"),
    _structural("locality", f"{_X500}.3", "l st street description seeAlso searchGuide", UNIT),
    _structural("domain", f"{_PILOT}.13", f"dc o associatedName {_BODY}", UNIT),
    _structural(
        "dNSDomain",
        f"{_PILOT}.15",
        "aRecord mDRecord mXRecord nSRecord sOARecord cNAMERecord",
        UNIT,
        "domain",
    ),
    _structural("rFC822localPart", f"{_PILOT}.14", "cn sn", UNIT, "domain"),
    _auxiliary("dcObject", "1.3.6.1.4.1.1466.344", "dc"),
    _auxiliary("domainRelatedObject", f"{_PILOT}.17", "associatedDomain"),
    _structural("device", f"{_X500}.14", f"{_THING} serialNumber owner", "computer"),
    # The rest of core and cosine
    _structural(
        "applicationEntity",
        f"{_X500}.12",
        f"{_THING} presentationAddress supportedApplicationContext",
    ),
    _structural("dSA", f"{_X500}.13", "knowledgeInformation", None, "applicationEntity"),
    _structural("dmd", f"{_X500}.20", f"dmdName {_BODY}"),
    _structural("cRLDistributionPoint", f"{_X500}.19", f"cn deltaRevocationList {_AUTHORITY}"),
    _structural("document", f"{_PILOT}.6", f"{_THING} {_DOCUMENT}"),
    _structural("room", f"{_PILOT}.7", "cn roomNumber description seeAlso telephoneNumber"),
    _structural("documentSeries", f"{_PILOT}.9", f"{_THING} telephoneNumber"),
    _auxiliary("strongAuthenticationUser", f"{_X500}.15", "userCertificate"),
    _auxiliary("certificationAuthority", f"{_X500}.16", _AUTHORITY),
    _auxiliary("userSecurityInformation", f"{_X500}.18", "supportedAlgorithms"),
    _auxiliary("pkiUser", f"{_X500}.21", "userCertificate"),
    _auxiliary("pkiCA", f"{_X500}.22", _AUTHORITY),
    _auxiliary("deltaCRL", f"{_X500}.23", "deltaRevocationList"),
    _auxiliary("labeledURIObject", "1.3.6.1.4.1.250.3.15", "labeledURI"),
    _auxiliary("uidObject", "1.3.6.1.1.3.1", "uid"),
    _auxiliary("extensibleObject", "1.3.6.1.4.1.1466.101.120.111", ""),
    _auxiliary("subschema", "2.5.20.1", "attributeTypes objectClasses ldapSyntaxes matchingRules"),
    # What hosts read
    _structural("ipService", f"{_NIS}.3", "cn ipServicePort ipServiceProtocol description"),
    _structural("ipProtocol", f"{_NIS}.4", "cn ipProtocolNumber description"),
    _structural("oncRpc", f"{_NIS}.5", "cn oncRpcNumber description"),
    _auxiliary("ipHost", f"{_NIS}.6", "cn ipHostNumber l description manager"),
    _structural(
        "ipNetwork", f"{_NIS}.7", "cn ipNetworkNumber ipNetmaskNumber l description manager"
    ),
    _structural("nisNetgroup", f"{_NIS}.8", "cn nisNetgroupTriple memberNisNetgroup description"),
    _structural("nisMap", f"{_NIS}.9", "nisMapName description"),
    _structural("nisObject", f"{_NIS}.10", "cn nisMapEntry nisMapName description"),
    _auxiliary("ieee802Device", f"{_NIS}.11", "macAddress"),
    _auxiliary("bootableDevice", f"{_NIS}.12", "bootFile bootParameter"),
    _auxiliary("nisKeyObject", f"{_NIS}.14", "cn nisPublicKey nisSecretKey uidNumber description"),
    _auxiliary("nisDomainObject", f"{_NIS}.15", "nisDomain"),
    # With ou and cn too, by which autofs's own schema names them.
    _structural("automountMap", f"{_NIS}.16", "automountMapName ou description"),
    _structural("automount", f"{_NIS}.17", "automountKey cn automountInformation description"),
    _structural("sudoRole", "1.3.6.1.4.1.15953.9.2.1", f"cn description {_SUDO}"),
)
STANDARD_CLASSES: Final = {standard.name.lower(): standard for standard in _CLASSES}
