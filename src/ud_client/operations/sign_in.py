"""Policies for signing in, invitations, unlocking and second factors."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from attrs import asdict

from ud_client.calls import exchange, fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Call, Steps
from ud_client.targets import Target, object_target
from ud_client.values import to_text
from ud_proto.api.payloads.accounts import LinkReply
from ud_proto.api.payloads.sign_in import (
    AcceptInvitationRequest,
    CodeRequest,
    CurrentPassword,
    InvitationRequest,
    Invitee,
    NewPasskeyRequest,
    PasskeyLoginRequest,
    PasskeyOptions,
    PolicyChange,
    PolicyPayload,
    PolicyRules,
    RecoveryCodes,
    RuleName,
    SignInStatus,
    TotpOffer,
)
from ud_proto.errors import BadRequest


def current_password(client: ClientBase, current: str | None) -> CurrentPassword | None:
    """The body of a request that changes credentials."""
    if current is None:
        return None
    client.require_privacy("a password")
    return CurrentPassword(current)


class SignInOperations(ClientBase):
    """``current`` is the account's password, which a change to your own credentials needs."""

    @operation
    def policies(self) -> Steps[list[PolicyPayload]]:
        """The domain's rules for signing in, and then those of each group that has any."""
        return fetch(list[PolicyPayload], "GET", "/api/policies")

    @operation
    def set_policy(
        self, on: Target, rules: PolicyRules | None = None, *, unset: Iterable[RuleName] = ()
    ) -> Steps[PolicyPayload]:
        """On ``"/"`` for the domain, or on a group. Rules that are not named stay as they are."""
        change = PolicyChange(**asdict(rules or PolicyRules()), unset=list(unset))
        url = yield from object_target(on, "policy")
        return (yield from fetch(PolicyPayload, "PATCH", url, change))

    @operation
    def sign_in_status(self, user: Target) -> Steps[SignInStatus]:
        """The policy that binds the user, and the state of their password and second factors."""
        return (yield from fetch(SignInStatus, "GET", (yield from object_target(user, "sign-in"))))

    @operation
    def unlock(self, user: Target) -> Steps[None]:
        """End a lockout, and forget the user's failed sign-ins."""
        yield from exchange(Call("POST", (yield from object_target(user, "unlock"))))

    @operation
    def invite_user(self, user: Target, *, expiry: datetime | None = None) -> Steps[LinkReply]:
        """A one-time link with which the user sets a password: any node's URL, then ``path``."""
        request = InvitationRequest(None if expiry is None else to_text(expiry))
        url = yield from object_target(user, "invitation")
        return (yield from fetch(LinkReply, "POST", url, request))

    @operation
    def withdraw_invitation(self, user: Target) -> Steps[None]:
        """The link stops working on each node as the change arrives there."""
        yield from exchange(Call("DELETE", (yield from object_target(user, "invitation"))))

    @operation
    def accept_invitation(self, link: str, password: str) -> Steps[Invitee]:
        """Set a password with a link or its secret. It needs no token, and gives none."""
        self.require_privacy("a password")
        if not (secret := link.strip().rpartition("invitation=")[2]):
            raise BadRequest("the link has been cut short")
        request = AcceptInvitationRequest(secret, password)
        return (yield from fetch(Invitee, "PUT", "/api/login/invitation", request))

    @operation
    def offer_totp(self, user: Target, *, current: str | None = None) -> Steps[TotpOffer]:
        """A new secret for an authenticator app. It counts once ``confirm_totp`` has a code."""
        url, body = (yield from object_target(user, "totp")), current_password(self, current)
        return (yield from fetch(TotpOffer, "POST", url, body))

    @operation
    def confirm_totp(self, user: Target, code: str) -> Steps[list[str]]:
        """Gives recovery codes, unless the user already has a second factor and some codes."""
        url = yield from object_target(user, "totp")
        return (yield from fetch(RecoveryCodes, "PUT", url, CodeRequest(code))).recovery_codes

    @operation
    def remove_totp(self, user: Target, *, current: str | None = None) -> Steps[None]:
        """This ends the user's other login tokens."""
        url = yield from object_target(user, "totp")
        yield from exchange(json_call("DELETE", url, current_password(self, current)))

    @operation
    def offer_passkey(self, user: Target, *, current: str | None = None) -> Steps[dict[str, Any]]:
        """WebAuthn's options for making a passkey, for the host name in this client's URL."""
        url, body = (yield from object_target(user, "passkeys")), current_password(self, current)
        return (yield from fetch(PasskeyOptions, "POST", url, body)).options

    @operation
    def add_passkey(
        self, user: Target, credential: dict[str, Any], *, name: str = ""
    ) -> Steps[list[str]]:
        """Add what an authenticator made of the offer. Gives codes as ``confirm_totp`` does."""
        url, body = (
            (yield from object_target(user, "passkeys")),
            NewPasskeyRequest(credential, name),
        )
        return (yield from fetch(RecoveryCodes, "PUT", url, body)).recovery_codes

    @operation
    def passkey_challenge(self, login: str, password: str) -> Steps[dict[str, Any]]:
        """WebAuthn's options for signing in. Give an authenticator's answer to ``login``."""
        self.require_privacy("a password")
        request = PasskeyLoginRequest(login, password)
        return (yield from fetch(PasskeyOptions, "POST", "/api/login/passkey", request)).options

    @operation
    def remove_passkey(
        self, user: Target, passkey_id: str, *, current: str | None = None
    ) -> Steps[None]:
        """``sign_in_status`` lists the ids. This ends the user's other login tokens."""
        url = yield from object_target(user, "passkeys", passkey_id)
        yield from exchange(json_call("DELETE", url, current_password(self, current)))

    @operation
    def remove_second_factors(self, user: Target, *, current: str | None = None) -> Steps[None]:
        """Remove the TOTP secret, every passkey and the recovery codes."""
        url = yield from object_target(user, "second-factors")
        yield from exchange(json_call("DELETE", url, current_password(self, current)))

    @operation
    def renew_recovery_codes(self, user: Target, *, current: str | None = None) -> Steps[list[str]]:
        """A new set, which ends the old one and is shown only here."""
        url = yield from object_target(user, "recovery-codes")
        reply = yield from fetch(RecoveryCodes, "POST", url, current_password(self, current))
        return reply.recovery_codes
