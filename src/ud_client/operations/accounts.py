"""Signing in, passwords, API keys and POSIX ids."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from ud_client.calls import decoded, exchange, fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.errors import TransportError
from ud_client.operations.sign_in import current_password
from ud_client.steps import Call, Steps
from ud_client.targets import Target, object_target
from ud_client.values import to_text
from ud_proto.api.payloads.accounts import (
    Identity,
    KeyRequest,
    KeySummary,
    LinkReply,
    LoginReply,
    LoginRequest,
    NewKey,
    PasswordRequest,
    PosixIds,
    Scope,
)
from ud_proto.api.payloads.offboarding import OffboardingReport
from ud_proto.errors import (
    EnrolmentRequired,
    PasswordChangeRequired,
    SecondFactorRequired,
    Unauthorized,
)
from ud_proto.plain_values import one_or_several


def _log_in(client: ClientBase, request: LoginRequest) -> Steps[tuple[LoginReply, str | None]]:
    """With the node on which the token is good, if the client has several."""
    client.require_privacy("a password")
    call = json_call("POST", "/api/login", request)
    call.repeatable = True
    reply = yield from exchange(call)
    return decoded(reply, LoginReply), reply.url


class AccountOperations(ClientBase):
    @operation
    def login(
        self,
        login: str,
        password: str,
        *,
        code: str | None = None,
        passkey: dict[str, Any] | None = None,
    ) -> Steps[LoginReply]:
        """Sign in, and use the new token from now on. Raises ``Unauthorized``, ``RateLimited``.

        An account with a second factor needs a TOTP code, a recovery code or the answer to
        ``passkey_challenge``, and without one raises ``SecondFactorRequired``.
        """
        reply, url = yield from _log_in(self, LoginRequest(login, password, code, passkey))
        self.token = reply.token
        self._login_url = url
        return reply

    @operation
    def check_password(self, login: str, password: str, *, code: str | None = None) -> Steps[bool]:
        """Whether this person may sign in. The client's own token stays as it is.

        A right password that is not enough raises ``SecondFactorRequired``,
        ``PasswordChangeRequired`` or ``EnrolmentRequired``. Also raises ``RateLimited``.
        """
        try:
            reply, url = yield from _log_in(self, LoginRequest(login, password, code))
        except SecondFactorRequired:
            raise
        except Unauthorized:
            return False
        with suppress(TransportError):  # nobody else has seen the token
            yield Call("POST", "/api/logout", {"authorization": f"Bearer {reply.token}"}, url=url)
        if reply.must_first == "password-change":
            raise PasswordChangeRequired("the password is right, but must be changed first")
        if reply.must_first is not None:
            raise EnrolmentRequired("the password is right, but a second factor must be added")
        return True

    @operation
    def logout(self) -> Steps[None]:
        """End the login token in use."""
        yield from exchange(Call("POST", "/api/logout"))
        self.token = None

    @operation
    def whoami(self) -> Steps[Identity]:
        """The account behind the token, and its grants."""
        return fetch(Identity, "GET", "/api/whoami")

    @operation
    def console_link(self) -> Steps[str]:
        """A URL that signs one browser in as this caller, once, within 15 minutes."""
        return self.url.rstrip("/") + (yield from fetch(LinkReply, "POST", "/api/links")).path

    @operation
    def set_password(
        self, user: Target, password: str, *, current: str | None = None, must_change: bool = False
    ) -> Steps[None]:
        """Your own needs ``current``. This ends the user's login tokens, so ``login`` again.

        Raises ``PasswordRefused``, which says why.
        """
        self.require_privacy("a password")
        url = yield from object_target(user, "password")
        yield from exchange(json_call("PUT", url, PasswordRequest(password, current, must_change)))

    @operation
    def remove_password(self, user: Target, *, current: str | None = None) -> Steps[None]:
        """Leave the user with only its API keys."""
        url = yield from object_target(user, "password")
        yield from exchange(json_call("DELETE", url, current_password(self, current)))

    @operation
    def create_key(
        self,
        holder: Target,
        scope: Scope,
        *,
        name: str = "",
        expiry: datetime | None = None,
        collections: Iterable[str] | None = None,
    ) -> Steps[NewKey]:
        """A key for a user or an organisation. Keep its ``key``, which is shown only here.

        With the ids of ``collections``, it is good only for their records.
        """
        confined = None if collections is None else [*one_or_several(collections)]
        request = KeyRequest(scope, name, None if expiry is None else to_text(expiry), confined)
        return (
            yield from fetch(NewKey, "POST", (yield from object_target(holder, "keys")), request)
        )

    @operation
    def keys(self, holder: Target) -> Steps[list[KeySummary]]:
        """The terms of the holder's keys, the oldest first."""
        url = yield from object_target(holder, "keys")
        return (yield from fetch(list[KeySummary], "GET", url))

    @operation
    def revoke_key(self, holder: Target, key_id: str) -> Steps[None]:
        """The key stops working on each node as the change arrives there."""
        yield from exchange(Call("DELETE", (yield from object_target(holder, "keys", key_id))))

    @operation
    def offboard(self, user: Target, *, dry_run: bool = False) -> Steps[OffboardingReport]:
        """Disable a user, and remove its password, keys, memberships and grants in one write.

        The report's ``left`` lists what could not be removed. ``dry_run`` changes nothing.
        """
        url = yield from object_target(user, "offboarding")
        return (yield from fetch(OffboardingReport, "GET" if dry_run else "POST", url))

    @operation
    def allocate_posix_ids(self, target: Target) -> Steps[PosixIds]:
        """Give a user or a group the ``uidNumber`` and ``gidNumber`` that it lacks."""
        return (yield from fetch(PosixIds, "POST", (yield from object_target(target, "posix"))))
