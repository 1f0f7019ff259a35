"""``ud undo`` and ``ud reinstate``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial

from ud_client.cli.arguments import add_yes, text
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted
from ud_client.cli.past import add_actor, find_actor
from ud_client.cli.times import moment_or_age
from ud_client.cli.wording import change_lines, label, quoted
from ud_proto.api.payloads.history import UndoPlan

_VERBS = {"created": "create", "deleted": "delete", "restored": "restore"}


def undo(parser: ArgumentParser) -> None:
    parser.epilog = "What has been changed again since is left alone. An undo can be undone."
    add = parser.add_argument
    add(
        "changes", metavar="CHANGE", type=text, nargs="*", help="an id from `ud audit` or an import"
    )
    add_actor(parser)
    add("--since", type=moment_or_age, metavar="TIME", help="with --actor: a time, or an age")
    _add_caution(parser)
    parser.set_defaults(run=_undo)


def _undo(context: Context, arguments: Namespace) -> None:
    by_actor = arguments.actor, arguments.since
    if any(by_actor) if arguments.changes else not all(by_actor):
        raise CommandError("name the changes to undo, or give both --actor and --since")
    actor = find_actor(context, arguments.actor)
    request = partial(context.client.undo, *arguments.changes, actor=actor, since=arguments.since)
    _plan_then_write(context, request, arguments.dry_run, arguments.yes)


def reinstate(parser: ArgumentParser) -> None:
    parser.add_argument("entry", metavar="ID", type=text, help="of a lost write in `ud journal`")
    _add_caution(parser)
    parser.set_defaults(run=_reinstate)


def _reinstate(context: Context, arguments: Namespace) -> None:
    request = partial(context.client.reinstate, arguments.entry)
    _plan_then_write(context, request, arguments.dry_run, arguments.yes)


def _add_caution(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="print the plan, and write nothing")
    add_yes(parser)


def _plan_then_write(
    context: Context, request: Callable[..., UndoPlan], dry_run: bool, assume_yes: bool
) -> None:
    plan = request(dry_run=dry_run or not assume_yes)
    if plan.changes and not (dry_run or assume_yes):
        for line in _plan_lines(plan):
            context.note(line)
        context.confirm(f"Change {_objects(plan)}?", assume_yes)
        agreed, plan = plan, request(dry_run=False)
        if (plan.changes, plan.left) == (agreed.changes, agreed.left):
            context.show(plan, _summary(plan))
            return
    context.show(plan, lambda: [*_plan_lines(plan), _summary(plan)])


def _plan_lines(plan: UndoPlan) -> Iterator[str]:
    for change in plan.changes:
        yield from (f"{label(change.object)}: {_VERBS.get(x, x)}" for x in change_lines(change))
    for left in plan.left:
        value = f" {quoted(left.value)}" if left.value else ""
        yield f"Left alone: {label(left.object)}: {left.attribute}{value}: {left.reason}"


def _objects(plan: UndoPlan) -> str:
    return counted(len({change.object.id for change in plan.changes}), "object")


def _summary(plan: UndoPlan) -> str:
    objects, left = _objects(plan), f"{len(plan.left):,} left alone"
    if plan.id:
        return f"Changed {objects}, {left}. `ud undo {plan.id}` takes this back."
    if plan.changes:
        return f"Dry run, nothing written: {objects} to change, {left}."
    return f"Nothing to change, {left}."
