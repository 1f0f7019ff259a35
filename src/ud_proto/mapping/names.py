"""Which stored attributes an LDAP name means, and which names an attribute goes by."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Final

from ud_proto.mapping.account_states import SHOWN_STATES
from ud_proto.mapping.membership import MIRRORS
from ud_proto.mapping.shape import SHAPE_BY_LDAP_NAME
from ud_proto.mapping.standard_attributes import NAMING_TYPES, is_ldap_name, spellings
from ud_proto.mapping.standard_classes import ldap_name
from ud_proto.schema.ldap_attributes import standard_attribute
from ud_proto.schema.model import AttributeDef
from ud_proto.schema.shared_names import is_built_in, may_share, takes_writes

# Worked out from an object's place and history, and so never stored or imported.
DERIVED_NAMES: Final = (
    "name",
    "entryDN",
    "distinguishedName",
    "createTimestamp",
    "modifyTimestamp",
    "hasSubordinates",
    "subschemaSubentry",
)
_READ_ONLY: Final = frozenset(
    map(str.lower, (*DERIVED_NAMES, "entryUUID", "memberOf", *SHOWN_STATES))
)
_FIXED: Final = {
    name.lower(): wire_name
    for name, wire_name in (*SHAPE_BY_LDAP_NAME.items(), *dict.fromkeys(MIRRORS, "member").items())
}


def normalised(description: str) -> str:
    """Options have no order, and ``binary`` only asks for a transfer encoding (RFC 4522)."""
    base, *options = description.lower().split(";")
    return ";".join([base, *sorted(set(options) - {"binary"})])


class AttributeNames:
    """A name goes to the first that claims it: the view itself, a wire name, then an alias.

    Built-ins claim aliases first, and then the rest in the order given. The exception is a shared
    name (see ``schema.shared_names``), which means a built-in and one of the domain's own.
    """

    def __init__(self, definitions: Iterable[AttributeDef]) -> None:
        self._named: dict[str, AttributeDef] = {}
        self._shareable: dict[str, AttributeDef] = {}
        for definition in sorted(definitions, key=lambda one: not is_built_in(one.name)):
            self.add(definition)

    def add(self, definition: AttributeDef) -> None:
        self._named[definition.name.lower()] = definition
        oids = [definition.ldap_type.oid] if definition.ldap_type else []
        for oid in (oid for oid in oids if standard_attribute(oid) is None):
            self._named.setdefault(oid.lower(), definition)
        for alias in map(normalised, (*definition.aliases, ldap_name(definition.name))):
            is_open = is_built_in(definition.name) and may_share(alias, definition.policy)
            if is_open and alias not in self._named:
                self._shareable.setdefault(alias, definition)
            else:
                self._named.setdefault(alias, definition)

    def meanings(self, description: str) -> tuple[AttributeDef, ...]:
        """None, one, or for a shared name two. The first is the one that writes prefer."""
        key = normalised(description)
        keys = [key, *map(str.lower, spellings(key))]
        if keys[1] in _READ_ONLY:
            return ()
        if (fixed := _FIXED.get(keys[1])) and (key == keys[1] or key not in self._named):
            found = self._named.get(fixed.lower())
            return (found,) if found else ()
        own = next(filter(None, map(self._named.get, keys)), None)
        built_in = next(filter(None, map(self._shareable.get, keys)), None)
        pair = (built_in, own) if built_in and takes_writes(built_in.policy) else (own, built_in)
        return tuple(filter(None, pair))

    def names_of(self, definition: AttributeDef) -> list[str]:
        """Those that mean it and are legal in LDAP, the usual one first."""
        shaping = [name for name, held in SHAPE_BY_LDAP_NAME.items() if held == definition.name]
        aliases = sorted(definition.aliases, key=lambda alias: not self._names_entries(alias))
        if (
            definition.ldap_type
            and definition.ldap_type.name in aliases
            and not is_built_in(definition.name)
        ):
            aliases.sort(key=definition.ldap_type.name.__ne__)
        names = (*shaping, *aliases, ldap_name(definition.name))
        return [name for name in names if is_ldap_name(name) and definition in self.meanings(name)]

    def _names_entries(self, alias: str) -> bool:
        return alias.lower() in NAMING_TYPES and self.shows_names(alias)

    def shows_names(self, naming_type: str) -> bool:
        """Whether ``ou`` or the like can show an entry's name among its values."""
        return all(
            one.syntax == "string" and one.caseless and not one.binary
            for one in self.meanings(naming_type)[:1]
        )


def write_target(meanings: Sequence[AttributeDef], permitted: Container[str]) -> AttributeDef:
    """Which of a name's attributes takes new values. ``permitted`` has those, by GUID, that the
    object can hold."""
    return next((one for one in meanings if one.id in permitted), meanings[0])


def not_among(values: Iterable[str], shown: Iterable[str], key: Callable[[str], str]) -> list[str]:
    """A value that both attributes of a shared name hold is one value."""
    keys = set(map(key, shown))
    return [value for value in values if key(value) not in keys]
