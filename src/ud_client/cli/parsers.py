"""The parsers of the command line. Nothing slow is imported until a command is chosen."""

from argparse import PARSER, SUPPRESS, Action, ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module

from ud_client.cli.table import COMMANDS


def global_parser() -> ArgumentParser:
    """The options that may stand anywhere on the line."""
    parser = ArgumentParser(prog="ud", add_help=False, allow_abbrev=False)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--url", metavar="U", help="the server (also UD_URL, with UD_TOKEN)")
    where.add_argument(
        "--data-dir", metavar="D", help="the folder of a running udd: use it as its admin"
    )
    parser.add_argument("--ca-file", metavar="F", help="certificates to trust (also UD_CA_FILE)")
    parser.add_argument(
        "--timeout", metavar="S", type=float, help="seconds to wait for the server (default 30)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--confirm-last-admin",
        action="store_true",
        help="allow a change that takes away the last admin who can sign in",
    )
    return parser


def top_parser() -> ArgumentParser:
    listing = "\n".join(f"  {name:<13}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = ArgumentParser(
        prog="ud",
        usage="ud [--url U | --data-dir D] [--json] COMMAND ...",
        description=f"The client of Universal Directory.\n\ncommands:\n{listing}",
        epilog="An object is named by its path, such as /Sales/Kit, or by its GUID.\n"
        "With no server named, ud uses ./ud-data. `ud COMMAND --help` explains a command.",
        formatter_class=RawDescriptionHelpFormatter,
        parents=[global_parser()],
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("command", nargs="?", help=SUPPRESS)
    return parser


def command_parser(name: str) -> ArgumentParser:
    location, summary = COMMANDS[name]
    module, _, function = location.partition(":")
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = ArgumentParser(prog=f"ud {name}", description=description, allow_abbrev=False)
    getattr(import_module(module), function)(parser)
    return parser


def actions(parser: ArgumentParser) -> list[Action]:
    return parser._actions


def subcommands(parser: ArgumentParser) -> dict[str, ArgumentParser]:
    tables = [action.choices for action in actions(parser) if action.nargs == PARSER]
    return tables[0] if tables and isinstance(tables[0], dict) else {}
