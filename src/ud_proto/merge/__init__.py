"""Stamps, atoms and the per-atom merge."""

from ud_proto.merge.atoms import (
    EXISTENCE,
    LATCH,
    MAX_ABSORBED,
    PLACEMENT,
    STRUCTURAL,
    Absorbed,
    Atom,
    Meta,
    Slot,
    Stamp,
    is_creation,
    placement_value,
    split_placement,
)
from ud_proto.merge.hybrid_clock import tick
from ud_proto.merge.rules import absorbing, merge, recertified, skeletal, supersedes, without
from ud_proto.merge.sizes import MAX_META_BYTES, SHORT_CHARS, content_bytes, meta_bytes
from ud_proto.merge.vectors import Vector, covers, dominates, knows_write, raise_to

__all__ = [
    "EXISTENCE",
    "LATCH",
    "MAX_ABSORBED",
    "MAX_META_BYTES",
    "PLACEMENT",
    "SHORT_CHARS",
    "STRUCTURAL",
    "Absorbed",
    "Atom",
    "Meta",
    "Slot",
    "Stamp",
    "Vector",
    "absorbing",
    "content_bytes",
    "covers",
    "dominates",
    "is_creation",
    "knows_write",
    "merge",
    "meta_bytes",
    "placement_value",
    "raise_to",
    "recertified",
    "skeletal",
    "split_placement",
    "supersedes",
    "tick",
    "without",
]
