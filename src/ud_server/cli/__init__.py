"""The ``udd`` command."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from ud_proto.errors import DirectoryError
from ud_server.errors import StartupError

# Each module has ``configure(parser)`` and ``run(arguments)``, and loads only when it is used.
COMMANDS = {
    "new": ("ud_server.cli.new", "create a domain in an empty folder"),
    "join": ("ud_server.cli.join", "make an empty folder a replica, with a ticket"),
    "rejoin": ("ud_server.cli.rejoin", "pull afresh after too long away"),
    "dev-fixture": ("ud_server.cli.dev_fixture", "prepare several nodes on loopback"),
    "restore": ("ud_server.cli.restore", "make a data folder from a backup"),
    "verify": ("ud_server.cli.verify", "check a backup, or a stopped node's folder"),
    "salvage": ("ud_server.cli.salvage", "keep what is sound of a damaged log"),
}
_SERVE = "ud_server.cli.serve"


class _PrintVersion(argparse.Action):
    """Unlike argparse's own, it looks the version up only when asked, to keep starts quick."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("udd", version("universal-directory"))
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        "udd", formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    if words and words[0] in COMMANDS:
        parser.prog = f"udd {words[0]}"
        module = _load(COMMANDS[words.pop(0)][0])
    else:
        module = _load(_SERVE)
        lines = [f"  udd {name:<13}{summary}" for name, (_, summary) in COMMANDS.items()]
        parser.epilog = "\n".join(["other commands:", *lines])
        parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version")
    parser.description = module.__doc__
    module.configure(parser)
    arguments = parser.parse_args(words)
    logging.basicConfig(format="udd: %(levelname)s: %(message)s")
    os.umask(0o077)
    status = 0
    try:
        module.run(arguments)
    except* (StartupError, DirectoryError, OSError) as group:
        print(f"udd: {_first(group)}", file=sys.stderr)
        status = 1
    except* KeyboardInterrupt:
        status = 130
    return status


def _load(name: str) -> ModuleType:
    """Importing makes little garbage, and looking for it would add a seventh to the time."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
