"""Fields are stored by position, so the documented order is the format."""

from pathlib import Path
from typing import get_args

import pytest

from ud_proto.history.events import Author, Edit, Event
from ud_proto.merge import Atom
from ud_proto.store.audit import AuditRecord
from ud_proto.store.effects import Attempts, Bookmark, Effect, Frame, Provenance
from ud_proto.store.entry_block import EntryBlock, EntryKind
from ud_proto.store.packed import Marker, Packed
from ud_proto.store.state import NodeState
from ud_proto.wal.snapshot import _Head

PAGE = Path(__file__).parents[2] / "docs" / "storage-format.md"


def row(record):
    fields = ", ".join(f"`{name.lstrip('_')}`" for name in record.__struct_fields__) or "none"
    tag = record.__struct_config__.tag
    return f"| `{record.__name__.lstrip('_')}` | {f'{tag} | ' if tag else ''}{fields} |"


@pytest.mark.parametrize(
    "record",
    [
        Atom,
        Bookmark,
        Frame,
        *get_args(Effect),
        _Head,
        NodeState,
        EntryBlock,
        EntryKind,
        Packed,
        Marker,
        AuditRecord,
        Provenance,
        *get_args(Event),
        Attempts,
        Author,
        Edit,
    ],
)
def test_the_documented_layout_is_the_stored_one(record):
    assert row(record) in PAGE.read_text(), f"{PAGE.name} needs: {row(record)}"
