"""HTTP requests as bytes."""

import orjson


def request(method: str, path: str, token: str, body: object = None) -> bytes:
    head = f"{method} /api/{path} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {token}\r\n"
    if body is None:
        return f"{head}\r\n".encode()
    content = orjson.dumps(body)
    head += "content-type: application/json\r\nprefer: return=minimal\r\n"
    return f"{head}content-length: {len(content)}\r\n\r\n".encode() + content


def scan(data: bytes | bytearray, at: int = 0, any_status: bool = False) -> tuple[int, bool]:
    """As ``ldap_wire.scan``."""
    body = data.find(b"\r\n\r\n") + 4
    if body < 4:
        return 0, False
    mark = data.find(b"content-length: ", 0, body)
    end = body + (int(data[mark + 16 : data.index(b"\r", mark)]) if mark > 0 else 0)
    if end > len(data):
        return 0, False
    if data[9] != ord("2") and not any_status:
        raise RuntimeError(f"the server refused: {bytes(data[:end])!r}")
    return end, True
