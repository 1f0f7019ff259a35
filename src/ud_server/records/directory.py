"""The directory's users and groups, as the records API's callers and organisations."""

from collections.abc import Iterator

from anyio import from_thread

from ud_proto.access.holdings import is_organisation
from ud_proto.access.levels import Level
from ud_proto.access.rights import Rights
from ud_proto.accounts.claims import claimants
from ud_proto.accounts.keys import KEY_PREFIX
from ud_proto.accounts.registry import Accounts
from ud_proto.directory.entry import Entry
from ud_proto.directory.store import Store
from ud_proto.errors import Unauthorized
from ud_proto.records import Access, Caller, Organisation
from ud_proto.records.visibility import ADMIN_TOKEN, ANONYMOUS, is_slug
from ud_server.clock import now

HANDLE = "Std-handle"

_SCOPES = {"read": Access.READ, "write": Access.WRITE, "admin": Access.ADMIN}


class DirectoryCallers:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts

    def identify(self, token: str | None, in_url: bool) -> Caller | None:
        if not self._accounts.is_open:
            if token is None:
                return ANONYMOUS
            if in_url and not token.startswith(KEY_PREFIX):
                return None  # URLs end up in logs, so they carry nothing but keys
        try:
            rights = self._accounts.authenticate(token or "", now())
        except Unauthorized:
            return None
        if rights.caller.principal is None:
            return None if in_url and not self._accounts.is_open else ADMIN_TOKEN
        return _caller(rights, rights.store.entries[rights.caller.principal])


class DirectoryOrganisations:
    """For the routes' threads. The directory belongs to the event loop, so each call goes there."""

    def __init__(self, accounts: Accounts) -> None:
        self._node = accounts.node

    def by_handle(self, handle: str) -> Organisation | None:
        def find() -> Organisation | None:
            holders = claimants(self._node.store, HANDLE, handle)
            return _organisation(self._node.store, holders[0].id) if holders else None

        return from_thread.run_sync(find) if is_slug(handle) else None

    def by_id(self, id_: str) -> Organisation | None:
        return from_thread.run_sync(lambda: _organisation(self._node.store, id_))

    def of(self, caller: Caller) -> list[Organisation]:
        def find() -> list[Organisation]:
            store, ids = self._node.store, caller.organisations
            every = (group.id for group in _groups(store)) if ids is None else ids
            return [found for id_ in every if (found := _organisation(store, id_))]

        return sorted(from_thread.run_sync(find), key=lambda each: each.handle)


def _organisation(store: Store, id_: str) -> Organisation | None:
    group = store.alive(id_)
    if group is None or not is_organisation(store, group):
        return None
    handle = group.value(store.ids[HANDLE]) or ""
    # After a merge two groups can have one handle. The later claimant goes by its GUID.
    if claimants(store, HANDLE, handle)[:1] != [group]:
        handle = id_
    return Organisation(id_, handle, store.tree.name(group))


def _caller(rights: Rights, holder: Entry) -> Caller:
    store, proved = rights.store, rights.caller
    if proved.held_by_organisation:
        member_of = admin_of = frozenset([holder.id])
    else:
        groups = (store.entries[id_] for id_ in rights.memberships)
        member_of = frozenset(group.id for group in groups if is_organisation(store, group))
        admin_of = frozenset(group.id for group in _administered(rights))
    return Caller(
        holder.id,
        _SCOPES[proved.scope],
        member_of,
        admin_of,
        steward=rights.root_level is Level.ADMIN,
        held_by_organisation=proved.held_by_organisation,
        confined_to=proved.collections,
        name=store.tree.name(holder),
        email=next(iter(holder.values(store.ids["email"])), None),
        created_us=holder.created_us,
    )


def _administered(rights: Rights) -> Iterator[Entry]:
    """A grant on the root makes a steward, who does not thereby see private records."""
    store = rights.store
    containers = {
        grant.container.id: grant.container
        for grants in rights.grants.values()
        for grant in grants
        if grant.level is Level.ADMIN and grant.container.id != store.state.domain_id
    }
    inherited = any(map(store.tree.has_children, containers.values()))
    for group in _groups(store) if inherited else containers.values():
        if is_organisation(store, group) and any(
            grant.container.id in containers for grant in rights.grants_over(group)
        ):
            yield group


def _groups(store: Store) -> Iterator[Entry]:
    return filter(None, map(store.alive, store.instances.get(store.ids["group"], ())))
