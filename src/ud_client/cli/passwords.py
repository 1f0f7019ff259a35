"""Reading a password. It is never an argument, which other users of the machine could see."""

import sys
from argparse import ArgumentParser
from getpass import getpass

from ud_client.cli.context import CommandError


def add_password_stdin(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--password-stdin", action="store_true", help="read the password from standard input"
    )


def read_password(from_stdin: bool, *, new: bool) -> str:
    """Input that is not a terminal gives its first line."""
    if from_stdin or not sys.stdin.isatty():
        password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    else:
        try:
            password = getpass("New password: " if new else "Password: ")
            if new and password and getpass("Again: ") != password:
                raise CommandError("the two passwords differ, so nothing was changed")
        except EOFError:
            password = ""
    if not password:
        raise CommandError("no password was given")
    password.encode()  # refuses bytes that were not UTF-8
    return password
