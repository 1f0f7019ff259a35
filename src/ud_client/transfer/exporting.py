"""The directory as LDIF, CSV or JSON Lines."""

import csv
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TextIO

from ud_client.calls import fetch
from ud_client.steps import Steps
from ud_client.targets import Target, read_target, resolve
from ud_client.transfer.carried_schema import carry
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_cells import BASE64_OPTION, to_cell
from ud_client.transfer.desired_state import ValueMeta
from ud_client.transfer.excerpt import take_excerpt
from ud_client.transfer.foreign import META_TYPE, SCHEMA_TYPE
from ud_client.transfer.ldap_shape import SHAPE, marks
from ud_client.transfer.placement import class_of
from ud_client.transfer.snapshot import Snapshot, is_within, parent_path
from ud_proto.api.converters import encode, to_json_value
from ud_proto.api.payloads import ObjectPayload, SearchHit
from ud_proto.mapping.ldif import LdifValue, write_entry
from ud_proto.mapping.standard_attributes import NAMING_TYPES
from ud_proto.mapping.standard_classes import shown_classes
from ud_proto.naming import escape_dn_value, parse_dn
from ud_proto.schema.standard import COMMON_NAME, OBJECT_CLASS, RDN_TYPE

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
        self._snapshot, self._catalogue = snapshot, Catalogue(snapshot)
        self._meta: dict[str, list[ValueMeta]] = {}
        self._prefixes = {found.name: found.dn_prefix or "CN" for found in snapshot.schema.classes}
        self._facets = {facet.id: facet.name for facet in snapshot.schema.facets}
        self._descriptions = {
            name: self._catalogue.description(found)
            for name, found in self._catalogue.attributes.items()
        }
        self._binary = {self._descriptions[name] for name in self._catalogue.binary}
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
        return True

    def take_meta(self, whole: ObjectPayload) -> None:
        """Values and their metadata are taken from one reading, so that they agree."""
        found = self.objects[-1]
        found.attributes = {
            one.name: [v.value for v in one.values] for one in whole.attributes if one.values
        }
        self._meta[found.id] = [
            ValueMeta(attribute.name, value.value, value.meta)
            for attribute in whole.attributes
            for value in attribute.values
            if value.meta
        ]

    def write_json_lines(self, file: TextIO) -> None:
        for found in self.objects:
            meta = {"meta": self._meta[found.id]} if self._meta.get(found.id) else {}
            file.write(encode(to_json_value(found) | meta).decode() + "\n")

    def write_ldif(self, file: TextIO) -> None:
        carried = carry(self._snapshot) if self.carries_schema else None
        for found in self.objects:
            attributes: dict[str, list[LdifValue]] = {"objectClass": [*self._classes(found)]}
            for description, texts in self._values(
                found, lambda other: self._dn(other.path), SHAPE
            ):
                attributes[description] = (
                    [*map(b64decode, texts)] if description in self._binary else [*texts]
                )
            self._add_naming(found, attributes)
            attributes["entryUUID"] = [found.id]
            if carried:
                attributes[SCHEMA_TYPE], carried = [encode(carried).decode()], None
            file.write(write_entry(self._dn(found.path), attributes))

    def write_csv(self, file: TextIO) -> None:
        """References share a cell, one a line. Other attributes repeat their column."""
        rows, widths = [], Counter[str]()
        for found in self.objects:
            row = {}
            for description, texts in self._values(found, lambda other: other.path, ()):
                attribute = self._catalogue.find(description)
                if description in self._binary:
                    description += BASE64_OPTION
                is_list = attribute is None or attribute.syntax == "reference"
                row[description] = ["\n".join(texts)] if is_list else texts
                widths[description] = max(widths[description], len(row[description]))
            rows.append(row)
        columns = sorted(widths.items(), key=lambda column: column[0].lower())
        # The mark tells Excel that this is UTF-8.
        file.write("\ufeff")
        writer = csv.writer(file)
        headings = [to_cell(name) for name, width in columns for _ in range(width)]
        writer.writerow(["path", "class", "id", *headings])
        for found, row in zip(self.objects, rows, strict=True):
            cells = [to_cell(found.path), found.class_, found.id]
            for name, width in columns:
                texts = row.get(name, [])
                cells += [*map(to_cell, texts), *[""] * (width - len(texts))]
            writer.writerow(cells)

    def _values(
        self, found: SearchHit, spell: Callable[[SearchHit], str], skipped: tuple[str, ...]
    ) -> Iterator[tuple[str, list[str]]]:
        """By description, with each reference as ``spell`` gives its target."""
        for name, texts in found.attributes.items():
            if name not in skipped:
                spelled = [
                    text
                    for value in texts
                    if (text := self._spelled(name, value, spell)) is not None
                ]
                if lost := len(texts) - len(spelled):
                    self.left_out["references to objects that are deleted or unreadable"] += lost
                if spelled:
                    yield self._descriptions.get(name, name), spelled
        meta = [
            encode(ValueMeta(self._descriptions[one.attribute], text, one.meta)).decode()
            for one in self._meta.get(found.id, ())
            if (text := self._spelled(one.attribute, one.value, spell)) is not None
        ]
        if meta:
            yield META_TYPE, meta

    def _spelled(self, name: str, value: str, spell: Callable[[SearchHit], str]) -> str | None:
        attribute = self._catalogue.attributes.get(name)
        if attribute is None or attribute.syntax != "reference":
            return value
        if name == "attachedFacets":
            return self._facets.get(value)
        target = self._snapshot.objects.get(value)
        return spell(target) if target else None

    def _classes(self, found: SearchHit) -> Sequence[str]:
        stored = tuple(found.attributes.get(OBJECT_CLASS, ()))
        marked = marks(found.class_, found.attributes)
        return _listed_classes(found.class_, stored, marked, is_root=found.path == "/")

    def _add_naming(self, found: SearchHit, attributes: dict[str, list[LdifValue]]) -> None:
        if COMMON_NAME in found.attributes:
            attributes["cn"] = [*found.attributes[COMMON_NAME]]
        elif self._prefixes.get(found.class_) == "CN" and found.path != "/":
            attributes["cn"] = [found.path.rpartition("/")[2]]
        for rdn in parse_dn(self._dn(found.path))[:1]:
            if rdn.type.lower() in NAMING_TYPES:
                attributes.setdefault(rdn.type.lower(), [rdn.value])

    def _spell_dn(self, path: str) -> str:
        if path == "/":
            return self._snapshot.suffix
        found = self._snapshot.at(path)
        # A reader of one subtree may not see its ancestors, which are most often OUs.
        kind = (
            found.attributes.get(RDN_TYPE, [self._prefixes.get(found.class_, "CN")])[0]
            if found
            else "OU"
        )
        rdn = f"{kind}={escape_dn_value(path.rpartition('/')[2])}"
        return ",".join(filter(None, [rdn, self._dn(parent_path(path))]))


@lru_cache(maxsize=1024)
def _listed_classes(
    class_: str, stored: tuple[str, ...], marked: tuple[str, ...], is_root: bool
) -> Sequence[str]:
    shown = shown_classes(class_, stored, marked)
    # Other servers do not know our own class names, so one is given only where it is needed.
    standard = [name for name in shown if name != class_]
    is_implied = is_root or class_of(standard, {}, False) == class_
    return standard if is_implied and class_ != "organizationalUnit" else shown
