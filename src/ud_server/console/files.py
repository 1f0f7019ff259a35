"""Serves the console's files to anyone, under a policy that lets nothing else run beside them."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Final

from ud_proto.api.http import Request, Response
from ud_proto.errors import NoSuchObject
from ud_server.http import Body, Router

_STATIC: Final = Path(__file__).with_name("static")
_MEDIA_TYPES: Final = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
# With Trusted Types required and none allowed, the browser refuses to parse any string as markup.
_POLICY: Final = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS: Final = (
    ("content-security-policy", _POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-cache"),
)


def add_console(router: Router) -> None:
    router.mount(r"/($|\?|console/)", _serve)


async def _serve(request: Request, body: Body) -> Response:
    if request.method != "GET":
        return Response(405, (("allow", "GET, HEAD"),))
    found = _files().get(request.target.partition("?")[0])
    if found is None:
        raise NoSuchObject("the console has no such file")
    etag, response = found
    if request.headers.get("if-none-match") == etag:
        return Response(304, response.headers)
    return response


@cache
def _files() -> dict[str, tuple[str, Response]]:
    """A target is only ever a key here, so no request chooses a path on disk."""
    files = {}
    for path in _STATIC.rglob("*"):
        if media_type := _MEDIA_TYPES.get(path.suffix):
            content = path.read_bytes()
            etag = f'"{sha256(content).hexdigest()[:20]}"'
            headers = (("content-type", media_type), ("etag", etag), *_HEADERS)
            target = f"/console/{path.relative_to(_STATIC).as_posix()}"
            files[target] = etag, Response(200, headers, content)
    files["/"] = files.pop("/console/index.html")
    return files
