"""The body of a refusal."""

from attrs import define


@define
class ErrorPayload:
    error: str
    message: str
    operation_index: int | None = None  # which of a batch's operations was refused
