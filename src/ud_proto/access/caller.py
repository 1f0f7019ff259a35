"""Who is asking, as a token or a password proved it."""

from typing import Final, Literal, NamedTuple

from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.schema.levels import Level

Scope = Literal["read", "write", "admin"]
# What a caller that gave the password has yet to do, before its account's grants count.
Requirement = Literal["second-factor", "password-change", "enrolment"]

SCOPE_LEVELS: Final[dict[Scope, Level]] = {
    "read": Level.READ,
    "write": Level.WRITE,
    "admin": Level.ADMIN,
}


class Caller(NamedTuple):
    """It says nothing of whether the account still stands: ``Accounts.rights`` checks that."""

    via: Literal["anonymous", "admin-token", "password", "key"]
    principal: str | None = None  # a user, or the organisation that holds the key
    scope: Scope = "admin"
    key_id: str | None = None
    held_by_organisation: bool = False
    collections: frozenset[str] | None = None  # the ids to which the key is confined
    lapses: int = 0  # how often the account had lapsed when the password was checked
    until_us: int = FOREVER_US  # when the key expires
    second_factor: bool = False  # whether it gave one along with the password

    @property
    def account(self) -> str | None:
        """What this caller's work is charged to. None for a stranger."""
        return self.principal or (None if self.via == "anonymous" else self.via)

    @property
    def records_only(self) -> bool:
        return self.held_by_organisation or self.collections is not None


ADMIN: Final = Caller("admin-token")
ANONYMOUS: Final = Caller("anonymous", scope="read")
