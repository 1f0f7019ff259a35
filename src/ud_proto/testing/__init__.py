"""Hypothesis strategies, for testing the core and what embeds or reimplements it."""

from ud_proto.testing.strategies import (
    colliding_names,
    definition_names,
    equal_names,
    histories,
    invalid_definition_names,
    invalid_names,
    invalid_values,
    names,
    stamps,
    values,
)

__all__ = [
    "colliding_names",
    "definition_names",
    "equal_names",
    "histories",
    "invalid_definition_names",
    "invalid_names",
    "invalid_values",
    "names",
    "stamps",
    "values",
]
