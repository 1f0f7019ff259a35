"""What a probe is told."""

from attrs import define


@define
class Health:
    status: str
