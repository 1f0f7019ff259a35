"""What a command runs with: the chosen server, and the terminal."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from attrs import evolve

from ud_client.cli.data_dir import Server, serving
from ud_client.cli.output import json_text, printable, table_lines
from ud_client.cli.saved_logins import SavedLogin, saved_logins
from ud_client.client import Client
from ud_client.client_base import DEFAULT_TIMEOUT_S
from ud_proto.errors import DirectoryError, LastAdmin, NoSuchObject, SyntaxViolation, Unauthorized

AnyClient = TypeVar("AnyClient", bound=Client)

DEFAULT_DATA_DIR = "ud-data"
DEFAULT_URL = "http://127.0.0.1:5389"


class CommandError(Exception):
    """The command cannot go on. The message says why, and what to do."""


class NeedsConfirmation(CommandError):
    """It would go on with ``--yes``."""

    code = "needs-confirmation"


def _given_token() -> str | None:
    return os.environ.get("UD_TOKEN", "").strip() or None


class Context:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.json: bool = options.json

    @cached_property
    def saved_logins(self) -> dict[str, SavedLogin]:
        return saved_logins()

    @cached_property
    def place(self) -> str:
        """The chosen server's URL, or the absolute path of its data folder."""
        if self.options.data_dir is not None:
            return os.path.abspath(str(self.options.data_dir))
        if url := self.options.url or os.environ.get("UD_URL"):
            return str(url).rstrip("/")
        if _given_token():
            return DEFAULT_URL
        if Path(DEFAULT_DATA_DIR).is_dir():
            return os.path.abspath(DEFAULT_DATA_DIR)
        if not self.saved_logins:
            raise CommandError("name a server with --url, UD_URL or --data-dir")
        return next(reversed(self.saved_logins))

    @cached_property
    def saved_login(self) -> SavedLogin | None:
        """The one in use. It stays so after it ends, or commands would turn into the admin's."""
        if self.options.data_dir is not None or _given_token():
            return None
        return self.saved_logins.get(self.place)

    @cached_property
    def server(self) -> Server:
        """A folder's token goes only to the URL in that folder."""
        saved, url_given = self.saved_login, self.options.url or os.environ.get("UD_URL")
        if self.options.data_dir is not None or (not url_given and os.path.isabs(self.place)):
            server = serving(Path(self.options.data_dir or self.place))
            return evolve(server, token=saved.token) if saved else server
        ca_file = self.options.ca_file or os.environ.get("UD_CA_FILE")
        if saved:
            return Server(self.place, saved.token, ca_file or saved.ca_file)
        return Server(self.place, _given_token(), ca_file)

    @cached_property
    def client(self) -> Client:
        return self.connect(Client, self.server)

    def connect(self, kind: type[AnyClient], server: Server) -> AnyClient:
        timeout = DEFAULT_TIMEOUT_S if self.options.timeout is None else self.options.timeout
        try:
            client = kind(server.url, server.token, timeout=timeout, trust=server.trust)
        except ValueError as error:
            raise CommandError(str(error)) from error
        return client.confirming_last_admin() if self.options.confirm_last_admin else client

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()

    def show(self, payload: object, lines: str | Callable[[], Iterable[str]]) -> None:
        """Print ``payload`` under ``--json``, and otherwise the lines, made safe for a terminal."""
        if self.json:
            print(json_text(payload))
            return
        for line in [lines] if isinstance(lines, str) else lines():
            print(printable(line))

    def show_table(
        self, payload: object, headings: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        self.show(payload, lambda: table_lines(headings, rows))

    def note(self, text: str) -> None:
        """Say something that is not the command's result."""
        print(printable(text), file=sys.stderr)

    def confirm(self, question: str, assume_yes: bool) -> None:
        """Raises ``CommandError`` unless the user agrees."""
        if assume_yes:
            return
        if not sys.stdin.isatty():
            raise NeedsConfirmation(f"{question} Nothing was changed: add --yes to go ahead.")
        print(printable(question), "[y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("nothing was changed")

    def report_failure(self, error: Exception) -> None:
        code = error.code if isinstance(error, DirectoryError) else None
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        if isinstance(error, Unauthorized) and "token" in message:
            if self.saved_login:
                message += ": `ud login` again, or `ud logout`"
            elif not self.server.token:
                message += ": set UD_TOKEN, or use --data-dir or `ud login`"
        if isinstance(error, LastAdmin):
            message += ". To go ahead, add --confirm-last-admin"
        if isinstance(error, NoSuchObject) and message.endswith("path '/'"):
            message += ": `ud whoami` lists the places that you can read"
        if isinstance(error, SyntaxViolation) and message.endswith("an object's GUID"):
            message += ", or its path with the first slash"
        if self.json:
            code = error.code if isinstance(error, NeedsConfirmation) else code
            print(json_text({"error": code, "message": message}), file=sys.stderr)
        else:
            self.note(f"ud: {message} ({code})" if code else f"ud: {message}")
