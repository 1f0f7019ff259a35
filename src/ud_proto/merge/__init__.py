"""Stamps, atoms and the per-atom merge."""

from ud_proto.merge.atoms import (
    EXISTENCE,
    LATCH,
    PLACEMENT,
    STRUCTURAL,
    Atom,
    Meta,
    Slot,
    Stamp,
    placement_value,
    split_placement,
)
from ud_proto.merge.rules import merge, skeletal, supersedes, without

__all__ = [
    "EXISTENCE",
    "LATCH",
    "PLACEMENT",
    "STRUCTURAL",
    "Atom",
    "Meta",
    "Slot",
    "Stamp",
    "merge",
    "placement_value",
    "skeletal",
    "split_placement",
    "supersedes",
    "without",
]
