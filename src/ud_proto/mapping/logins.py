"""Users by their logins, as a bind, a password change and ``memberUid`` name them."""

from ud_proto.access.principals import login_holders, login_of
from ud_proto.search.read_view import ReadView
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store


def only_user(view: ReadView, login: str) -> Entry | None:
    """The one holder of a login, if the caller can read it."""
    users = login_holders(view.store, login)
    return users[0] if len(users) == 1 and view.can_read(users[0]) else None


def shares_login(store: Store, entry: Entry) -> bool:
    """Applications bind by DN but know users by login, and could admit one as the other."""
    login = login_of(store, entry)
    return login is not None and len(login_holders(store, login)) > 1
