"""HTTP requests: the result depends on neither the splitting nor the remembered header blocks."""

from collections.abc import Iterable, Iterator
from typing import Any

from fuzz.inputs import in_pieces
from ud_server.http.parser import MalformedRequest, RequestParser


def check(data: bytes) -> None:
    whole = _requests([data])
    assert _requests([data], remember=False) == whole
    assert _requests(in_pieces(data)) == whole


def seeds() -> Iterator[bytes]:
    post = b"POST /a HTTP/1.1\r\nHost: h\r\n"
    yield b"GET /a?b=%20 HTTP/1.1\r\nHost: h\r\n\r\nHEAD /c HTTP/1.1\r\nHost: h\r\n\r\n"
    yield (post + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\nhi\r\n") * 2
    yield (post + b"Transfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n0\r\nT: 1\r\n\r\n") * 2
    yield b"GET http://h/whole HTTP/1.0\nConnection: close\n\n"


def _requests(pieces: Iterable[bytes], remember: bool = True) -> list[Any]:
    parser = RequestParser()
    requests: list[Any] = []
    try:
        for piece in pieces:
            parser.feed(piece)
            while True:
                if not remember:
                    parser._blocks.clear()
                if parser.body_done:
                    if (head := parser.next_head()) is None:
                        break
                    requests.append([head, b""])
                elif (more := parser.next_piece()) is None:
                    break
                else:
                    requests[-1][1] += more
    except MalformedRequest:
        requests.append("malformed")
    return requests
