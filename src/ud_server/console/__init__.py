"""The browser console: static files that use the JSON API like any other client."""

from ud_server.console.files import add_console

__all__ = ["add_console"]
