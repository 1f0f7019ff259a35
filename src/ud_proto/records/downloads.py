"""How a file is served: as what type, and for how long a signed link to it holds."""

import hmac
import re

from ud_proto.records.errors import RecordsError

SIGNED_URL_SECONDS = 300

_OPAQUE = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}")
# Types that a browser would run, or load as a script or style of the origin that serves them.
_ACTIVE = re.compile(r"html|[/+]xml|xsl|svg|script|text/css|multipart/")


def inert_media_type(content_type: str) -> str:
    """The type to store for an upload that claims ``content_type``."""
    claimed = content_type.partition(";")[0].strip().lower()
    return claimed if _MEDIA_TYPE.fullmatch(claimed) and not _ACTIVE.search(claimed) else _OPAQUE


def attachment(hash_: str) -> str:
    return f'attachment; filename="{hash_}"'


def sign_link(
    key: bytes, collection_id: str, subject: str, now_us: int, seconds: int = SIGNED_URL_SECONDS
) -> tuple[int, str]:
    """When a link to a file's hash or to an upload expires, in seconds, and its signature."""
    expires_s = now_us // 1_000_000 + seconds
    return expires_s, _signature(key, collection_id, subject, expires_s)


def check_link(
    key: bytes, collection_id: str, subject: str, expires_s: int, signature: str, now_us: int
) -> None:
    expected = _signature(key, collection_id, subject, expires_s)
    genuine = hmac.compare_digest(expected.encode(), signature.encode())
    if not genuine or expires_s * 1_000_000 <= now_us:
        raise RecordsError(403, "This link is invalid or has expired")


def _signature(key: bytes, collection_id: str, subject: str, expires_s: int) -> str:
    return hmac.new(key, f"{collection_id}/{subject}/{expires_s}".encode(), "sha256").hexdigest()
