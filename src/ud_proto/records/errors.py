"""Refusals in the records API's own shape, which is not the directory's."""

from typing import Any


class RecordsError(Exception):
    """A refusal. ``details`` are the members that go beside ``error`` and ``statusCode``."""

    def __init__(self, status: int, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(status, message, details)
        self.status = status
        self.message = message
        self.details = details or {}

    def __str__(self) -> str:
        return self.message

    def payload(self) -> dict[str, Any]:
        return {"error": self.message, "statusCode": self.status, **self.details}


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
