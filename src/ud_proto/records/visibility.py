"""Who is calling, and what that lets them see and do."""

import re
from enum import IntEnum

from attrs import frozen

from ud_proto.records.errors import RecordsError

_SLUG = re.compile(r"[a-z0-9][a-z0-9-]{0,62}[a-z0-9]")


ReadableSets = tuple[bool, ...]
"""Which of a version's two sets a reader sees: False is the public one, and True the private."""

PUBLIC_SET: ReadableSets = (False,)
BOTH_SETS: ReadableSets = (False, True)


def is_slug(text: str) -> bool:
    return _SLUG.fullmatch(text) is not None


def check_slug(slug: object) -> None:
    if not (isinstance(slug, str) and is_slug(slug)):
        raise RecordsError(422, "A slug is 2–64 lowercase letters, digits or inner hyphens")


class RecordsAccess(IntEnum):
    """Each level includes those below it."""

    NONE = 0
    PUBLIC = 1  # reads the public set
    READ = 2  # reads both sets
    WRITE = 3  # pushes, creates and renames
    ADMIN = 4  # publishes, hides and deletes


@frozen
class Organisation:
    id: str
    handle: str
    name: str


@frozen
class RecordsCaller:
    """A caller's place in organisations, copied out of the directory for a thread to read.

    ``id`` is a user's or an organisation's GUID; ``scope`` caps whatever the holder may do.
    """

    id: str | None = None
    scope: RecordsAccess = RecordsAccess.PUBLIC
    member_of: frozenset[str] = frozenset()
    admin_of: frozenset[str] = frozenset()
    in_every_organisation: bool = False
    steward: bool = False
    held_by_organisation: bool = False
    confined_to: frozenset[str] | None = None  # collection ids
    name: str = ""
    email: str | None = None
    created_us: int = 0

    @property
    def personal(self) -> bool:
        return self.id is not None and not self.held_by_organisation and self.confined_to is None

    @property
    def organisations(self) -> frozenset[str] | None:
        """Whose private data shows in look-ups across collections; None is everyone's."""
        if self.confined_to is not None:
            return frozenset()
        return None if self.in_every_organisation else self.member_of | self.admin_of

    def administers(self, owner: str) -> bool:
        return self.in_every_organisation or owner in self.admin_of

    def access_to_organisation(self, owner: str) -> RecordsAccess:
        return RecordsAccess.NONE if self.confined_to is not None else self._role(owner)

    def access_to_collection(self, collection_id: str, owner: str, public: bool) -> RecordsAccess:
        granted = self.access_to_organisation(owner)
        if self.confined_to is not None and collection_id in self.confined_to:
            granted = min(self._role(owner), RecordsAccess.WRITE)
        return max(granted, RecordsAccess.PUBLIC if public else RecordsAccess.NONE)

    def require_steward(self) -> None:
        if not self.personal or self.scope < RecordsAccess.WRITE:
            raise RecordsError(401, "Unauthorized")
        if not self.steward:
            raise RecordsError(403, "Forbidden")

    def _role(self, owner: str) -> RecordsAccess:
        if self.administers(owner):
            return self.scope
        return (
            min(self.scope, RecordsAccess.WRITE) if owner in self.member_of else RecordsAccess.NONE
        )


ANONYMOUS = RecordsCaller()
ADMIN_TOKEN = RecordsCaller(
    "admin", RecordsAccess.ADMIN, in_every_organisation=True, steward=True, name="admin"
)
