"""Ways for a test to drive both clients and the command line."""

import json
from collections.abc import AsyncIterator

import pytest

from ud_client.cli import main

both_clients = pytest.mark.parametrize("connect", ["blocking", "async"], indirect=True)


class Awaited:
    """An ``AsyncClient`` called as if it blocked."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def __getattr__(self, name):
        async def finish(arguments, options):
            result = getattr(self._client, name)(*arguments, **options)
            return (
                [item async for item in result]
                if isinstance(result, AsyncIterator)
                else await result
            )

        return lambda *arguments, **options: self._portal.call(finish, arguments, options)


class Command:
    """Runs ``ud`` in this process, against one server."""

    def __init__(self, server, monkeypatch, capsys):
        self.server, self._monkeypatch, self._capsys = server, monkeypatch, capsys

    def __call__(self, *words, status=0):
        """What it printed: the result if it was meant to succeed, and the complaint if not."""
        self._monkeypatch.setenv("UD_URL", self.server.url)
        self._monkeypatch.setenv("UD_TOKEN", self.server.token)
        try:
            found = main([str(word) for word in words])
        except SystemExit as stop:
            found = stop.code
        self.out, self.err = self._capsys.readouterr()
        assert found == status, self.out + self.err
        return self.err if status else self.out

    def json(self, *words, status=0):
        self("--json", *words, status=status)
        return json.loads(self.out or self.err)
