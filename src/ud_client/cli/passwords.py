"""Reading a password. It is never an argument, which other users of the machine could see."""

import sys
from argparse import ArgumentParser
from getpass import getpass

from ud_client.cli.context import CommandError


def add_password_stdin(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--password-stdin", action="store_true", help="read the password from standard input"
    )


def read_password(from_stdin: bool, *, new: bool, follows_current: bool = False) -> str:
    """Input that is not a terminal gives its next line."""
    password = _read("New password: " if new else "Password: ", from_stdin)
    if not password and follows_current:
        raise CommandError("give your current password, and on the next line the new one")
    if not password:
        raise CommandError("no password was given")
    if new and _is_typed(from_stdin) and _read("Again: ", from_stdin) != password:
        raise CommandError("the two passwords differ, so nothing was changed")
    return password


def read_current_password(from_stdin: bool) -> str:
    if not (password := _read("Current password: ", from_stdin)):
        raise CommandError("changing your own credentials needs your current password")
    return password


def read_code(from_stdin: bool = False) -> str:
    if not (code := _read("Code: ", from_stdin)):
        raise CommandError("this needs a code: from the authenticator app, or a recovery code")
    return code


def _is_typed(from_stdin: bool) -> bool:
    return not from_stdin and sys.stdin.isatty()


def _read(prompt: str, from_stdin: bool) -> str:
    if _is_typed(from_stdin):
        try:
            secret = getpass(prompt)
        except EOFError:
            secret = ""
    else:
        secret = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    secret.encode()  # refuses bytes that were not UTF-8
    return secret
