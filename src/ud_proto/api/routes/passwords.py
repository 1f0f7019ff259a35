"""An account's password: setting it, inviting its owner to, unlocking, its state and its export."""

from typing import Final

from ud_proto.access import account_status
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.principals import login_of
from ud_proto.access.sign_in_policy import policy_of
from ud_proto.access.writes import require
from ud_proto.api.call import Call, json_reply, secret_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.accounts import LinkLoginRequest, LinkReply, PasswordRequest
from ud_proto.api.payloads.sign_in import (
    AcceptInvitationRequest,
    CurrentPassword,
    ExportedAccount,
    InvitationRequest,
    Invitee,
    PasskeySummary,
    PasswordExportRequest,
    PolicyRules,
    SignInStatus,
)
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.routing import Access, Route
from ud_proto.auth import invitations, lockout, password_export, passwords
from ud_proto.auth.account_values import account_attribute, held_keys
from ud_proto.auth.passkeys import passkeys_of
from ud_proto.directory.lookup import by_id
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import RECOVERY_CODE, TOTP
from ud_proto.schema.standard import PASSWORD
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp, parse_timestamp

_OBJECT: Final = "/api/objects/{id}"
_SCANNED_PER_SLICE: Final = 2000
# Of an exported account among plain items: its policy takes a look at its groups.
_ACCOUNT_WEIGHT: Final = 10


def put_password(call: Call) -> Steps[Response]:
    """Set a password. This ends the account's login tokens on every node."""
    body: PasswordRequest = call.body
    change = passwords.PasswordChange(body.password, body.current, body.must_change)
    yield from passwords.set_password(
        call.accounts, call.rights.caller, call.arguments[0], change, call.visitor()
    )
    return Response(204)


def delete_password(call: Call) -> Steps[Response]:
    """Remove a password, so that only the account's keys work."""
    change = passwords.PasswordChange(None, call.body.current)
    yield from passwords.set_password(
        call.accounts, call.rights.caller, call.arguments[0], change, call.visitor()
    )
    return Response(204)


def unlock(call: Call) -> Response:
    """End a lockout, and forget the account's failed sign-ins."""
    with call.transaction("unlock") as tx:
        lockout.unlock(tx, call.target())
    return Response(204)


def invite(call: Call) -> Response:
    """Make a one-time link, good on every node, with which the user sets their own password."""
    expiry = call.body.expiry
    with call.transaction("invite") as tx:
        secret, until_us = invitations.invite(
            tx, call.rights, call.target(), None if expiry is None else parse_timestamp(expiry)
        )
    path = f"/#invitation={secret}"
    return secret_reply(LinkReply(secret, path, format_timestamp(until_us)), 201)


def withdraw_invitation(call: Call) -> Response:
    """End the account's invitation."""
    with call.transaction("withdraw-invitation") as tx:
        invitations.withdraw(tx, call.target())
    return Response(204)


def _invitee_reply(call: Call, entry: Entry) -> Response:
    policy = policy_of(call.store, entry, call.now.wall_us)
    return secret_reply(Invitee(login_of(call.store, entry), policy.min_length))


def read_invitation(call: Call) -> Response:
    """Whom an invitation is for. This does not use it up."""
    return _invitee_reply(call, invitations.invitee(call.accounts, call.body.secret, call.now))


def accept_invitation(call: Call) -> Steps[Response]:
    """Use an invitation to set the password."""
    body: AcceptInvitationRequest = call.body
    entry = yield from invitations.accept(
        call.accounts, body.secret, body.password, lambda: call.now
    )
    return _invitee_reply(call, entry)


def _time(at_us: int | None) -> str | None:
    return None if at_us is None or at_us == FOREVER_US else format_timestamp(at_us)


def sign_in_status(call: Call) -> Response:
    """The policy that binds an account, and the state of its password and second factors."""
    store, entry, now = call.store, call.target(), call.now
    if entry.id != call.rights.caller.principal and not call.rights.is_root_admin:
        require(call.rights, Level.RESET, entry)
    account_attribute(store, entry, TOTP)
    policy = policy_of(store, entry, now.wall_us)
    locked_us = account_status.locked_until(store, entry)
    starts_us = account_status.active_from(store, entry)
    return json_reply(
        SignInStatus(
            policy=PolicyRules(**policy._asdict()),
            password_changed_at=_time(account_status.password_changed_us(store, entry)),
            password_expires_at=_time(account_status.password_expires_us(store, entry, policy)),
            must_change=account_status.must_change_password(store, entry),
            locked_until=_time(locked_us if locked_us > now.wall_us else None),
            invited_until=_time(invitations.invited_until(call.accounts, entry, now)),
            totp=bool(held_keys(store, entry, TOTP)),
            passkeys=[
                PasskeySummary(key.id, key.name, key.domain, format_timestamp(at_us))
                for at_us, key in passkeys_of(store, entry)
            ],
            recovery_codes=len(held_keys(store, entry, RECOVERY_CODE)),
            disabled=account_status.is_disabled(store, entry),
            starts_at=_time(starts_us if starts_us > now.wall_us else None),
            expires_at=_time(account_status.expires_us(store, entry)),
        )
    )


def export_passwords(call: Call) -> Steps[Response]:
    """Every user's password hash, for a move to another server. The audit records each call."""
    store = call.store
    base = by_id(store, call.body.base or call.node.domain_id, call.rights)
    with call.transaction("export-passwords") as tx:
        password_export.note_export(tx)
    users: list[Entry] = []
    for some in slices(list(store.entries.values()), _SCANNED_PER_SLICE):
        holders = (one for one in some if store.alive(one.id) and _may_have_password(store, one))
        users += [one for one in holders if store.tree.is_within(one, base.id)]
        yield PAUSE

    def render(user: Entry) -> ExportedAccount:
        return ExportedAccount(user.id, *password_export.leaving(store, user, call.now.wall_us))

    return secret_reply((yield from render_list(users, render, _ACCOUNT_WEIGHT)))


def _may_have_password(store: Store, entry: Entry) -> bool:
    class_ = store.schema.classes.get(entry.class_id)
    return class_ is not None and store.ids[PASSWORD] in class_.surface


_OWN, _RIGHTS, _PUBLIC = Access.CREDENTIALS, Access.RIGHTS, Access.PUBLIC
_INVITATION, _FOLLOWED = _OBJECT + "/invitation", "/api/login/invitation"

ROUTES: Final = (
    Route("GET", _OBJECT + "/sign-in", sign_in_status, None, SignInStatus, access=_OWN),
    Route("PUT", _OBJECT + "/password", put_password, PasswordRequest, access=_OWN),
    Route("DELETE", _OBJECT + "/password", delete_password, CurrentPassword, access=_RIGHTS),
    Route(
        "POST",
        "/api/passwords/export",
        export_passwords,
        PasswordExportRequest,
        list[ExportedAccount],
        access=Access.ROOT_ADMIN,
    ),
    Route("POST", _OBJECT + "/unlock", unlock, access=_RIGHTS),
    Route("POST", _INVITATION, invite, InvitationRequest, LinkReply, access=_RIGHTS, status=201),
    Route("DELETE", _INVITATION, withdraw_invitation, access=_RIGHTS),
    Route("POST", _FOLLOWED, read_invitation, LinkLoginRequest, Invitee, access=_PUBLIC),
    Route("PUT", _FOLLOWED, accept_invitation, AcceptInvitationRequest, Invitee, access=_PUBLIC),
)
