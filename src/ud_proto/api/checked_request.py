"""``Request`` as other programs make it. Our own server's needs no checks."""

from collections.abc import Mapping

from attrs import define

from ud_proto.api import http


@define
class Request(http.Request):
    """``target`` is the path and query as sent, still percent-encoded.

    ``client`` is the caller's address, for throttling.
    """

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.headers, Mapping) or not isinstance(self.body, bytes | bytearray):
            raise TypeError("a request's headers are a mapping, and its body is bytes")
        texts = (self.method, self.target, self.client, *self.headers, *self.headers.values())
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("a request's method, target, client and headers are text")
        # Or an "If-Match" would be passed over, and its write made.
        self.headers = {name.lower(): value for name, value in self.headers.items()}
