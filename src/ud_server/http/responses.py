"""Responses, and the bytes of their heads."""

from collections.abc import AsyncGenerator, Sequence
from functools import lru_cache
from http import HTTPStatus
from time import time
from wsgiref.handlers import format_date_time

import orjson
from attrs import define

from ud_proto.api.http import Response

_STATUS_LINES = {status.value: f"HTTP/1.1 {status} {status.phrase}\r\n" for status in HTTPStatus}
_JSON = (("content-type", "application/json"),)


@define
class StreamedResponse:
    """A body sent as it is produced, chunked unless ``length`` is known.

    ``chunks`` is closed whatever happens, but may never be started, so acquire resources inside
    it. If it raises, the connection is cut, and the client sees an unfinished body.
    """

    status: int
    headers: Sequence[tuple[str, str]]
    chunks: AsyncGenerator[bytes, None]
    length: int | None = None


def json_response(payload: object, status: int = 200) -> Response:
    return Response(status, _JSON, orjson.dumps(payload))


def encode_head(status: int, headers: Sequence[tuple[str, str]], framing: str) -> bytes:
    """``framing`` holds the transport's own header lines."""
    head = _STATUS_LINES[status]
    for name, value in headers:
        line = f"{name}: {value}"
        if not (line.isascii() and line.isprintable()):
            raise ValueError(f"the {name!r} header holds characters that HTTP cannot carry")
        head += line + "\r\n"
    return f"{head}{framing}date: {_http_date(int(time()))}\r\n\r\n".encode()


@lru_cache(maxsize=1)
def _http_date(unix_s: int) -> str:
    return format_date_time(unix_s)
