"""What offboarding takes from an account."""

from attrs import define


@define
class HeldAccess:
    """The group, container or hidden attribute's definition whose ``attribute`` names the user."""

    id: str
    path: str
    attribute: str
    deleted: bool = False  # if so, it counts again once that object is restored


@define
class OffboardingReport:
    """``left`` is what the caller can read but not remove. Unless ``complete``, there may be more.

    ``ssh_keys`` is null if they are hidden from the caller, and they then stay.
    """

    removed: list[HeldAccess]
    left: list[HeldAccess]
    complete: bool
    password: bool
    api_keys: int
    ssh_keys: int | None
