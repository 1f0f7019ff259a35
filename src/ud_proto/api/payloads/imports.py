"""What an import asks about the secrets that it cannot read."""

from typing import Literal

from attrs import define, field

MAX_SECRET_COMPARISONS = 1000

_State = Literal["never-set", "same", "different", "changed-here"]


@define
class GivenSecrets:
    """What a file gives a user: a ``hash``, a clear ``password``, or neither."""

    id: str
    hash: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    totp: str | None = field(default=None, repr=False)


@define
class CompareSecretsRequest:
    users: list[GivenSecrets]


@define
class SecretStates:
    """``different`` is an imported secret that the file no longer has. ``changed-here`` is one that
    no import set."""

    password: _State
    totp: _State


@define
class CompareSecretsReply:
    users: list[SecretStates]
