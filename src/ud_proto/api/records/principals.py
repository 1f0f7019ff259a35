"""The directory's users and groups, as the records API's callers and organisations."""

from collections.abc import Iterator

from ud_proto.access.principals import handle_holders, handle_of, is_organisation
from ud_proto.access.rights import Rights
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.keys import KEY_PREFIX
from ud_proto.clock import Now
from ud_proto.errors import Unauthorized
from ud_proto.records.visibility import (
    ADMIN_TOKEN,
    ANONYMOUS,
    Organisation,
    RecordsAccess,
    RecordsCaller,
)
from ud_proto.schema.levels import Level
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_SCOPES = {"read": RecordsAccess.READ, "write": RecordsAccess.WRITE, "admin": RecordsAccess.ADMIN}


def identify(accounts: Accounts, token: str | None, in_url: bool, now: Now) -> RecordsCaller | None:
    """None for a token that is no good."""
    if not accounts.is_open:
        if token is None:
            return ANONYMOUS
        if in_url and not token.startswith(KEY_PREFIX):
            return None  # URLs end up in logs, so they carry nothing but keys
    try:
        rights = accounts.authenticate(token or "", now)
    except Unauthorized:
        return None
    if rights.unmet:
        return None
    if rights.caller.principal is None:
        return None if in_url and not accounts.is_open else ADMIN_TOKEN
    return _caller(rights, rights.store.entries[rights.caller.principal])


def organisations_of(store: Store, caller: RecordsCaller) -> list[Organisation]:
    """In order of handle."""
    ids = caller.organisations
    every = (group.id for group in _groups(store)) if ids is None else ids
    found = filter(None, (organisation_by_id(store, id_) for id_ in every))
    return sorted(found, key=lambda each: each.handle)


def organisation_by_handle(store: Store, handle: str) -> Organisation | None:
    holders = handle_holders(store, handle)
    return organisation_by_id(store, holders[0].id) if holders else None


def organisation_by_id(store: Store, id_: str) -> Organisation | None:
    group = store.alive(id_)
    if group is None or not is_organisation(store, group):
        return None
    handle = handle_of(store, group) or ""
    # After a merge two groups can have one handle. The later claimant goes by its GUID.
    if handle_holders(store, handle)[:1] != [group]:
        handle = id_
    return Organisation(id_, handle, store.tree.name(group))


def _caller(rights: Rights, holder: Entry) -> RecordsCaller:
    store, proved = rights.store, rights.caller
    email = store.ids["email"]
    if proved.held_by_organisation:
        member_of = admin_of = frozenset([holder.id])
    else:
        groups = (store.entries[id_] for id_ in rights.memberships)
        member_of = frozenset(group.id for group in groups if is_organisation(store, group))
        admin_of = frozenset(group.id for group in _administered(rights))
    return RecordsCaller(
        holder.id,
        _SCOPES[proved.scope],
        member_of,
        admin_of,
        steward=rights.root_level is Level.ADMIN,
        held_by_organisation=proved.held_by_organisation,
        confined_to=proved.collections,
        name=store.tree.name(holder),
        email=holder.value(email) if rights.can_see(email, holder) else None,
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
