"""What an import found, and everything in it that differs from the file."""

from collections import Counter
from collections.abc import Iterator

from attrs import Factory, define


@define
class Finding:
    line: int
    entry: str
    reason: str

    def __str__(self) -> str:
        where = f"line {self.line}" if self.line else ""
        return ": ".join(filter(None, [where, self.entry, self.reason]))


@define
class Remark(Finding):
    """A note that does not bear on anyone's access. Those of one ``kind`` say much the same."""

    kind: str


class Clash(Finding):
    """A refusal for a value that another holds, which no right overcomes."""


class InvalidFile(Exception):
    """The file cannot be imported as it is. Nothing was written."""

    def __init__(self, *problems: Finding) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


@define
class Change:
    """One thing that an import does to one object. References are paths, and no secret is shown.

    ``action`` is ``create``, ``move``, ``edit``, ``delete``, ``set-secret`` or ``remove-secret``.
    """

    object: str  # its path before the import, unless it is new
    action: str
    attribute: str | None = None
    add: list[str] = Factory(list)
    remove: list[str] = Factory(list)
    to: str | None = None  # a move's new path
    class_: str | None = None  # a new object's
    values: dict[str, list[str]] | None = None  # likewise


@define
class Report:
    created: int
    changed: int
    unchanged: int
    deleted: int
    links: int
    passwords: int
    defined: list[str]
    renamed: list[Finding]
    left_out: list[Finding]
    notes: list[Finding]
    grants: list[str]
    unhide: list[str]  # a command for each attribute that was defined as hidden
    source: str
    disabled: int  # of those changed, for being absent from the file
    changes: list[Change]  # filled in on request, from the plan
    unit: str | None = None  # the name under which `ud undo` takes back what was written


@define
class UnfinishedReport:
    """In place of a ``Report``, when the server refused a write or the import was interrupted."""

    error: str  # the code of the server's first error, or else ``interrupted``
    message: str
    unit: str | None  # if anything was written, or may have been
    refused: list[Finding]
    changes: list[Change]  # those that were made
    not_made: list[Change]
    left_out: list[Finding]
    notes: list[Finding]


@define
class Findings:
    """Gathered while the file is checked. Any problem stops the import. With any of the
    ``refusals`` it makes only the changes that take access away, as when the server refuses one."""

    problems: list[Finding] = Factory(list)
    refusals: list[Finding] = Factory(list)
    renamed: list[Finding] = Factory(list)
    left_out: list[Finding] = Factory(list)
    notes: list[Finding] = Factory(list)
    # Values left out wherever they occur, by attribute and reason.
    omitted: Counter[tuple[str, str]] = Factory(Counter)

    def note(self, text: str) -> None:
        self.notes.append(Finding(0, "", text))

    def remark(self, finding: Finding, kind: str = "") -> None:
        """By default, its kind is its reason."""
        self.notes.append(
            Remark(finding.line, finding.entry, finding.reason, kind or finding.reason)
        )

    def access_first(self) -> list[Finding]:
        return sorted(self.notes, key=lambda note: (isinstance(note, Remark), note.line))

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InvalidFile(*by_line(self.problems))

    def omissions(self) -> Iterator[Finding]:
        for (attribute, reason), count in self.omitted.items():
            yield Finding(0, "", f"{attribute} ({count:,}): {reason}")
        yield from by_line(self.left_out)


def by_line(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.line)
