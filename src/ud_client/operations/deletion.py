"""Deleting, restoring and shredding."""

from datetime import datetime

from ud_client.calls import api_target, exchange, fetch
from ud_client.client_base import ClientBase, operation
from ud_client.operations.objects import precondition, whole_object
from ud_client.results import DirectoryObject
from ud_client.steps import Call, Steps
from ud_client.targets import Target, address, object_target
from ud_proto.api.payloads import GcReply, MorgueEntry, SubtreeCount
from ud_proto.errors import NoSuchObject
from ud_proto.naming import fold


class DeletionOperations(ClientBase):
    @operation
    def count_subtree(self, target: Target) -> Steps[SubtreeCount]:
        """How many objects a delete or a shred would take, this one included."""
        url = yield from object_target(target, "subtree")
        return (yield from fetch(SubtreeCount, "GET", url))

    @operation
    def delete(self, target: Target, *, if_match: str | None = None) -> Steps[None]:
        """Delete the object and everything under it. ``restore`` undoes this."""
        url = yield from object_target(target)
        yield from exchange(Call("DELETE", url, precondition(if_match)))

    @operation
    def morgue(self, *, text: str | None = None) -> Steps[list[MorgueEntry]]:
        """Every tombstone, or those with the words of ``text`` in a name, login or address."""
        return fetch(list[MorgueEntry], "GET", api_target("morgue", text=text))

    @operation
    def find_deleted(self, path: str) -> Steps[list[MorgueEntry]]:
        """The restorable objects that were last at ``path``, the latest deleted first."""
        wanted = fold(address(path))
        found = [
            entry
            for entry in (yield from DeletionOperations.morgue.steps(self))
            if entry.effective_stage == "deleted" and fold(entry.last_path or "") == wanted
        ]
        return sorted(found, key=lambda entry: datetime.fromisoformat(entry.at), reverse=True)

    @operation
    def restore(
        self, target: Target, *, subtree: bool = False, name: str | None = None
    ) -> Steps[DirectoryObject]:
        """Bring an object back, and with ``subtree`` all that its delete took.

        A path means the object that was deleted from there most recently. ``name`` replaces its
        own, which another object may have taken.
        """
        if (path := address(target)).startswith("/"):
            found = yield from DeletionOperations.find_deleted.steps(self, path)
            if not found:
                raise NoSuchObject(f"no restorable object was last at {path}")
            target = found[0]
        url = yield from object_target(
            target, "restore", subtree="true" if subtree else None, name=name
        )
        return (yield from whole_object(self, Call("POST", url)))

    @operation
    def shred(self, target: Target) -> Steps[DirectoryObject]:
        """Erase the object and everything under it for good. A tombstone is named by its GUID."""
        url = yield from object_target(target, "shred")
        return (yield from whole_object(self, Call("POST", url)))

    @operation
    def collect_garbage(self) -> Steps[GcReply]:
        """Harden and purge aged tombstones now."""
        return fetch(GcReply, "POST", "/api/gc")
