"""Notes a daemon's URL in its folder, for ``ud --data-dir``."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ud_server.storage.folder import DiskFolder, write_atomically

logger = logging.getLogger(__name__)

URL_FILE = "url"
CERTIFICATE_FILE = "tls-cert.pem"


def note_certificate(folder: DiskFolder, certificate: bytes) -> None:
    write_atomically(folder, CERTIFICATE_FILE, [certificate, b"\n"])


@contextmanager
def noted_url(folder: DiskFolder, url: str, certificate: bytes | None) -> Iterator[None]:
    """Use it only while the port is bound.

    A client trusts the note only while it is locked. A crash frees the lock along with the port,
    so the admin token never goes to whatever listens there next.
    """
    with ExitStack() as cleanup:
        try:
            if certificate is not None:
                note_certificate(folder, certificate)
            write_atomically(folder, URL_FILE, [f"{url}\n".encode()])
            fcntl.flock(cleanup.enter_context((folder.path / URL_FILE).open()), fcntl.LOCK_EX)
        except OSError as error:
            # With a full disk, serving reads matters more.
            logger.warning("cannot note the URL in %s, so `ud` needs --url: %s", folder, error)
        try:
            yield
        finally:
            with suppress(OSError):
                folder.delete(URL_FILE)
