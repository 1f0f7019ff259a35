"""Failures on the client's side. The server's refusals are in ``ud_proto.errors``."""

from ud_proto.errors import DirectoryError


class TransportError(Exception):
    """No usable answer came. The cause is chained."""


class ConnectionFailed(TransportError):
    """The server could not be reached, so nothing was sent."""


class NoAnswer(TransportError):
    """The request went out and no whole answer came back: a write may have been applied."""


class TimedOut(NoAnswer):
    """The server was silent for longer than the timeout."""


class UnexpectedReply(DirectoryError):
    """An error whose code this client does not know, or an answer that is not from the API."""

    def __init__(self, message: str, http_status: int, error_code: str | None = None) -> None:
        super().__init__(message)
        self.http_status = http_status
        self.error_code = error_code
