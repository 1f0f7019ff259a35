"""The GUIDs of the objects that every domain is born with."""

from sys import intern
from typing import Final

from ud_proto.naming import derived_guid

DEFINITION_CLASSES: Final = (
    "attributeDefinition",
    "facetDefinition",
    "classDefinition",
    "classExtension",
)
SCHEMA_CLASSES: Final = (*DEFINITION_CLASSES, "schemaNamespace")


class DomainIds(dict[str, str]):
    """``ids["user"]``, ``ids[LOGIN]``, ``ids["/LostAndFound"]``; the root is ``ids["/"]``.

    Each is derived from the root's GUID and the wire name or path. So they differ between
    domains, yet a joining node knows them before the objects arrive, in whatever order.
    """

    def __init__(self, root_id: str) -> None:
        super().__init__({"/": root_id})

    def __missing__(self, label: str) -> str:
        guid = self[label] = intern(derived_guid(self["/"], label))  # as entries hold it
        return guid
