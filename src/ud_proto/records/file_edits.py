"""What a push does to the two sets of files.

A set holds a file while one of its records refers to it. The private set also holds the files
that are declared, so declaring a file never publishes it. Each set has its own names for a file,
and those of the private set never pass to the public one unless a push gives them again.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import Factory, define

from ud_proto.records.trees import Summary, TreeEdit


class StagedFile(NamedTuple):
    """How a push changes a file: its references in each set, and what else is not None."""

    hash: str
    size: int
    declared: bool | None
    public_change: int
    private_change: int
    names: str | None


class HeldFile(NamedTuple):
    """A file in one set of the head."""

    key: int
    references: int
    declared: bool
    names: str | None


_NOT_HELD = HeldFile(0, 0, False, None)


class OpenedFile(NamedTuple):
    """A file in one set of the new version."""

    hash: str
    size: int
    private: bool
    references: int
    declared: bool
    names: str | None


class FileSets(NamedTuple):
    """A version's files. ``files`` and ``bytes`` take one that is in both sets once."""

    trees: Mapping[bool, Summary]
    files: int
    bytes: int
    renamed: bool = False


@define
class FileEdits:
    """What a store must write for one page of files, and how the version's totals change."""

    opened: list[OpenedFile] = Factory(list)
    closed: list[int] = Factory(list)  # the keys of held files
    trees: dict[bool, list[TreeEdit]] = Factory(lambda: {False: [], True: []})
    files: int = 0
    bytes: int = 0
    renamed: bool = False


def edit_files(page: Iterable[StagedFile], held: Mapping[tuple[str, bool], HeldFile]) -> FileEdits:
    """``page`` is in order of hash. ``held`` is by hash and set."""
    edits = FileEdits()
    for file in page:
        olds = {private: held.get((file.hash, private)) for private in (False, True)}
        news = _in_new_version(file, olds[False], olds[True])
        for private, old in olds.items():
            new = news[private]
            if old and new and old[1:] == new[3:]:
                continue
            if old:
                edits.closed.append(old.key)
            if new:
                edits.opened.append(new)
            if old and new:
                edits.renamed |= old.names != new.names
            elif old or new:
                edits.trees[private].append((file.hash, (file.hash, file.size) if new else None))
        change = any(news.values()) - any(olds.values())
        edits.files += change
        edits.bytes += change * file.size
    return edits


def _in_new_version(
    file: StagedFile, public: HeldFile | None, private: HeldFile | None
) -> dict[bool, OpenedFile | None]:
    public, private = public or _NOT_HELD, private or _NOT_HELD
    shown, hidden = public.references + file.public_change, private.references + file.private_change
    declared = private.declared if file.declared is None else file.declared
    is_private = bool(hidden or declared)
    if file.names is None:
        shown_names, names = public.names, private.names or public.names
    else:
        shown_names = names = file.names or None
    return {
        False: OpenedFile(file.hash, file.size, False, shown, False, shown_names)
        if shown
        else None,
        True: OpenedFile(file.hash, file.size, True, hidden, declared, names)
        if is_private
        else None,
    }
