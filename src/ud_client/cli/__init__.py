"""The ``ud`` command."""

from ud_client.cli.entry import main

__all__ = ["main"]
