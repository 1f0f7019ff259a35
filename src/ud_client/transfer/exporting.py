"""The directory as LDIF, CSV or JSON Lines."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import TextIO

from ud_client.calls import fetch
from ud_client.steps import Steps
from ud_client.targets import Target, read_target, resolve
from ud_client.transfer.carried_schema import carry
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import BASE64_OPTION, HIDDEN_OPTION, to_cell
from ud_client.transfer.csv_columns import EXPORT_START
from ud_client.transfer.desired_state import ValueMeta
from ud_client.transfer.excerpt import take_excerpt
from ud_client.transfer.foreign import META_TYPE, SCHEMA_TYPE
from ud_client.transfer.placement import class_of
from ud_client.transfer.snapshot import Snapshot, exact_rdn_of, is_within, parent_path
from ud_proto.api.converters import encode, to_json_value
from ud_proto.api.payloads import ObjectPayload, SearchHit
from ud_proto.mapping.ldif import write_entry
from ud_proto.mapping.names import not_among
from ud_proto.mapping.shape import (
    SHAPE_ATTRIBUTES,
    SHAPE_BY_LDAP_NAME,
    shown_naming,
    shown_shape,
)
from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.mapping.standard_classes import ldap_name
from ud_proto.mapping.values import TO_LDAP
from ud_proto.naming import Rdn, parse_dn
from ud_proto.naming.ldap_dns import spell_dn
from ud_proto.schema.matching import ldap_syntax, rule_of
from ud_proto.schema.policies import BOOKKEEPING, UNAUDITED
from ud_proto.schema.standard import OTHER_ENTRY

_Spell = Callable[[SearchHit], str]

_BORN_WITH_DOMAIN = ("/LostAndFound", "/Domain Controllers")


def take_export(base: Target = "/", filter_: str | None = None) -> Steps["Export"]:
    """Read what ``base`` holds, or as much of it as matches ``filter_``."""
    chosen, snapshot = yield from take_excerpt((yield from resolve(base)), filter_)
    export = Export(snapshot)
    with_meta = {found.name for found in snapshot.schema.attributes if found.legal_meta}
    for found in sorted(chosen, key=lambda one: one.path.lower().split("/")):
        # A search gives no metadata, and a membership without its expiry would never end.
        if export.include(found) and not with_meta.isdisjoint(found.attributes):
            export.take_meta((yield from fetch(ObjectPayload, "GET", read_target(found))))
    return export


class Export:
    """``objects`` has parents first. ``left_out`` counts by reason."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.objects: list[SearchHit] = []
        self.left_out: Counter[str] = Counter()
        self.carries_schema = True
        self.snapshot, self.catalogue = snapshot, Catalogue(snapshot)
        self._meta: dict[str, list[ValueMeta]] = {}
        self._facets = {facet.id: facet.name for facet in snapshot.schema.facets}
        self._descriptions = {
            name: self.catalogue.description(found)
            for name, found in self.catalogue.attributes.items()
        }
        definitions, names = self.catalogue.definitions, self.catalogue.names
        self._syntaxes = {name: ldap_syntax(one) for name, one in definitions.items()}
        self._ldap_names = {
            name: next(iter(names.names_of(one)), ldap_name(name))
            for name, one in definitions.items()
        }
        self._showing_names = set(filter(names.shows_names, NAMING_TYPES))
        self._dn = cache(self._spell_dn)

    def include(self, found: SearchHit) -> bool:
        if is_within(found.path, "/Configuration") or (
            found.path in _BORN_WITH_DOMAIN and not found.attributes
        ):
            return False
        if "machineKey" in found.attributes:
            self.left_out["replicas' machine objects"] += 1
            return False
        self.objects.append(found)
        _drop_own_records(found)
        return True

    def take_meta(self, whole: ObjectPayload) -> None:
        """Values and their metadata are taken from one reading, so that they agree."""
        found = self.objects[-1]
        found.attributes = {
            one.name: [v.value for v in one.values] for one in whole.attributes if one.values
        }
        _drop_own_records(found)
        self._meta[found.id] = [
            ValueMeta(attribute.name, value.value, value.meta)
            for attribute in whole.attributes
            for value in attribute.values
            if value.meta
        ]

    def meta_of(self, found: SearchHit) -> Sequence[ValueMeta]:
        return self._meta.get(found.id, ())

    def write_json_lines(self, file: TextIO) -> None:
        for found in self.objects:
            meta = {"meta": self._meta[found.id]} if self._meta.get(found.id) else {}
            file.write(encode(to_json_value(found) | meta).decode() + "\n")

    def write_ldif(self, file: TextIO) -> None:
        carried = carry(self.snapshot, self._dn) if self.carries_schema else None
        for found in self.objects:
            attributes = self.ldap_entry(found)
            attributes["entryUUID"] = [found.id]
            if carried:
                attributes[SCHEMA_TYPE], carried = [encode(carried).decode()], None
            file.write(write_entry(self._dn(found.path), attributes))

    def write_csv(self, file: TextIO) -> None:
        """References share a cell, one a line. Other attributes repeat their column."""
        rows, widths = [], Counter[str]()
        hidden = {found.name for found in self.snapshot.schema.attributes if found.hidden}
        for found in self.objects:
            row = {}
            for name, texts in self._values(found, lambda other: other.path):
                description, syntax = self._descriptions.get(name, name), self._syntaxes.get(name)
                if syntax == "binary":
                    description += BASE64_OPTION
                if name in hidden:
                    description += HIDDEN_OPTION
                row[description] = ["\n".join(texts)] if syntax in (None, "reference") else texts
            if meta := self._meta_lines(found, lambda other: other.path, self._descriptions):
                row[META_TYPE] = ["\n".join(meta)]
            for description, texts in row.items():
                widths[description] = max(widths[description], len(texts))
            rows.append(row)
        columns = sorted(widths.items(), key=lambda column: column[0].lower())
        # The mark tells Excel that this is UTF-8.
        file.write("\ufeff")
        writer = csv.writer(file)
        headings = [to_cell(name) for name, width in columns for _ in range(width)]
        writer.writerow([*EXPORT_START, *headings])
        for found, row in zip(self.objects, rows, strict=True):
            cells = [to_cell(found.path), found.class_, found.id]
            for name, width in columns:
                texts = row.get(name, [])
                cells += [*map(to_cell, texts), *[""] * (width - len(texts))]
            writer.writerow(cells)

    def ldap_entry(self, found: SearchHit) -> dict[str, Sequence[str]]:
        """What ``*`` returns, and the values' metadata.

        ``memberUid`` and ``uniqueMember`` are left out. Import joins them to ``member``, so they
        would keep a member whose line was deleted from the file.
        """
        rdn = self.rdn_of(found)
        shape = shown_shape(found.class_, found.attributes, rdn)
        entry = {name: shape[held] for name, held in reversed(SHAPE_BY_LDAP_NAME.items())}
        classes = tuple(entry["objectClass"])
        entry["objectClass"] = _listed_classes(found.class_, classes, is_root=found.path == "/")
        for name, texts in self._values(found, self.dn_of):
            if name not in SHAPE_ATTRIBUTES:
                if convert := TO_LDAP.get(self._syntaxes.get(name, "")):
                    texts = list(map(convert, texts))
                description = self._ldap_names.get(name, name)
                if description in entry:
                    entry[description] = self._joined(description, name, texts, entry[description])
                else:
                    entry[description] = texts
        if (kind := rdn.type.lower()) in self._showing_names:
            spelled = next((one for one in entry if one.lower() == kind), kind)
            entry[spelled] = shown_naming(kind, entry.get(spelled, ()), rdn.type, rdn.value, False)
        entry[META_TYPE] = self._meta_lines(found, self.dn_of, self._ldap_names)
        return {description: texts for description, texts in entry.items() if texts}

    def _joined(
        self, description: str, name: str, texts: Sequence[str], others: Sequence[str]
    ) -> list[str]:
        """The values of the two attributes of a shared name, as the first meaning compares them."""
        first = self.catalogue.meanings(description)[0]
        leading, rest = (texts, others) if first.name == name else (others, texts)
        return [*leading, *not_among(rest, leading, rule_of(first).key)]

    def _values(self, found: SearchHit, spell: _Spell) -> Iterator[tuple[str, list[str]]]:
        """By wire name, with each reference as ``spell`` gives its target."""
        for name, texts in found.attributes.items():
            spelled = [
                text for value in texts if (text := self._spelled(name, value, spell)) is not None
            ]
            if lost := len(texts) - len(spelled):
                self.left_out["references to objects that are deleted or unreadable"] += lost
            if spelled:
                yield name, spelled

    def _meta_lines(
        self, found: SearchHit, spell: _Spell, descriptions: Mapping[str, str]
    ) -> list[str]:
        """Each names its value by the stored form, or a reference as ``spell`` does."""
        return [
            encode(ValueMeta(descriptions[one.attribute], text, one.meta)).decode()
            for one in self.meta_of(found)
            if (text := self._spelled(one.attribute, one.value, spell)) is not None
        ]

    def _spelled(self, name: str, value: str, spell: _Spell) -> str | None:
        attribute = self.catalogue.attributes.get(name)
        if attribute is None or attribute.syntax != "reference":
            return value
        if name == "attachedFacets":
            return self._facets.get(value)
        target = self.snapshot.objects.get(value)
        return spell(target) if target else None

    def dn_of(self, found: SearchHit) -> str:
        return self._dn(found.path)

    def rdn_of(self, found: SearchHit) -> Rdn:
        if found.path == "/":
            return next(iter(parse_dn(self.snapshot.suffix)), Rdn("", ""))
        snapshot, rdn = self.snapshot, self.snapshot.rdn(found)
        parent = snapshot.at(parent_path(found.path)) if exact_rdn_of(found) else None
        if parent and len(snapshot.claimants(parent, rdn)) > 1:  # a file cannot have a DN twice
            return Rdn(rdn.type, found.path.rpartition("/")[2])
        return rdn

    def _spell_dn(self, path: str) -> str:
        if path == "/":
            return self.snapshot.suffix
        found = self.snapshot.at(path)
        # A reader of one subtree may not see its ancestors, which are most often OUs.
        rdn = self.rdn_of(found) if found else Rdn("OU", path.rpartition("/")[2])
        return spell_dn([rdn], self._dn(parent_path(path)))


def _drop_own_records(found: SearchHit) -> None:
    """Signing in and importing write them, so a file would have an old value to put back."""
    for name in (*UNAUDITED, *BOOKKEEPING):
        found.attributes.pop(name, None)


@lru_cache(maxsize=1024)
def _listed_classes(class_: str, shown: tuple[str, ...], is_root: bool) -> Sequence[str]:
    # Other servers do not know our own class names, so one is given only where it is needed.
    standard = [name for name in shown if name != class_]
    is_implied = is_root or class_of(standard, (), False, {}) == class_
    if class_ == OTHER_ENTRY and not is_implied:
        return [*shown, class_]
    return standard if is_implied and class_ != "organizationalUnit" else shown
