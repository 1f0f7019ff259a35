"""Checking and setting passwords, for the JSON API and LDAP alike. Hashing is offloaded."""

from collections.abc import Callable
from functools import partial

from ud_proto.access.account_status import active_until
from ud_proto.access.caller import Caller
from ud_proto.access.principals import index_logins, login_holders
from ud_proto.access.writes import check_credentials
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.lapses import same_password
from ud_proto.auth.throttle import source
from ud_proto.clock import Now
from ud_proto.directory.attributes import check_on_surface
from ud_proto.directory.lookup import by_id, check_joined, writable_class
from ud_proto.directory.surface import attached_facets
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError, Unauthorized
from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import Offload, Steps
from ud_proto.store.entry import Entry
from ud_proto.syntax import password_hashes

Clock = Callable[[], Now]
"""Gives the time of the current step."""


def log_in(
    accounts: Accounts, login: str, password: str | bytes, address: str, clock: Clock
) -> Steps[Caller]:
    """``check_password`` for the account with this login. A contested login names nobody."""
    check_joined(accounts.node.store)
    yield from index_logins(accounts.node.store)
    found = login_holders(accounts.node.store, login)
    entry = found[0] if len(found) == 1 else None
    return (yield from check_password(accounts, entry, login, password, address, clock))


def check_password(
    accounts: Accounts,
    entry: Entry | None,
    name: str,
    password: str | bytes,
    address: str,
    clock: Clock,
) -> Steps[Caller]:
    """Raises ``Unauthorized`` or ``RateLimited``. ``name`` is how the caller named the account.

    No account, no password, a disabled account and a wrong password give one answer in one time.
    """
    node, throttle, attempt = accounts.node, accounts.throttle, source(address, name)
    throttle.check(attempt, clock().monotonic_us)
    attribute = node.store.ids[PASSWORD]
    checked = entry.atom(attribute) if entry else None
    stored = checked.value if checked else None
    salt = node.entropy(password_hashes.SALT_BYTES)
    right, stronger = yield Offload(
        partial(_verify, stored, password_hashes.password_bytes(password), salt)
    )
    # Again, or guesses sent at once would all be answered before the first had been counted.
    now = clock()
    throttle.check(attempt, now.monotonic_us)
    entry = entry and node.store.alive(entry.id)
    held = entry.atom(attribute) if entry else None
    if not (
        entry
        and held
        and right
        and same_password(checked, held)
        and active_until(node.store, entry) > now.wall_us
    ):
        throttle.failed(attempt, now.monotonic_us)
        accounts.failed_logins += 1
        raise Unauthorized("the login or the password is wrong")
    throttle.succeeded(attempt)
    if stronger and held.value == stored and not node.writes_held:
        _upgrade(accounts, entry, held, stronger, now)
    return Caller("password", entry.id, lapses=accounts.lapses.count(node.store, entry.id))


def set_password(
    accounts: Accounts, caller: Caller, guid: str, password: str | bytes, clock: Clock
) -> Steps[None]:
    """This ends the account's logins, the caller's own included."""
    rights = accounts.rights(caller, clock())
    # Before the cost of a hash. The write checks again.
    check_credentials(rights, by_id(rights.store, guid, rights), Level.RESET)
    hashed = yield from hash_new_password(accounts, password)
    rights = accounts.rights(caller, clock())
    with accounts.node.transaction(clock(), rights, "password") as tx:
        write_password(tx, by_id(tx.store, guid, rights), hashed)


def hash_new_password(accounts: Accounts, password: str | bytes) -> Steps[str]:
    """For ``write_password``, where the password is one part of a larger transaction."""
    secret = password_hashes.password_bytes(password)
    password_hashes.check_new_password(secret)
    salt = accounts.node.entropy(password_hashes.SALT_BYTES)
    hashed: str = yield Offload(partial(password_hashes.hash_password, secret, salt))
    return hashed


def write_password(tx: Transaction, entry: Entry, hashed: str | None) -> None:
    """``hashed`` comes from ``hash_new_password``. None removes the password."""
    if tx.limits is not None:
        check_credentials(tx.limits, entry, Level.RESET)
    store = tx.store
    definition = store.schema.attribute_named(PASSWORD)
    class_ = writable_class(store, entry)
    check_on_surface(store, class_, attached_facets(store, entry), definition)
    previous, own = entry.atom(definition.id), tx.frame.actor == entry.id
    tx.write(entry, [tx.value_atom(definition, None, hashed, None, previous, own=own)])


def _verify(stored: str | None, password: bytes, salt: bytes) -> tuple[bool, str | None]:
    """Whether it is right, and a current hash of it if the stored one is not."""
    if not 0 < len(password) <= password_hashes.MAX_PASSWORD_BYTES:
        return False, None
    if stored is not None and password_hashes.is_current(stored):
        return password_hashes.verify(stored, password), None
    # Hashed even when it is wrong, so that the time tells nothing of the account.
    stronger = password_hashes.hash_password(password, salt)
    if stored is None or not password_hashes.verify(stored, password):
        return False, None
    return True, stronger if password_hashes.proves_all_of(stored, password) else None


def _upgrade(accounts: Accounts, entry: Entry, held: Atom, stronger: str, now: Now) -> None:
    """The stamp is just above the old hash's, so any reset that beats that beats this too."""
    try:
        tx = accounts.node.transaction(now, action="upgrade-password")
    except DirectoryError:
        return  # a node that takes no writes still signs people in
    with tx:
        atom = Atom(
            held.attribute, None, stronger, None, False, held.version, held.at_us + 1, tx.origin
        )
        atom.revocation, atom.restricts = held.revocation, held.restricts
        tx.write(entry, [atom])
