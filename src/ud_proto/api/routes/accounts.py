"""Signing in and out, API keys and POSIX ids."""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply, secret_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.accounts import (
    FirstStep,
    KeyRequest,
    KeySummary,
    LinkLoginRequest,
    LinkReply,
    LoginReply,
    LoginRequest,
    NewKey,
    PosixIds,
)
from ud_proto.api.rendering.expiries import expiry_text
from ud_proto.api.routing import Access, Route
from ud_proto.auth import keys, sign_in
from ud_proto.auth.tokens import FRESH_LOGIN_US, LINK_LIFETIME_US, Login
from ud_proto.directory.posix_ids import allocate_ids, posix_ids_of
from ud_proto.errors import BadRequest, Forbidden
from ud_proto.steps import Steps
from ud_proto.syntax import format_timestamp, parse_timestamp

_OBJECT: Final = "/api/objects/{id}"


def link_path(secret: str) -> str:
    """A browser sends no fragment, so the secret reaches no log and no ``Referer``."""
    return f"/#link={secret}"


def must_first(rights: Rights) -> FirstStep | None:
    assert rights.unmet != "second-factor"  # no token is good without one
    return rights.unmet


def _token_reply(call: Call, token: str, login: Login) -> Response:
    ends = format_timestamp(min(login.ends.wall_us, login.caller.until_us))
    rights = call.accounts.rights(login.caller, call.now)
    return secret_reply(LoginReply(token, ends, must_first(rights)))


def log_in(call: Call) -> Steps[Response]:
    """Exchange a login and its password for a token that is good on this node for 8 hours."""
    body: LoginRequest = call.body
    proof = sign_in.Proof(body.password, body.code, body.passkey)
    caller = yield from sign_in.log_in(call.accounts, body.login, proof, call.visitor())
    return _token_reply(call, *call.accounts.start_login(caller, call.now))


def make_link(call: Call) -> Response:
    """Make a link that signs one browser in as the caller, once."""
    caller = call.rights.caller
    secret = call.accounts.make_link(caller, call.now, call.token or "")
    expires_at = format_timestamp(min(call.now.wall_us + LINK_LIFETIME_US, caller.until_us))
    return secret_reply(LinkReply(secret, link_path(secret), expires_at), 201)


def follow_link(call: Call) -> Response:
    """Exchange a link's secret for a login token."""
    return _token_reply(call, *call.accounts.follow_link(call.body.secret, call.now))


def log_out(call: Call) -> Response:
    """End the login token that this request carries."""
    accounts, token = call.accounts, call.token or ""
    if accounts.logins.find(token, call.now) is None and not accounts.is_open:
        raise BadRequest("only a login token can be ended this way: an API key is revoked")
    accounts.logins.end(token)
    return Response(204)


def list_keys(call: Call) -> Response:
    """The terms of the API keys that a user or an organisation holds."""
    return json_reply(
        [
            KeySummary(
                key_id,
                key.name,
                key.scope,
                format_timestamp(at_us),
                expiry_text(key.until_us),
                key.collections,
            )
            for at_us, key_id, key in keys.list_keys(call.rights, call.target())
        ]
    )


def create_key(call: Call) -> Response:
    """Make an API key for a user or an organisation."""
    body: KeyRequest = call.body
    asked_us = None if body.expiry is None else parse_timestamp(body.expiry)
    until_us = keys.new_keys_expiry(call.rights.caller, asked_us)
    is_own = call.target().id == call.rights.caller.principal
    if is_own and call.accounts.is_stale_login(call.token or "", call.now):
        # A key outlasts a new password, and needs no second factor.
        raise Forbidden(
            f"a key of your own takes a sign-in within the last {FRESH_LOGIN_US // 60_000_000} "
            "minutes: sign in again"
        )
    with call.transaction("create-key") as tx:
        key_id, key = keys.create_key(
            tx, call.target(), body.scope, body.name, until_us, body.collections
        )
    times = format_timestamp(tx.at_us), expiry_text(until_us)
    return secret_reply(NewKey(key_id, body.name, body.scope, *times, body.collections, key), 201)


def revoke_key(call: Call) -> Response:
    """Revoke an API key. Any key may revoke itself."""
    guid, key_id = call.arguments
    # A key that is good only for records cannot read its own holder.
    own = call.store.alive(guid) if guid == call.rights.caller.principal else None
    with call.transaction("revoke-key") as tx:
        keys.revoke_key(tx, own or call.target(), key_id)
    return Response(204)


def allocate_posix_ids(call: Call) -> Response:
    """Give a user or a group the uidNumber and gidNumber that it lacks."""
    with call.transaction("posix-ids") as tx:
        entry = call.target()
        allocate_ids(tx, entry)
    uid, gid = posix_ids_of(call.store, entry)
    return json_reply(PosixIds(None if uid is None else int(uid), int(gid or 0)))


ROUTES: Final = (
    Route("POST", "/api/login", log_in, LoginRequest, LoginReply, access=Access.PUBLIC),
    Route(
        "POST", "/api/login/link", follow_link, LinkLoginRequest, LoginReply, access=Access.PUBLIC
    ),
    Route("POST", "/api/links", make_link, response=LinkReply, access=Access.RIGHTS, status=201),
    Route("POST", "/api/logout", log_out, access=Access.ANY_TOKEN),
    Route("GET", _OBJECT + "/keys", list_keys, response=list[KeySummary], access=Access.RIGHTS),
    Route(
        "POST", _OBJECT + "/keys", create_key, KeyRequest, NewKey, access=Access.RIGHTS, status=201
    ),
    Route("DELETE", _OBJECT + "/keys/{key}", revoke_key, access=Access.ANY_TOKEN),
    Route(
        "POST", _OBJECT + "/posix", allocate_posix_ids, response=PosixIds, access=Access.ROOT_ADMIN
    ),
)
