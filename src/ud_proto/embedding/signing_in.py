"""Signing people in, setting their passwords, and acting with their rights."""

from attrs import evolve, field, frozen

from ud_proto.access.caller import ADMIN, Caller
from ud_proto.access.rights import Rights
from ud_proto.auth import passwords, sign_in
from ud_proto.auth.accounts import Accounts
from ud_proto.clock import Now
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction
from ud_proto.embedding.arguments import Target, expect, expect_time, look_up
from ud_proto.errors import Unauthorized
from ud_proto.steps import Steps, finish


@frozen
class SignedIn:
    """Someone who has signed in, to give as ``as_user``. ``id`` is their GUID.

    It is good on one node until that stops, or the account is disabled or its password changes.
    """

    id: str
    _caller: Caller = field(repr=False)
    _accounts: Accounts = field(repr=False)

    def proof_on(self, node: Node) -> tuple[Accounts, Caller]:
        if self._accounts.node is not node:
            raise Unauthorized("that sign-in was on another node, or before this one booted")
        return self._accounts, self._caller


def authenticate(
    node: Node,
    login: str,
    password: str,
    now: Now,
    *,
    code: str | None = None,
    new_password: str | None = None,
    address: str = "",
) -> SignedIn:
    """Sign someone in by the rules of ``POST /api/login``, or raise.

    Raises ``Unauthorized``, ``RateLimited``, ``SecondFactorRequired`` for want of a ``code``,
    ``PasswordChangeRequired`` for want of a ``new_password``, or ``EnrolmentRequired``.
    Failures are throttled by ``address``, which is the person's own.
    """
    steps = authenticating(node, login, password, code, new_password, address, lambda: now)
    return finish(steps)


def authenticating(
    node: Node,
    login: str,
    password: str,
    code: str | None,
    new_password: str | None,
    address: str,
    clock: sign_in.Clock,
) -> Steps[SignedIn]:
    """``authenticate``, for a driver that hashes in a thread."""
    accounts, visitor = _accounts_of(node), _visitor(node, address, clock)
    proof = sign_in.Proof(expect("password", password, str), _optional("code", code))
    new_password = _optional("new_password", new_password)
    caller = yield from sign_in.log_in(accounts, expect("login", login, str), proof, visitor)
    guid = caller.principal or ""
    signed_in = SignedIn(guid, caller, accounts)
    if new_password is not None:
        change = passwords.PasswordChange(new_password, is_proved=True)
        yield from passwords.set_password(accounts, caller, guid, change, visitor)
        caller = caller._replace(lapses=accounts.lapses.count(node.store, guid))
    accounts.rights(caller, clock()).check_met()
    return evolve(signed_in, caller=caller)


def set_password(
    node: Node,
    entry: Target,
    password: str,
    now: Now,
    *,
    current: str | None = None,
    must_change: bool = False,
    as_user: Target | None = None,
    address: str = "",
) -> None:
    """Set a password that meets the account's policy, in a transaction of its own.

    It is a reset unless ``as_user`` is the account itself, which must then give ``current``.
    Raises ``PasswordRefused``, which says why.
    """
    change = password_change(password, current, must_change)
    finish(setting_password(node, entry, change, as_user, address, lambda: now))


def password_change(
    password: str, current: str | None, must_change: bool
) -> passwords.PasswordChange:
    return passwords.PasswordChange(
        expect("password", password, str),
        _optional("current", current),
        expect("must_change", must_change, bool),
    )


def setting_password(
    node: Node,
    entry: Target,
    change: passwords.PasswordChange,
    as_user: Target | None,
    address: str,
    clock: sign_in.Clock,
) -> Steps[None]:
    """``set_password``, for a driver that hashes in a thread."""
    accounts, caller = (_accounts_of(node), ADMIN) if as_user is None else _proof(node, as_user)
    visitor = _visitor(node, address, clock)
    guid = look_up(node.store, entry, accounts.rights(caller, clock())).id
    return passwords.set_password(accounts, caller, guid, change, visitor)


def transaction_as(node: Node, as_user: Target, now: Now) -> Transaction:
    """``node.transaction``, held to a user's rights and made in their name."""
    rights = rights_of(node, as_user, now)
    return node.transaction(now, rights, "write")


def rights_of(node: Node, as_user: Target, now: Now) -> Rights:
    """Raises ``Unauthorized`` if the account no longer stands."""
    accounts, caller = _proof(node, as_user)
    rights = accounts.rights(caller, expect_time(now))
    rights.check_met()
    return rights


def _proof(node: Node, as_user: Target) -> tuple[Accounts, Caller]:
    """For anything but a ``SignedIn``, the program vouches for who the user is."""
    accounts = _accounts_of(node)
    if isinstance(as_user, SignedIn):
        return as_user.proof_on(node)
    check_joined(node.store)
    guid = look_up(node.store, as_user, None, "as_user").id
    lapses = accounts.lapses.count(node.store, guid)
    return accounts, Caller("password", guid, lapses=lapses, second_factor=True)


def _accounts_of(node: Node) -> Accounts:
    """Those of the node's ``Api`` if it has one, so that both count the same failures."""
    expect("node", node, Node).check_thread()
    known = node.accounts
    return known if isinstance(known, Accounts) else Accounts(node, admin_token="")


def _visitor(node: Node, address: str, clock: sign_in.Clock) -> sign_in.Visitor:
    node.check_no_transaction("check or set a password")
    expect_time(clock())
    return sign_in.Visitor(expect("address", address, str), "http", clock)


def _optional(name: str, text: str | None) -> str | None:
    return None if text is None else expect(name, text, str)
