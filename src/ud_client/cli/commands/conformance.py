"""``ud conformance`` and ``ud vectors``."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ud_client.cli.arguments import positive
from ud_client.cli.context import Context
from ud_client.cli.servers import SERVER_HELP, named_client


def conformance(parser: ArgumentParser) -> None:
    parser.add_argument(
        "servers",
        nargs="*",
        metavar="SERVER",
        help=f"{SERVER_HELP}. Give several nodes of one domain to test convergence too",
    )
    parser.add_argument(
        "--profile",
        choices=("api", "upstream", "extended", "gip"),
        default="extended",
        help="each includes those before it; gip joins the domain for a moment, so use a test "
        "domain (default: extended)",
    )
    parser.add_argument("--seed", type=int, help="repeat the random sequences of an earlier run")
    parser.add_argument(
        "--seconds", type=positive, help="start no random sequence after this long (default: 30)"
    )
    parser.add_argument(
        "--sequences", type=positive, metavar="N", help="the most random sequences (default: 100)"
    )
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first failure")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.set_defaults(run=_conformance)


def _conformance(context: Context, arguments: Namespace) -> int:
    from hypothesis.configuration import set_hypothesis_home_dir

    with ExitStack() as stack:
        # Hypothesis would leave its caches in the working folder.
        set_hypothesis_home_dir(stack.enter_context(TemporaryDirectory()))
        stack.callback(set_hypothesis_home_dir, None)
        from ud_client.conformance import Profile, check

        clients = [
            stack.enter_context(named_client(context, name, number))
            for number, name in enumerate(arguments.servers, 1)
        ]
        junit = arguments.junit and stack.enter_context(arguments.junit.open("wb"))
        budget = {n: given for n in ("seconds", "sequences") if (given := getattr(arguments, n))}
        report = check(
            *(clients or [context.client]),
            profile=Profile[arguments.profile.upper()],
            seed=arguments.seed,
            fail_fast=arguments.fail_fast,
            **budget,
        )
        if junit:
            junit.write(report.as_junit())
    context.show(report.as_json(), report.lines)
    return 0 if report.ok else 1


def vectors(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="created if it is missing")
    parser.set_defaults(run=_vectors)


def _vectors(context: Context, arguments: Namespace) -> None:
    from ud_proto.testing.vectors import all_vectors

    arguments.folder.mkdir(parents=True, exist_ok=True)
    written = []
    for name, document in all_vectors().items():
        path = arguments.folder / f"{name}.json"
        path.write_text(json.dumps(document, indent=1) + "\n")
        written.append(str(path))
    context.show(written, lambda: written)
