"""What ``ud import`` prints."""

from collections.abc import Iterable, Iterator, Sequence

from ud_client.cli.output import counted
from ud_client.transfer import Change, Plan, Report, Unfinished
from ud_client.transfer.changes import awaiting_policies, describe, eased_limits
from ud_client.transfer.report import Finding, Remark, UnfinishedReport
from ud_client.transfer.writes import Write
from ud_proto.errors import DuplicateValue

_MAX_VALUE_CHARS = 80
_MAX_REPEATS = 3


def report_lines(report: Report, dry_run: bool) -> Iterator[str]:
    sections: dict[str, Sequence[object]] = {
        "Changes": [*map(_change_line, report.changes)],
        "Defined": report.defined,
        "Renamed": report.renamed,
        "Left out": report.left_out,
        "Notes": [*_folded(report.notes)],
        "Only admins see the new attributes. `ud schema open NAME GROUP` shows one to a group, "
        "and these show them to every reader": report.unhide,
        "These look like service accounts, which read nothing until you run": report.grants,
    }
    yield from _section_lines(sections)
    if report.unit:
        replaces = any(change.action.endswith("-secret") for change in report.changes)
        lost = "no password or second factor that it replaced or removed"
        but = f", but brings back {lost}" if replaces else ""
        yield f"`ud undo {report.unit}` takes this import back{but}."
    disabled = f" ({report.disabled:,} disabled as absent)" if report.disabled else ""
    yield (
        f"{'Dry run, nothing written' if dry_run else 'Imported'}: {report.created:,} created, "
        f"{report.changed:,} changed{disabled}, {report.unchanged:,} unchanged, "
        f"{report.deleted:,} deleted; "
        f"{counted(report.links, 'link')}, {counted(report.passwords, 'password')}."
    )


def unfinished_report(plan: Plan, unfinished: Unfinished, lists_changes: bool) -> UnfinishedReport:
    def changes(writes: list[Write]) -> list[Change]:
        described = describe(writes if lists_changes else (), plan.catalogue, plan.links)
        return [one for one in described if one.action != "edit" or one.add or one.remove]

    unit = plan.report.unit if unfinished.made or unfinished.in_doubt else None
    not_eased = set(map(str, eased_limits(unfinished.not_made, plan.catalogue)))
    return UnfinishedReport(
        error=unfinished.code or "interrupted",
        message=_advice(unfinished, unit),
        unit=unit,
        refused=unfinished.refused,
        changes=changes(unfinished.made),
        not_made=changes(unfinished.not_made),
        left_out=plan.report.left_out,
        notes=[
            *awaiting_policies(unfinished.not_made, plan.is_under_policy, plan.links),
            *(note for note in plan.report.notes if str(note) not in not_eased),
        ],
    )


def unfinished_lines(report: UnfinishedReport) -> Iterator[str]:
    return _section_lines(
        {
            "Changes made": [*map(_change_line, report.changes)],
            "Not made": [*map(_change_line, report.not_made)],
            "Left out": report.left_out,
            "Notes on the whole plan": [*_folded(report.notes)],
        }
    )


def _advice(unfinished: Unfinished, unit: str | None) -> str:
    if unfinished.interruption:
        doubt = ", and its last writes may have been made" if unfinished.in_doubt else ""
        cause = unfinished.interruption.rstrip(".")
        advice = f"{cause}. The import stopped there{doubt}; run it again to go on"
    else:
        is_clash = unfinished.code == DuplicateValue.code  # which no right overcomes
        other = (
            "the other holder gives the value up" if is_clash else "someone with the rights runs it"
        )
        advice = (
            "a change was refused, so the import went on only with those that take access "
            f"away. The rest waits until you correct the file, or {other}"
        )
    undo = f"`ud undo {unit}` takes back what was written" if unit else "Nothing was written"
    return f"{advice}. {undo}"


def _folded(notes: list[Finding]) -> Iterator[object]:
    """Repeats would bury the rest. A note that bears on access still names everyone."""
    alike: dict[str, list[Finding]] = {}
    for note in notes:
        alike.setdefault(note.kind if isinstance(note, Remark) else note.reason, []).append(note)
    for some in alike.values():
        if len(some) <= _MAX_REPEATS:
            yield from some
        elif isinstance(some[0], Remark):
            yield f"{some[0]} (and {len(some) - 1:,} more like it, which --json lists)"
        else:
            names = "; ".join(one.entry for one in some)
            yield f"{len(some):,} entries: {some[0].reason}. They are {names}"


def _section_lines(sections: dict[str, Sequence[object]]) -> Iterator[str]:
    for heading, items in sections.items():
        if items:
            yield f"{heading}:"
            yield from (f"  {item}" for item in items)
            yield ""


def _change_line(change: Change) -> str:
    match change.action:
        case "create":
            values = (f"{name} {_quoted(texts)}" for name, texts in (change.values or {}).items())
            what = "; ".join([f"create {change.class_}", *values])
        case "move":
            what = f"move to {change.to}"
        case "edit":
            parts = (("remove", change.remove), ("add", change.add))
            done = (f"{verb} {_quoted(texts)}" for verb, texts in parts if texts)
            what = f"{change.attribute}: {'; '.join(done)}"
        case "set-secret" | "remove-secret":
            what = f"{change.attribute}: {change.action.removesuffix('-secret')}"
        case _:
            what = change.action
    return f"{change.object}: {what}"


def _quoted(texts: Iterable[str]) -> str:
    """A photograph would fill the screen. ``--json`` has each value whole."""
    short = (
        one if len(one) <= _MAX_VALUE_CHARS else one[:_MAX_VALUE_CHARS] + "..." for one in texts
    )
    return ", ".join(map(repr, short))
