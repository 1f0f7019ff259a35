"""Finding the daemon that serves a data folder."""

from pathlib import Path

from attrs import field, frozen

from ud_client.transport.origin import Trust


class NoDaemon(OSError):
    """No running daemon holds the folder."""


@frozen
class Server:
    url: str
    token: str | None = field(repr=False)
    trust: Trust
    certificate: Path | None = None  # the one that a data folder's daemon serves


def serving(folder: Path) -> Server:
    """The daemon's URL and admin token. Raises ``NoDaemon``."""
    import fcntl  # Absent on Windows, where only --url is of use.

    if not folder.is_dir():
        raise NoDaemon(f"{folder} is not the data folder of a udd")
    try:
        with (folder / "url").open() as noted:
            # The daemon holds this lock for as long as its port. Without it the port may be
            # another program's by now, and that must not be handed the token.
            try:
                fcntl.flock(noted, fcntl.LOCK_SH | fcntl.LOCK_NB)
                url = ""
            except BlockingIOError:
                url = noted.read().strip()
    except FileNotFoundError:
        url = ""
    if not url:
        raise NoDaemon(f"no udd is serving {folder}: start one with `udd --data-dir {folder}`")
    certificate = folder / "tls-cert.pem" if url.startswith("https:") else None
    trust = _only(certificate) if certificate else None
    return Server(url, (folder / "admin-token").read_text().strip(), trust, certificate)


def _only(certificate: Path) -> Trust:
    """The URL names the address that the daemon bound, so the certificate is pinned instead."""
    import ssl

    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
