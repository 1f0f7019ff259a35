"""Turns a connection's bytes into request heads and body pieces. It does no IO."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import h11
from attrs import evolve, frozen

from ud_server.http.limits import MAX_HEAD_BYTES

_END_OF_HEAD = re.compile(rb"\n\r?\n")
# A subset of what h11 accepts, so a line that matches needs no second opinion.
_PLAIN_REQUEST_LINE = re.compile(rb"([A-Z]+) (/[!-~]*) HTTP/1\.1\r\n")
# A client's header blocks differ in little but Content-Length.
_MAX_REMEMBERED_BLOCKS = 32
_MAX_REMEMBERED_BLOCK_BYTES = 2048


class MalformedRequest(Exception):
    """The framing is broken, so the connection cannot be used again."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@frozen
class HeaderBlock:
    """The headers of a request and what they say of its framing. ``length`` is None if chunked."""

    headers: Mapping[str, str]
    length: int | None
    http11: bool
    keep_alive: bool
    expects_continue: bool


class RequestParser:
    """Call ``next_head``, then ``next_piece`` until ``body_done``. None asks for a ``feed``.

    h11 reads every new header block and every chunked body. That costs more than most requests
    do, so a block that comes again, byte for byte, reuses h11's verdict on it.
    """

    def __init__(self) -> None:
        self.body_done = True
        self._buffer = b""
        self._searched = 0
        self._body_left = 0
        self._chunked: h11.Connection | None = None
        self._blocks: dict[bytes, HeaderBlock] = {}

    @property
    def has_input(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_head(self) -> tuple[str, str, HeaderBlock] | None:
        """Return method, target and headers. Raises ``MalformedRequest``."""
        # RFC 9112 section 2.2: some clients send an empty line after a body.
        buffer = self._buffer = self._buffer.lstrip(b"\r\n")
        if buffer and not buffer[:1].isalpha():
            raise MalformedRequest("this is not an HTTP request; is the URL's scheme right?")
        blank_line = _END_OF_HEAD.search(buffer, self._searched, MAX_HEAD_BYTES)
        if blank_line is None:
            if len(buffer) >= MAX_HEAD_BYTES:
                raise MalformedRequest(f"the URL and headers are over {MAX_HEAD_BYTES} bytes", 431)
            self._searched = max(0, len(buffer) - 2)
            return None
        end = blank_line.end()
        self._buffer, self._searched = buffer[end:], 0
        line = _PLAIN_REQUEST_LINE.match(buffer)
        raw_block = buffer[line.end() : end] if line else b""
        if line and (block := self._blocks.get(raw_block)):
            method, target = line[1].decode(), line[2].decode()
        else:
            method, target, block = self._parse_head(buffer[:end])
            if line and block.length is not None and end <= _MAX_REMEMBERED_BLOCK_BYTES:
                if len(self._blocks) == _MAX_REMEMBERED_BLOCKS:
                    self._blocks.clear()
                self._blocks[raw_block] = block
        self._body_left = block.length or 0
        self.body_done = block.length == 0
        return method, target, block

    def next_piece(self) -> bytes | None:
        """Return more of the body, perhaps empty at its end. Raises ``MalformedRequest``."""
        if self._chunked is not None:
            return self._next_chunk(self._chunked)
        piece, self._buffer = self._buffer[: self._body_left], self._buffer[self._body_left :]
        self._body_left -= len(piece)
        self.body_done = not self._body_left
        return piece or None

    def whole_body(self, limit: int) -> bytes | None:
        """Return what is left of a body of declared length, if that has arrived and fits."""
        left = self._body_left
        return self.next_piece() if 0 < left <= limit and left <= len(self._buffer) else None

    def _parse_head(self, head: bytes) -> tuple[str, str, HeaderBlock]:
        reader = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        reader.receive_data(head)
        request = _next_event(reader)
        assert isinstance(request, h11.Request)
        block = _header_block(request, reader.they_are_waiting_for_100_continue)
        if block.length is None:
            self._chunked = reader
        target = request.target.decode()
        if not target.startswith("/"):
            host, target = _split_absolute(target)
            block = evolve(block, headers={**block.headers, "host": host})
        return request.method.decode(), target, block

    def _next_chunk(self, reader: h11.Connection) -> bytes | None:
        if self._buffer:
            reader.receive_data(self._buffer)
            self._buffer = b""
        event = _next_event(reader)
        if isinstance(event, h11.Data):
            return bytes(event.data)
        if isinstance(event, h11.EndOfMessage):
            self._buffer, self._chunked, self.body_done = reader.trailing_data[0], None, True
            return b""
        return None


def _next_event(reader: h11.Connection) -> object:
    try:
        return reader.next_event()
    except h11.RemoteProtocolError as error:
        # After the colon h11 quotes the offending line, which may hold a token.
        cause = str(error).partition(": bytearray")[0]
        raise MalformedRequest(f"malformed HTTP: {cause}", error.error_status_hint) from error


def _header_block(request: h11.Request, expects_continue: bool) -> HeaderBlock:
    if not request.http_version.startswith(b"1."):
        raise MalformedRequest("this server speaks HTTP/1.1", 505)
    headers: dict[str, str] = {}
    for raw_name, raw_value in request.headers.raw_items():
        name, value = raw_name.decode().lower(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    chunked = "transfer-encoding" in headers
    if chunked and "content-length" in headers:
        # RFC 9112 section 6.3: a proxy might believe the other one.
        raise MalformedRequest("send Content-Length or Transfer-Encoding, not both")
    http11 = request.http_version != b"1.0"
    return HeaderBlock(
        headers,
        length=None if chunked else int(headers.get("content-length", 0)),
        http11=http11,
        keep_alive=http11 and "close" not in headers.get("connection", "").lower(),
        expects_continue=expects_continue,
    )


def _split_absolute(target: str) -> tuple[str, str]:
    """RFC 9112 section 3.2.2: the target may be a whole URL, whose host replaces ``Host``."""
    try:
        url = urlsplit(target)
    except ValueError as error:
        raise MalformedRequest("the request target is not a valid URL") from error
    if url.scheme not in ("http", "https"):
        raise MalformedRequest("the request target must be a path that starts with /")
    return url.netloc, (url.path or "/") + (f"?{url.query}" if url.query else "")
