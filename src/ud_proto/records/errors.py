"""What the records protocol raises."""

from ud_proto.errors import RecordsError

__all__ = ["InputError", "RecordsError", "SchemaError", "VerificationError"]


class InputError(ValueError):
    """A text breaks an input rule. ``code`` is the protocol's name for the rule."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"


class SchemaError(ValueError):
    """A schema is not one that the protocol accepts."""


class VerificationError(Exception):
    """A log or a pack is not what its hashes and signatures promise."""
