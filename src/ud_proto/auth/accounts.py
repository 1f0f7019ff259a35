"""From a token to a caller, and from a caller to its rights."""

from collections.abc import Callable
from hmac import compare_digest
from typing import Final

from ud_proto.access.account_status import (
    active_from,
    active_until,
    has_second_factor,
    password_expires_us,
    unmet_requirement,
)
from ud_proto.access.caller import ADMIN, Caller
from ud_proto.access.epoch import Epoch
from ud_proto.access.principals import is_organisation
from ud_proto.access.rights import Rights
from ud_proto.access.sign_in_policy import policy_through
from ud_proto.auth.keys import KEY_PREFIX, key_caller, stored_key
from ud_proto.auth.lapses import Lapses
from ud_proto.auth.last_sign_in import note_last_sign_in
from ud_proto.auth.lockout import Lockout
from ud_proto.auth.offers import Offers
from ud_proto.auth.sign_in_results import SignInResult
from ud_proto.auth.throttle import Throttle
from ud_proto.auth.tokens import (
    FRESH_LOGIN_US,
    LINK_LIFETIME_US,
    LOGIN_LIFETIME_US,
    Login,
    TokenTable,
    has_passed,
    later,
)
from ud_proto.clock import Now
from ud_proto.directory.lookup import check_joined, check_not_cut_off
from ud_proto.directory.node import Node
from ud_proto.errors import Unauthorized
from ud_proto.store.entry import Entry

# One answer for every cause, so that a stolen token tells nothing of its account.
_NOT_VALID: Final = "the token is not valid, or no longer is"
_MAX_CACHED_RIGHTS: Final = 10_000


class Accounts:
    """The callers of one node. With ``admin_token`` None, every request is the admin's."""

    def __init__(self, node: Node, admin_token: str | None) -> None:
        self.node, node.accounts = node, self
        self.is_open = admin_token is None
        self.throttle = Throttle()
        self.lapses = Lapses()
        node.on_reload.append(self._handle_reload)
        self.lockout = Lockout(node)
        self.offers = Offers()
        self.codes_used: dict[str, str] = {}  # by account, where the node could not write it
        self.sign_in_observers: list[Callable[[SignInResult], None]] = []
        self.logins = TokenTable("ud_", LOGIN_LIFETIME_US)
        self.failed_logins = 0
        self._links = TokenTable("", LINK_LIFETIME_US)
        self._admin_token = (admin_token or "").encode()
        self._admin_rights = Rights(node.store, ADMIN, 0)
        self._rights: dict[Caller, Rights] = {}
        self._rights_epoch = -1

    def authenticate(self, token: str, now: Now) -> Rights:
        """For the admin token, a login token or an API key. Raises ``Unauthorized``.

        Until its first sync is over, a node cannot judge a key, and says that it is not ready.
        """
        if self.is_open or (
            token and compare_digest(token.encode(errors="replace"), self._admin_token)
        ):
            return self.rights(ADMIN, now)
        if token.startswith(KEY_PREFIX):
            check_joined(self.node.store)
            caller = key_caller(self.node.store, token)
        else:
            login = self.logins.find(token, now)
            caller = login.caller if login else None
        if caller is None:
            check_not_cut_off(self.node.store)
            raise Unauthorized(_NOT_VALID)
        rights = self.rights(caller, now)
        if rights.unmet == "second-factor":  # which the account has gained since
            raise Unauthorized(_NOT_VALID)
        if caller.key_id and caller.principal:  # or a busy service account would look inactive
            note_last_sign_in(self.node, self.node.store.entries[caller.principal], now)
        return rights

    def rights(self, caller: Caller, now: Now) -> Rights:
        """Check the account again. Raises ``Unauthorized``. Cheap until rights change."""
        store = self.node.store
        if caller is ADMIN:
            if self._admin_rights.store is not store:
                self._admin_rights = Rights(store, ADMIN, 0)
            return self._admin_rights
        if store.state.cut_off and caller.principal is not None:
            check_not_cut_off(store)
        if (epoch := store.derived(Epoch).number) != self._rights_epoch:
            self._rights, self._rights_epoch = {}, epoch
        rights = self._rights.get(caller)
        if not (rights and rights.store is store and rights.at_us <= now.wall_us < rights.until_us):
            if len(self._rights) >= _MAX_CACHED_RIGHTS:
                self._rights = {}
            rights = Rights(store, caller, now.wall_us)
            if caller.principal is not None:
                until_us = self._active_until(caller, caller.principal)
                entry = store.entries.get(caller.principal)
                if entry is None or not active_from(store, entry) <= now.wall_us < until_us:
                    raise Unauthorized(_NOT_VALID)
                if caller.via == "password":
                    rights = _held_to_policy(rights, entry)
                rights.until_us = min(rights.until_us, until_us)
            self._rights[caller] = rights
        return rights

    def report_sign_in(self, result: SignInResult) -> None:
        for observer in self.sign_in_observers:
            observer(result)

    def renew_login(self, token: str, now: Now) -> None:
        """Keep a login token good, after it has itself changed its account's second factors."""
        login, store = self.logins.find(token, now), self.node.store
        if login and login.caller.via == "password" and (guid := login.caller.principal):
            lapses = self.lapses.count(store, guid)
            proved = has_second_factor(store, store.entries[guid])
            self.logins.renew(token, login.caller._replace(lapses=lapses, second_factor=proved))

    def start_login(self, caller: Caller, now: Now) -> tuple[str, Login]:
        login = Login(caller, later(now, LOGIN_LIFETIME_US))
        return self.logins.issue(login, now, self.node.entropy), login

    def is_stale_login(self, token: str, now: Now) -> bool:
        """Whether the token is a login that may have been left open by whoever signed in."""
        if (login := self.logins.find(token, now)) is None:
            return False
        return has_passed(later(login.ends, FRESH_LOGIN_US - LOGIN_LIFETIME_US), now)

    def make_link(self, caller: Caller, now: Now, token: str = "") -> str:
        """A secret that is good for one login, which ends no later than the caller's ``token``."""
        login = self.logins.find(token, now) or Login(caller, later(now, LOGIN_LIFETIME_US))
        return self._links.issue(login, now, self.node.entropy)

    def follow_link(self, secret: str, now: Now) -> tuple[str, Login]:
        login = self._links.find(secret, now)
        if login is None:
            raise Unauthorized("the link has been used or has expired: `ud console` makes another")
        self._links.end(secret)
        if self.rights(login.caller, now).unmet == "second-factor":
            raise Unauthorized(_NOT_VALID)
        return self.logins.issue(login, now, self.node.entropy), login

    def _handle_reload(self) -> None:
        store = self.node.store
        self.lapses.follow(store)
        # Rights that nobody asks for again would keep the old store in memory.
        self._admin_rights, self._rights = Rights(store, ADMIN, 0), {}

    def _active_until(self, caller: Caller, principal: str) -> int:
        store = self.node.store
        if (entry := store.alive(principal)) is None:
            return 0
        until_us = active_until(store, entry)
        if caller.key_id is None:
            return until_us if caller.lapses == self.lapses.count(store, principal) else 0
        key = stored_key(store, entry, caller.key_id)
        if key is None or (caller.held_by_organisation and not is_organisation(store, entry)):
            return 0
        return min(until_us, key.until_us)


def _held_to_policy(rights: Rights, entry: Entry) -> Rights:
    """The rights of a caller that gave the password: none, while a requirement is unmet."""
    store, caller, now_us = rights.store, rights.caller, rights.at_us
    policy = policy_through(store, rights.memberships)
    if unmet := unmet_requirement(store, entry, caller, policy, now_us):
        rights = Rights(store, caller, now_us, unmet)
    if (expires_us := password_expires_us(store, entry, policy)) > now_us:
        rights.until_us = min(rights.until_us, expires_us)
    return rights
