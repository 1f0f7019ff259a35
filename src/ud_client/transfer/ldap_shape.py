"""The mapping's rules for classes and naming values, over the entries of a file."""

from collections.abc import Hashable
from functools import cache, lru_cache

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.snapshot import Snapshot
from ud_client.transfer.tree import Entry
from ud_proto.mapping import shape
from ud_proto.mapping.standard_attributes import NAMING_TYPES, usual_spelling
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.standard import COMMON_NAME, EXACT_RDN, OBJECT_CLASS, RDN_TYPE


@lru_cache(maxsize=256)
def _kind(spelling: str) -> str:
    return usual_spelling(spelling).lower()


def complete_naming(entries: list[Entry], descriptions: set[str], catalogue: Catalogue) -> None:
    """Add the naming values that a file leaves out. Drop those that only repeat an entry's name,
    before an attribute is defined for them."""
    spellings = {_kind(description): description for description in descriptions}
    short_name = spellings.get("samaccountname")
    showing_names = set(filter(catalogue.names.shows_names, NAMING_TYPES))
    wire_names = cache(lambda kind: {one.name for one in catalogue.meanings(kind)})
    for entry in entries:
        if entry.record is None:
            continue
        attributes, kind = entry.record.attributes, _kind(entry.rdn.type)
        if entry.parent and kind != UNTYPED and (entry.rdn.others or entry.rdn.value != entry.name):
            for type_, value in (entry.rdn[:2], *entry.rdn.others):
                descriptions.add(description := spellings.setdefault(_kind(type_), _kind(type_)))
                attributes.setdefault(description, [value])
        if kind not in ("cn", UNTYPED, ""):
            description = spellings.setdefault(kind, kind)
            descriptions.add(description)
            # Where these replace stored values, ``trim`` drops the name instead.
            replaces = (
                entry.held
                and description in attributes
                and not entry.held.attributes.keys().isdisjoint(wire_names(kind))
            )
            values = attributes.setdefault(description, [entry.rdn.value])
            is_text = all(isinstance(value, str) for value in values)
            if kind in showing_names and is_text and not replaces:
                name = entry.name if entry.parent else entry.rdn.value
                texts = shape.naming_to_store(
                    kind, list(map(str, values)), entry.rdn.type, name, False
                )
                attributes[description] = [*texts]
                if not texts:
                    del attributes[description]
        if short_name in attributes and entry.class_ == "user":
            attributes.setdefault(spellings.setdefault("uid", "uid"), attributes[short_name])


class LdapShape:
    def __init__(self, catalogue: Catalogue, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._prefixes = {found.name: found.dn_prefix for found in catalogue.schema.classes}
        # By wire name, the attributes other than ``cn`` that show an entry's name.
        self._kinds = {
            definition.name: kind
            for kind in filter(catalogue.names.shows_names, NAMING_TYPES[1:])
            for definition in catalogue.meanings(kind)
        }
        # What trimming did to the first entry of each likeness. None drops the attribute.
        self._outcomes: dict[Hashable, list[tuple[str, list[str] | None]]] = {}

    def shown(self, entry: Entry, name: str) -> list[str]:
        """What LDAP shows of one attribute of an entry that exists."""
        assert entry.held
        held, rdn = entry.held.attributes, self._snapshot.rdn(entry.held)
        if kind := self._kinds.get(name):
            return [*shape.shown_naming(kind, held.get(name, ()), rdn.type, rdn.value, False)]
        return [*shape.shown_shape(entry.class_, held, rdn).get(name, held.get(name, ()))]

    def trim(self, entry: Entry, values: dict[str, list[str]]) -> None:
        """From the values that the entry should show, to those that it must store."""
        if (likeness := _likeness(entry, values)) is None:
            self._trim(entry, values)
        elif (outcome := self._outcomes.get(likeness)) is None:
            before = values.copy()
            self._trim(entry, values)
            self._outcomes[likeness] = [
                (name, values.get(name))
                for name in shape.SHAPE_ATTRIBUTES
                if values.get(name) != before.get(name)
            ]
        else:
            for name, texts in outcome:
                if texts is None:
                    del values[name]
                else:
                    values[name] = texts

    def _trim(self, entry: Entry, values: dict[str, list[str]]) -> None:
        prefix, rdn_type = self._prefixes[entry.class_], entry.rdn.type
        if entry.held and entry.parent and (rdn_type == UNTYPED or not entry.record):
            held_type = self._snapshot.rdn(entry.held).type
            rdn_type = shape.type_after_rename(held_type, rdn_type) if entry.former else held_type
        elif rdn_type == UNTYPED:
            rdn_type = shape.rdn_type_of(values, prefix)
        held = entry.held.attributes if entry.held else {}
        name = entry.name if entry.parent else entry.rdn.value
        shape.trim_shape(entry.class_, values, held, rdn_type, name)
        has_naming = (entry.changes or held) and not self._kinds.keys().isdisjoint(values)
        for attribute in self._kinds.keys() & values if has_naming else ():
            kind = self._kinds[attribute]
            values[attribute] = shape.naming_to_store(
                kind, values[attribute], rdn_type, name, False
            )
        is_named_here = entry.record or entry.former or not entry.held
        if entry.parent and is_named_here and entry.rdn.type != UNTYPED:
            for attribute, texts in shape.rdn_type_to_store(rdn_type, prefix).items():
                if texts or attribute in held or (entry.former and not entry.record):
                    values[attribute] = texts
            # A name is legal, so an RDN that is only its name needs no further look.
            rdn = entry.rdn
            is_name = name == rdn.value and not rdn.others
            exact = [] if is_name else shape.exact_rdn_to_store(rdn._replace(type=rdn_type), name)
            if exact or ((entry.former or entry.moves) and EXACT_RDN in held):
                values[EXACT_RDN] = exact


def _likeness(entry: Entry, values: dict[str, list[str]]) -> Hashable:
    """All that trimming a plain new entry depends on. None for any other entry."""
    type_, value, others = entry.rdn
    if entry.held or entry.changes or others or value != entry.name or RDN_TYPE in values:
        return None
    names = values.get(COMMON_NAME)
    if names and len(names) > 1:
        return None
    return entry.class_, type_, names == [value], tuple(values), *values.get(OBJECT_CLASS, ())
