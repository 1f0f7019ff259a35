"""Servers named as arguments, for commands that talk to several."""

import os
from pathlib import Path

from ud_client.cli.context import CommandError, Context
from ud_client.cli.data_dir import Server, serving
from ud_client.client import Client

SERVER_HELP = (
    "a URL or a data folder. "
    "A URL's token is UD_TOKEN, or for the second server UD_TOKEN2 if that is set, and so on"
)


def named_client(context: Context, name: str, number: int) -> Client:
    options = context.options
    if options.url or options.data_dir:
        raise CommandError("name the servers either as arguments or with --url or --data-dir")
    if "://" in name:
        token = os.environ.get(f"UD_TOKEN{number}") or os.environ.get("UD_TOKEN", "")
        server = Server(
            name, token.strip() or None, options.ca_file or os.environ.get("UD_CA_FILE")
        )
    else:
        server = serving(Path(name))
    return context.connect(Client, server)
