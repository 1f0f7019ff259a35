"""How our classes appear among the object classes that LDAP applications expect."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Final

from ud_proto.schema.ldap_classes import STANDARD_CLASSES, UNIT
from ud_proto.schema.ldap_definitions import STRUCTURAL, LdapClass
from ud_proto.schema.policies import POLICIES
from ud_proto.schema.standard import OTHER_ENTRY

_BY_OID: Final = {standard.oid: standard for standard in STANDARD_CLASSES.values()}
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
_NATIVE_ORDER: Final = ("user", "group", UNIT, "computer")
_OTHER_NAMES: Final = {"container": UNIT, "builtindomain": UNIT, "nscontainer": UNIT}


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
    replaced = any(standard and standard.kind == STRUCTURAL for standard in known)
    usual = () if replaced else _USUAL.get(native, ())
    # Applications know these two by their LDAP classes alone: a sudo rule is no OU.
    is_unnamed = native == OTHER_ENTRY or (native == UNIT and replaced)
    names = {}
    for name in ("top", *usual, *stored, *marks, *(() if is_unnamed else (ldap_name(native),))):
        for link in chain_of(name):
            names[link.lower()] = link
    return tuple(names.values())


def chain_of(name: str) -> list[str]:
    """A class after its superiors, in its standard spelling if it has one."""
    standard = STANDARD_CLASSES.get(name.lower())
    if standard is None:
        return [name]
    return [*(chain_of(standard.superiors) if standard.superiors else ()), standard.name]


def known_class(name: str, sites: Mapping[str, LdapClass]) -> LdapClass | None:
    """By name or OID. ``sites`` has the classes that were imported."""
    return STANDARD_CLASSES.get(name.lower()) or _BY_OID.get(name) or sites.get(name.lower())


def with_superiors(classes: Iterable[str], sites: Mapping[str, LdapClass]) -> list[str]:
    """Each in its usual spelling. A site's class brings its superiors, to be stored beside it."""
    found: dict[str, str] = {}
    queue = list(classes)
    for name in queue:
        known = known_class(name, sites)
        spelled = known.name if known else name
        if spelled.lower() not in found:
            found[spelled.lower()] = spelled
            if known and spelled.lower() not in STANDARD_CLASSES:
                queue += known.superiors.split()
    return list(found.values())


def native_class(classes: Iterable[str]) -> str | None:
    """Our class for an entry with these LDAP classes, if any of them says."""
    names = {name.lower() for name in classes}
    if "computer" in names:  # Active Directory's computers are users too
        return "computer"
    natives = {STANDARD_CLASSES[name].native for name in names & STANDARD_CLASSES.keys()}
    natives |= {_OTHER_NAMES.get(name, name) for name in names}
    return next((native for native in _NATIVE_ORDER if native in natives), None)


def class_for(
    classes: Iterable[str],
    wire_names: Iterable[str],
    sites: Mapping[str, LdapClass],
    has_password: bool,
) -> str | None:
    """Like ``native_class``, but one of the domain's own comes first, as the most particular,
    and any other structural class that is known makes a plain entry, or with a password a user."""
    names = [ldap_name(name).lower() for name in classes]
    if hyphenated := {name for name in names if "-" in name}:
        for wire_name in wire_names:
            if ldap_name(wire_name).lower() in hyphenated:
                return wire_name
    known = (known_class(name, sites) for name in names)
    is_structural = any(one and one.kind == STRUCTURAL for one in known)
    other = "user" if has_password else OTHER_ENTRY
    return native_class(names) or (other if is_structural else None)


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
    own = (native, ldap_name(native))
    superiors = (name for chain in chains for name in chain[:-1])
    implied = set(map(str.lower, ("top", *own, *marked, *superiors)))
    needed = {chain[-1].lower(): chain[-1] for chain in chains if chain[-1].lower() not in implied}
    if native == UNIT and UNIT.lower() not in shown(needed) and [UNIT] in (c[-1:] for c in chains):
        needed[UNIT.lower()] = UNIT
    usual = shown(())
    unusual = [name for key, name in needed.items() if key not in usual]
    return tuple(sorted(unusual if shown(unusual) == shown(needed) else needed.values()))
