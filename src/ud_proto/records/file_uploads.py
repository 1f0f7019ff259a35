"""The upload of a large file, whose bytes go to a signed URL that needs no token.

    pending -- the right bytes --> received -- complete --> verified
       '------ complete, with no such bytes --------------> failed

Only ``complete`` gives the collection the file, and it needs a writer's token. So a URL is of no
use to someone who has lost the right to push. After a week an upload is forgotten, and its bytes go
unless the collection has the file.
"""

from typing import Literal, NamedTuple

from ud_proto.clock import US_PER_SECOND
from ud_proto.records.errors import RecordsError
from ud_proto.records.limits import LIMITS
from ud_proto.records.log import timestamp

UploadStatus = Literal["pending", "received", "verified", "failed"]

UPLOAD_URL_SECONDS = 3600
NO_BYTES = "No bytes were uploaded"
LAPSED = "The upload has lapsed"
# An upload that begins within its hour may take as long as it needs.
_REMEMBERED_US = 7 * 24 * 3600 * US_PER_SECOND


class FileUpload(NamedTuple):
    id: str
    hash: str
    size: int
    media_type: str
    status: UploadStatus = "pending"
    error: str | None = None

    def shown(self) -> dict[str, object]:
        """Upstream has no status for bytes that have arrived and wait for ``complete``."""
        status = "pending" if self.status == "received" else self.status
        error = self.error if status == "failed" else None
        return {
            "id": self.id,
            "hash": self.hash,
            "size": self.size,
            "status": status,
            "error": error,
        }


def check_size(size: int) -> None:
    if size > LIMITS.upload_bytes:
        raise RecordsError(413, f"A file may have at most {LIMITS.upload_bytes} bytes")


def forgotten_before(now_us: int) -> str:
    return timestamp(now_us - _REMEMBERED_US)
