"""HTTP/1.1 on anyio and h11: bytes in, ``Request`` to a handler, ``Response`` out."""

from ud_server.http.body import Body
from ud_server.http.guard import Guard
from ud_server.http.limits import Limits
from ud_server.http.responses import StreamedResponse, json_response
from ud_server.http.router import Handler, Router
from ud_server.http.server import HttpServer

__all__ = [
    "Body",
    "Guard",
    "Handler",
    "HttpServer",
    "Limits",
    "Router",
    "StreamedResponse",
    "json_response",
]
