"""From a command line to an exit status: 0, 1 for a failure, 2 for wrong usage."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from io import TextIOWrapper

from ud_client.cli.parsers import command_parser, global_parser, subcommands, top_parser
from ud_client.cli.table import COMMANDS

# A long listing is many objects and no cycles, and Python's usual 700 has them traced many times.
_COLLECT_AFTER_OBJECTS = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    line = list(sys.argv[1:] if argv is None else argv)
    if line[:1] == ["--complete"]:
        from ud_client.cli.completion import print_candidates

        print_candidates(line[1:])
        return 0
    options, words = global_parser().parse_known_args(line)
    if not words or words[0] not in COMMANDS:
        return _without_command(words)
    parser = command_parser(words[0])
    # Values may follow an option, as in `ud add /Team member --meta K=V /Kit`.
    intermixed = not subcommands(parser) and "--" not in words
    arguments = (parser.parse_intermixed_args if intermixed else parser.parse_args)(words[1:])
    return _run(options, arguments)


def _without_command(words: list[str]) -> int:
    parser = top_parser()
    arguments = parser.parse_args(words[:1])
    if arguments.version:
        from importlib.metadata import version

        print("ud", version("universal-directory"))
    elif arguments.command in (None, "help"):
        parser.print_help()
    else:
        from difflib import get_close_matches

        close = get_close_matches(arguments.command, COMMANDS, 1)
        hint = f"did you mean {close[0]}?" if close else "`ud --help` lists them"
        parser.error(f"there is no command {arguments.command!r}: {hint}")
    return 0


def _run(options: Namespace, arguments: Namespace) -> int:
    from ud_client.cli.context import CommandError, Context
    from ud_client.errors import TransportError
    from ud_proto.errors import DirectoryError

    if isinstance(sys.stdout, TextIOWrapper):
        # A name that the locale cannot spell must not stop a listing. JSON is always UTF-8.
        sys.stdout.reconfigure(
            encoding="utf-8" if options.json else None, errors="backslashreplace"
        )
    context = Context(options)
    try:
        status: int | None = arguments.run(context, arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (DirectoryError, TransportError, CommandError, OSError, UnicodeError) as error:
        context.report_failure(error)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        context.close()
    return status or 0
