"""Chooses the handler for a request by its target."""

import re
from collections.abc import Awaitable, Callable

from ud_proto.api.http import Request, Response
from ud_server.http.body import Body
from ud_server.http.responses import StreamedResponse

Handler = Callable[[Request, Body], Awaitable[Response | StreamedResponse]]
"""Gets a request whose ``body`` is still empty, and may raise a ``DirectoryError``.

HEAD arrives as GET. The headers are shared between requests, so they must not be changed.
"""


class Router:
    """A ``Handler`` that tries its mounts in order, and then ``default``."""

    def __init__(self, default: Handler) -> None:
        self._default = default
        self._mounts: list[tuple[re.Pattern[str], Handler]] = []

    def mount(self, pattern: str, handler: Handler) -> None:
        """Take every target whose start, still percent-encoded, matches the regular expression."""
        self._mounts.append((re.compile(pattern), handler))

    def __call__(self, request: Request, body: Body) -> Awaitable[Response | StreamedResponse]:
        for pattern, handler in self._mounts:
            if pattern.match(request.target):
                return handler(request, body)
        return self._default(request, body)
