"""Objects in brief, for showing many references at once."""

from typing import Literal

from attrs import define

MAX_SUMMARIES = 100

AccountState = Literal[
    "disabled",
    "expired",
    "not-started",
    "locked",
    "no-login",
    "no-password",
    "invited",
    "password-expired",
    "must-change",
]


@define
class ObjectSummary:
    """``readable`` is false of a group that the caller knows only by name.

    ``status`` lists what keeps a live account from signing in as usual, and is absent on anything
    else. It tells of the password only where ``password_known``: to the account itself, and to
    whoever may reset it.
    """

    id: str
    name: str
    class_: str
    path: str | None
    stage: str
    readable: bool
    status: list[AccountState] | None = None
    password_known: bool = False
