"""``ud conflicts``, ``alarms``, ``digest``, ``compare`` and ``release``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ud_client.cli.arguments import add_yes
from ud_client.cli.context import Context
from ud_client.cli.output import counted, moment, table_lines
from ud_client.cli.servers import SERVER_HELP, named_client
from ud_client.cli.wording import machine_name
from ud_client.comparison import differences


def conflicts(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_conflicts)


def _conflicts(context: Context, _: Namespace) -> None:
    if found := context.client.conflicts():
        rows = ((conflict.kind, conflict.path, conflict.detail) for conflict in found)
        context.show_table(found, ("kind", "object", "detail"), rows)
    else:
        context.show(found, "no conflicts")


def alarms(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clear", action="store_true", help="then acknowledge the events; the journal keeps them"
    )
    parser.set_defaults(run=_alarms)


def _alarms(context: Context, arguments: Namespace) -> None:
    if found := context.client.alarms():
        # "This node" in a detail is the one that raised the alarm, which may be another.
        rows = (
            (
                moment(a.at) if a.at else "standing",
                a.id,
                a.node and machine_name(a.node),
                a.kind,
                a.detail,
            )
            for a in found
        )
        context.show_table(found, ("when", "id", "node", "kind", "detail"), rows)
    else:
        context.show(found, "no alarms")
    if arguments.clear:
        context.client.clear_alarms()


def digest(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_digest)


def _digest(context: Context, _: Namespace) -> None:
    found = context.client.digest()
    context.show({"digest": found}, found)


def compare(parser: ArgumentParser) -> None:
    parser.add_argument("servers", nargs=2, metavar="SERVER", help=SERVER_HELP)
    parser.epilog = "The exit status is 1 if any object differs."
    parser.set_defaults(run=_compare)


def _compare(context: Context, arguments: Namespace) -> int:
    first, second = arguments.servers
    with named_client(context, first, 1) as one, named_client(context, second, 2) as other:
        before = one.node().utd, other.node().utd
        found = list(differences(one, other))
        settled = before[0] == before[1] == one.node().utd == other.node().utd

    def lines() -> Iterator[str]:
        if not found:
            yield "the two nodes hold the same live objects"
            return
        rows = ((d.id, *(path or "(not alive)" for path in d.paths), d.fields) for d in found)
        yield from table_lines(("object", first, second, "differs in"), rows)
        yield f"{counted(len(found), 'object differs', 'objects differ')}, " + (
            "although both nodes have seen the same writes"
            if settled
            else "but the nodes have not seen the same writes: run `ud sync`, and compare again"
        )

    context.show({"vectorsEqual": settled, "differences": found}, lines)
    return 1 if found else 0


def release(parser: ArgumentParser) -> None:
    add_yes(parser)
    parser.set_defaults(run=_release)


def _release(context: Context, arguments: Namespace) -> None:
    node = context.client.node()
    warnings = []
    if node.cut_off and not node.cut_off.released:
        warnings.append(
            "This node is cut off: its writes will reach nobody, and it will sign in people who "
            "have been disabled since."
        )
    if node.rollback_latched:
        warnings.append(
            "This node lacks writes that it once had, and what is written now may lose to them "
            "if a peer returns."
        )
    if not warnings:
        state = "has been released already" if node.cut_off else "is not in quarantine or cut off"
        context.show(node, f"this node {state}")
        return
    context.confirm(" ".join([*warnings, "Serve anyway?"]), arguments.yes)
    context.show(context.client.release_quarantine(), "this node accepts writes again")
