"""``ud simulate``."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from ud_client.cli.arguments import positive
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted, printable


def simulate(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--seeds", type=positive, default=1, metavar="N", help="how many to run")
    parser.add_argument(
        "--kind",
        help="directory, access, memory, clone, membership or large (default: each in turn)",
    )
    parser.add_argument("--steps", type=positive, metavar="N", help="events a seed")
    parser.add_argument("--trace", action="store_true", help="print every event")
    parser.epilog = "It needs no server. The exit status is 1 if any seed fails."
    parser.set_defaults(run=_simulate)


def _simulate(context: Context, arguments: Namespace) -> int:
    from ud_proto.testing import simulator

    if arguments.kind not in (None, *simulator.KINDS):
        raise CommandError(f"--kind is one of {', '.join(simulator.KINDS)}")
    trace = (lambda line: print(printable(line))) if arguments.trace else None
    events: Counter[str] = Counter()
    failed = []
    for seed in range(arguments.seed, arguments.seed + arguments.seeds):
        try:
            events += simulator.simulate(seed, arguments.steps, trace, arguments.kind)
        except simulator.SimulationFailed as failure:
            failed.append(seed)
            for line in str(failure).splitlines():
                context.note(line)
    counts = dict(sorted(events.items()))
    context.show(
        {"seeds": arguments.seeds, "failed": failed, "events": counts},
        lambda: [
            *(f"{number:>10}  {event}" for event, number in counts.items()),
            f"{counted(arguments.seeds, 'seed')}, {len(failed)} failed",
        ],
    )
    return 1 if failed else 0
