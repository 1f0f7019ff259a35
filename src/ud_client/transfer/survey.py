"""Defining the attributes that the directory lacks, from all the values that the file has."""

from collections.abc import Collection, Iterable, Iterator

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.links import Links
from ud_client.transfer.tree import Entry
from ud_proto.mapping.ldif import LdifValue
from ud_proto.naming import fold
from ud_proto.schema.ldap_attributes import standard_attribute


def value_sets(
    entries: Iterable[Entry], descriptions: Collection[str]
) -> Iterator[tuple[str, list[LdifValue]]]:
    for entry in entries:
        if entry.record and not entry.record.attributes.keys().isdisjoint(descriptions):
            for description, values in entry.record.attributes.items():
                if description in descriptions:
                    yield description, values
        for change in entry.changes:
            for operation, description, values in change.modifications:
                if description in descriptions and operation != "delete" and values:
                    yield description, values


def define_unknown(
    entries: list[Entry], unknown: dict[str, str], catalogue: Catalogue, links: Links
) -> None:
    """``unknown`` maps each description as the file has it to what should be defined for it."""
    found: dict[str, list[list[LdifValue]]] = {}
    for description, values in value_sets(entries, unknown) if unknown else ():
        found.setdefault(unknown[description], []).append(values)
    for description, sets in sorted(found.items()):
        if catalogue.find(description) is None:
            _define(description, sets, catalogue, links)


def _define(
    description: str, sets: list[list[LdifValue]], catalogue: Catalogue, links: Links
) -> None:
    kind, *options = description.lower().split(";")
    texts = [
        value for values in sets for value in values if isinstance(value, str) and "\0" not in value
    ]
    standard = standard_attribute(kind)
    is_standard_binary = standard is not None and standard.type.syntax == "binary"
    if is_standard_binary or "binary" in options or len(texts) < sum(map(len, sets)):
        catalogue.define(description, "string", exact=True, binary=True)
    elif all(map(links.is_explicit, texts)):
        # Only then: as references, values that name nothing here would be lost.
        catalogue.define(description, "reference", exact=True)
    else:
        differ_by_case = any(
            len(values) > 1 and len({fold(str(value)) for value in values}) < len(set(values))
            for values in sets
        )
        catalogue.define(description, "string", exact=differ_by_case)
