"""Stands in for a release whose ``Std`` table has more rows."""

from contextlib import contextmanager
from unittest.mock import patch

from msgspec.structs import replace

from ud_proto.schema import standard
from ud_proto.schema.builtin import Attribute, Class, Extension, Facet
from ud_proto.schema.policies import POLICIES

# A member of an old facet, a new facet in an old extension, and a class with its extension.
ROWS = (
    Attribute("Std-shoeSize", "integer", aliases=("shoeSize",), facets=("Std-employee",)),
    Attribute("Std-locker"),
    Facet("Std-gym", ("Std-locker",)),
    Class("Std-bicycle", "CN", ("described",)),
    Extension("Std-onUser", "user", ("Std-gym",)),
    Extension("Std-onBicycle", "Std-bicycle", ("Std-gym",)),
)


@contextmanager
def later_release(*rows):
    table = {row.name: row for row in standard.STANDARD}
    attributes = [row for row in rows or ROWS if isinstance(row, Attribute)]
    for row in rows or ROWS:
        old = table.get(row.name)
        table[row.name] = replace(row, facets=old.facets + row.facets) if old else row
    for row in attributes:
        for facet in map(table.get, row.facets):
            table[facet.name] = replace(facet, optional=(*facet.optional, row.name))
    with (
        patch.object(standard, "STANDARD", tuple(table.values())),
        patch.dict(POLICIES, {row.name: row.policy for row in attributes}),
    ):
        yield
