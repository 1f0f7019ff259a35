"""A collection, and the rules for who may see it and change it."""

from typing import Any

from attrs import frozen

from ud_proto.records.errors import RecordsError
from ud_proto.records.visibility import (
    BOTH_SETS,
    PUBLIC_SET,
    ReadableSets,
    RecordsAccess,
    RecordsCaller,
    check_slug,
)


@frozen
class StoredCollection:
    """A collection as a store holds it. ``key`` is the store's own, and ``id`` the API's."""

    key: int
    id: str
    owner: str
    slug: str
    name: str
    description: str | None
    folded: str
    public: bool
    salt: str
    created_at: str
    updated_at: str
    head: int  # the number of versions

    def access(self, caller: RecordsCaller) -> RecordsAccess:
        return caller.access_to_collection(self.id, self.owner, self.public)

    def require(self, caller: RecordsCaller, needed: RecordsAccess) -> None:
        if self.access(caller) < needed:
            raise RecordsError(403, "Not authorized")

    def require_unused(self, open_pushes: int) -> None:
        if self.head or open_pushes:
            raise RecordsError(409, "The collection has a version, or a push is under way")

    def readable_sets(self, caller: RecordsCaller) -> ReadableSets:
        return BOTH_SETS if self.access(caller) >= RecordsAccess.READ else PUBLIC_SET

    def checked_changes(self, caller: RecordsCaller, asked: dict[str, Any]) -> dict[str, Any]:
        """The fields to store for a writer who asks for these. Only an admin publishes or hides."""
        changes = dict(asked)
        if changes.get("public", self.public) != self.public:
            self.require(caller, RecordsAccess.ADMIN)
        else:
            changes.pop("public", None)  # or a race could undo an admin's change
        check_slug(changes.get("slug", self.slug))
        return changes


@frozen
class CollectionSearch:
    """The collections that hold ``text``: the caller's own if ``mine``, and else the public.

    ``named`` is the text read as OWNER/SLUG: that owner's id, and part of a slug.
    """

    caller: RecordsCaller
    mine: bool
    text: str | None
    named: tuple[str, str] | None = None


def collection_not_found() -> RecordsError:
    return RecordsError(404, "Collection not found")


def visible_to(caller: RecordsCaller, found: StoredCollection | None) -> StoredCollection:
    """An unreadable collection is refused exactly as an absent one is."""
    if found is None or found.access(caller) == RecordsAccess.NONE:
        raise collection_not_found()
    return found
