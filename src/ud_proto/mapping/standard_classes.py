"""The object classes that LDAP applications expect, and how ours appear among them."""

from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from ud_proto.schema.policies import POLICIES


class StandardClass(NamedTuple):
    """``native`` is our class for an entry of this one. Attribute lists are space-separated."""

    name: str
    oid: str
    kind: str
    superior: str = "top"
    native: str | None = None
    attributes: str = ""


_STRUCTURAL, _AUXILIARY = "STRUCTURAL", "AUXILIARY"
_PILOT, _NIS = "0.9.2342.19200300.100.4", "1.3.6.1.1.1.2"
_UNIT: Final = "organizationalUnit"
_ADDRESS: Final = (
    "street postOfficeBox postalCode postalAddress physicalDeliveryOfficeName st l "
    "telephoneNumber facsimileTelephoneNumber"
)

# From RFC 4512, 4519, 4524, 2798 and 2307, with the attributes that are in common use.
_CLASSES: Final = (
    StandardClass("top", "2.5.6.0", "ABSTRACT", "", None, "objectClass"),
    StandardClass(
        "person",
        "2.5.6.6",
        _STRUCTURAL,
        "top",
        "user",
        "cn sn userPassword telephoneNumber seeAlso description",
    ),
    StandardClass(
        "organizationalPerson", "2.5.6.7", _STRUCTURAL, "person", "user", f"title ou {_ADDRESS}"
    ),
    StandardClass(
        "inetOrgPerson",
        "2.16.840.1.113730.3.2.2",
        _STRUCTURAL,
        "organizationalPerson",
        "user",
        "businessCategory carLicense departmentNumber displayName employeeNumber employeeType "
        "givenName homePhone homePostalAddress initials jpegPhoto labeledURI mail manager mobile o "
        "pager preferredLanguage roomNumber secretary uid userCertificate",
    ),
    StandardClass("account", f"{_PILOT}.5", _STRUCTURAL, "top", "user", "uid description host"),
    StandardClass(
        "organizationalRole", "2.5.6.8", _STRUCTURAL, "top", "user", "cn roleOccupant description"
    ),
    StandardClass("applicationProcess", "2.5.6.11", _STRUCTURAL, "top", "user", "cn description"),
    StandardClass(
        "simpleSecurityObject", f"{_PILOT}.19", _AUXILIARY, "top", "user", "userPassword"
    ),
    StandardClass(
        "posixAccount",
        f"{_NIS}.0",
        _AUXILIARY,
        "top",
        "user",
        "cn uid uidNumber gidNumber homeDirectory loginShell gecos",
    ),
    StandardClass(
        "shadowAccount",
        f"{_NIS}.1",
        _AUXILIARY,
        "top",
        "user",
        "uid shadowLastChange shadowMin shadowMax shadowWarning shadowInactive "
        "shadowExpire shadowFlag",
    ),
    StandardClass(
        "ldapPublicKey", "1.3.6.1.4.1.24552.500.1.1.2.0", _AUXILIARY, "top", None, "sshPublicKey"
    ),
    StandardClass(
        "groupOfNames", "2.5.6.9", _STRUCTURAL, "top", "group", "cn member owner description"
    ),
    StandardClass(
        "groupOfUniqueNames",
        "2.5.6.17",
        _STRUCTURAL,
        "top",
        "group",
        "cn uniqueMember owner description",
    ),
    # Auxiliary as in rfc2307bis, so that it can stand beside groupOfNames.
    StandardClass(
        "posixGroup", f"{_NIS}.2", _AUXILIARY, "top", "group", "cn gidNumber memberUid description"
    ),
    StandardClass(_UNIT, "2.5.6.5", _STRUCTURAL, "top", _UNIT, f"ou description {_ADDRESS}"),
    StandardClass(
        "organization", "2.5.6.4", _STRUCTURAL, "top", _UNIT, f"o description {_ADDRESS}"
    ),
    StandardClass("country", "2.5.6.2", _STRUCTURAL, "top", _UNIT, "c description"),
    StandardClass("locality", "2.5.6.3", _STRUCTURAL, "top", _UNIT, "l st description"),
    StandardClass("domain", f"{_PILOT}.13", _STRUCTURAL, "top", _UNIT, "dc o description"),
    StandardClass("dcObject", "1.3.6.1.4.1.1466.344", _AUXILIARY, "top", None, "dc"),
    StandardClass(
        "device", "2.5.6.14", _STRUCTURAL, "top", "computer", "cn serialNumber owner description"
    ),
    StandardClass("uidObject", "1.3.6.1.1.3.1", _AUXILIARY, "top", None, "uid"),
    StandardClass("extensibleObject", "1.3.6.1.4.1.1466.101.120.111", _AUXILIARY),
    StandardClass(
        "subschema",
        "2.5.20.1",
        _AUXILIARY,
        "top",
        None,
        "attributeTypes objectClasses ldapSyntaxes matchingRules",
    ),
)
STANDARD_CLASSES: Final = {standard.name.lower(): standard for standard in _CLASSES}

_USUAL: Final = {
    "user": ("inetOrgPerson",),
    "group": ("groupOfNames",),
    "computer": ("device",),
    "domainRoot": ("domain", "dcObject"),
}
# By our class, the attributes whose presence adds a class.
MARKS: Final[dict[str, list[tuple[str, str]]]] = {}
for _name, _policy in POLICIES.items():
    if _policy.adds_class:
        MARKS.setdefault(_policy.adds_class[0], []).append((_name, _policy.adds_class[1]))
# A device with a password is a service account.
_NATIVE_ORDER: Final = ("user", "group", _UNIT, "computer")
_OTHER_NAMES: Final = {"container": _UNIT, "builtindomain": _UNIT, "nscontainer": _UNIT}


def ldap_name(wire_name: str) -> str:
    """A dot is not legal in an LDAP name. The last hyphen still marks where the namespace ends."""
    return wire_name.replace(".", "-")


@lru_cache(maxsize=1024)
def shown_classes(native: str, stored: tuple[str, ...], marks: tuple[str, ...]) -> tuple[str, ...]:
    """An entry's ``objectClass``, given its class, its ``Std-objectClass`` and its marks.

    A stored structural class replaces the usual one. Otherwise an imported service account
    would turn into an ``inetOrgPerson``, and so into a user of every application.
    """
    known = (STANDARD_CLASSES.get(name.lower()) for name in stored)
    replaced = any(standard and standard.kind == _STRUCTURAL for standard in known)
    usual = () if replaced else _USUAL.get(native, ())
    names = {}
    for name in ("top", *usual, *stored, *marks, ldap_name(native)):
        for link in chain_of(name):
            names[link.lower()] = link
    return tuple(names.values())


def chain_of(name: str) -> list[str]:
    """A class after its superiors, in its standard spelling if it has one."""
    standard = STANDARD_CLASSES.get(name.lower())
    if standard is None:
        return [name]
    return [*(chain_of(standard.superior) if standard.superior else ()), standard.name]


def native_class(classes: Iterable[str]) -> str | None:
    """Our class for an entry with these LDAP classes, if any of them says."""
    names = {name.lower() for name in classes}
    if "computer" in names:  # Active Directory's computers are users too
        return "computer"
    natives = {STANDARD_CLASSES[name].native for name in names & STANDARD_CLASSES.keys()}
    natives |= {_OTHER_NAMES.get(name, name) for name in names}
    return next((native for native in _NATIVE_ORDER if native in natives), None)


def class_for(classes: Iterable[str], wire_names: Iterable[str]) -> str | None:
    """Like ``native_class``, but one of the domain's own comes first, as the most particular."""
    names = [ldap_name(name).lower() for name in classes]
    if hyphenated := {name for name in names if "-" in name}:
        for wire_name in wire_names:
            if ldap_name(wire_name).lower() in hyphenated:
                return wire_name
    return native_class(names)


def marks(native: str, attributes: Container[str]) -> tuple[str, ...]:
    """The classes that an object gains by holding these attributes."""
    return tuple([mark for attribute, mark in MARKS.get(native, ()) if attribute in attributes])


def classes_to_store(native: str, classes: Iterable[str], marked: tuple[str, ...]) -> list[str]:
    """The fewest classes from which ``shown_classes`` gives all of these."""
    return list(_classes_to_store(native, tuple(classes), marked))


@lru_cache(maxsize=256)
def _classes_to_store(
    native: str, classes: tuple[str, ...], marked: tuple[str, ...]
) -> tuple[str, ...]:
    def shown(stored: Iterable[str]) -> set[str]:
        return set(map(str.lower, shown_classes(native, tuple(stored), marked)))

    chains = [chain_of(name) for name in classes]
    superiors = (name for chain in chains for name in chain[:-1])
    implied = set(map(str.lower, ("top", native, ldap_name(native), *marked, *superiors)))
    needed = {chain[-1].lower(): chain[-1] for chain in chains if chain[-1].lower() not in implied}
    usual = shown(())
    unusual = [name for key, name in needed.items() if key not in usual]
    return tuple(sorted(unusual if shown(unusual) == shown(needed) else needed.values()))
