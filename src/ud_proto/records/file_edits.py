"""What a push does to the two sets of files.

A set holds a file while one of its records refers to it. The private set also holds the files
that are declared, so declaring a file never publishes it.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import Factory, define

from ud_proto.records.trees import Summary, TreeEdit


class StagedFile(NamedTuple):
    """How a push changes a file: its declaration, unless None, and its references in each set."""

    hash: str
    size: int
    declared: bool | None
    public_change: int
    private_change: int


class HeldFile(NamedTuple):
    """A file in one set of the head."""

    key: int
    references: int
    declared: bool


class OpenedFile(NamedTuple):
    """A file in one set of the new version."""

    hash: str
    size: int
    private: bool
    references: int
    declared: bool


class FileSets(NamedTuple):
    """A version's files. ``files`` and ``bytes`` take one that is in both sets once."""

    trees: Mapping[bool, Summary]
    files: int
    bytes: int


@define
class FileEdits:
    """What a store must write for one page of files, and how the version's totals change."""

    opened: list[OpenedFile] = Factory(list)
    closed: list[int] = Factory(list)  # the keys of held files
    trees: dict[bool, list[TreeEdit]] = Factory(lambda: {False: [], True: []})
    files: int = 0
    bytes: int = 0


def edit_files(page: Iterable[StagedFile], held: Mapping[tuple[str, bool], HeldFile]) -> FileEdits:
    """``page`` is in order of hash. ``held`` is by hash and set."""
    edits = FileEdits()
    for file in page:
        was_held = is_held = False
        for private, change in (False, file.public_change), (True, file.private_change):
            old = held.get((file.hash, private))
            before = (old.references, old.declared) if old else (0, False)
            declared = private and (before[1] if file.declared is None else file.declared)
            now = (before[0] + change, declared)
            was_held, is_held = was_held or any(before), is_held or any(now)
            if now == before:
                continue
            if old:
                edits.closed.append(old.key)
            if any(now):
                edits.opened.append(OpenedFile(file.hash, file.size, private, *now))
            if any(now) != any(before):
                entry = (file.hash, file.size) if any(now) else None
                edits.trees[private].append((file.hash, entry))
        edits.files += is_held - was_held
        edits.bytes += (is_held - was_held) * file.size
    return edits
