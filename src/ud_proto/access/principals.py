"""The names by which principals are known: a user's login, and an organisation's handle."""

from ud_proto.access.uniqueness import claimants, index_claims
from ud_proto.schema.standard import HANDLE, LOGIN
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def login_of(store: Store, entry: Entry) -> str | None:
    return entry.value(store.ids[LOGIN])


def login_holders(store: Store, login: str) -> list[Entry]:
    """The earliest claim first. A merge can leave several."""
    return claimants(store, LOGIN, login)


def index_logins(store: Store) -> Steps[None]:
    return index_claims(store, LOGIN)


def handle_of(store: Store, entry: Entry) -> str | None:
    return entry.value(store.ids[HANDLE])


def handle_holders(store: Store, handle: str) -> list[Entry]:
    """The earliest claim first. A merge can leave several."""
    return claimants(store, HANDLE, handle)


def index_handles(store: Store) -> Steps[None]:
    return index_claims(store, HANDLE)


def is_organisation(store: Store, entry: Entry) -> bool:
    """Whether it is a group with a handle, which can own records and hold keys."""
    return entry.class_id == store.ids["group"] and handle_of(store, entry) is not None
