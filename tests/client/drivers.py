"""Runs one test through both clients."""

import inspect

import pytest

both_clients = pytest.mark.parametrize("connect", ["blocking", "async"], indirect=True)


class Awaited:
    """An ``AsyncClient`` called as if it blocked."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def __getattr__(self, name):
        async def finish(arguments, options):
            result = getattr(self._client, name)(*arguments, **options)
            return [item async for item in result] if inspect.isasyncgen(result) else await result

        return lambda *arguments, **options: self._portal.call(finish, arguments, options)
