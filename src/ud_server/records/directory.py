"""Asks the directory, which belongs to the event loop, about organisations."""

from anyio import from_thread

from ud_proto.api.records import principals
from ud_proto.auth.accounts import Accounts
from ud_proto.records import Organisation, RecordsCaller
from ud_proto.records.visibility import is_slug


class DirectoryOrganisations:
    """For the routes' threads."""

    def __init__(self, accounts: Accounts) -> None:
        self._node = accounts.node

    def by_handle(self, handle: str) -> Organisation | None:
        if not is_slug(handle):
            return None
        return from_thread.run_sync(
            lambda: principals.organisation_by_handle(self._node.store, handle)
        )

    def by_id(self, id_: str) -> Organisation | None:
        return from_thread.run_sync(lambda: principals.organisation_by_id(self._node.store, id_))

    def of(self, caller: RecordsCaller) -> list[Organisation]:
        return from_thread.run_sync(lambda: principals.organisations_of(self._node.store, caller))
