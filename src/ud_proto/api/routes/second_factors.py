"""Adding and removing second factors: a TOTP secret, passkeys and recovery codes."""

from collections.abc import Callable
from functools import partial
from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, secret_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.sign_in import (
    CodeRequest,
    CurrentPassword,
    NewPasskeyRequest,
    PasskeyLoginRequest,
    PasskeyOptions,
    RecoveryCodes,
    TotpOffer,
)
from ud_proto.api.routing import Access, Route
from ud_proto.auth import passkeys, second_factors, sign_in, totp
from ud_proto.auth.passwords import prove_current
from ud_proto.auth.second_factors import account_to_clear, account_to_enrol
from ud_proto.directory.transaction import Transaction
from ud_proto.schema.sign_in import TOTP
from ud_proto.steps import Offload, Steps
from ud_proto.store.entry import Entry

_OBJECT: Final = "/api/objects/{id}"


def _proved(call: Call, find: Callable[[Rights, str], Entry]) -> Steps[Entry]:
    """The account, once the caller has shown that it may change it. ``find`` checks its rights."""
    entry = find(call.rights, call.arguments[0])
    yield from prove_current(
        call.accounts, call.rights.caller, entry, call.body.current, call.visitor()
    )
    return find(call.rights, call.arguments[0])


def _stay_signed_in(call: Call, entry: Entry) -> None:
    """A change of factors ends the account's other logins, and not the one that made it."""
    if entry.id == call.rights.caller.principal:
        call.accounts.renew_login(call.token or "", call.now)


def offer_totp(call: Call) -> Steps[Response]:
    """Offer a new TOTP secret. Nothing changes until a code from it is sent to this node."""
    entry = yield from _proved(call, account_to_enrol)
    uri = second_factors.offer_totp(call.accounts, call.rights, entry, call.now)
    return secret_reply(TotpOffer(uri, (yield Offload(partial(totp.qr_rows, uri)))))


def confirm_totp(call: Call) -> Response:
    """Confirm the TOTP secret on offer, which replaces any earlier one."""
    entry = account_to_enrol(call.rights, call.arguments[0])
    codes = second_factors.confirm_totp(call.accounts, call.rights, entry, call.body.code, call.now)
    _stay_signed_in(call, entry)
    return secret_reply(RecoveryCodes(codes))


def _origin(call: Call) -> str:
    """Of the page that asks. It only chooses what to offer: the signed origin is what is judged."""
    headers = call.request.headers
    return headers.get("origin") or f"https://{headers.get('host', '')}"


def offer_passkey(call: Call) -> Steps[Response]:
    """Begin adding a passkey: the options with which a browser makes one."""
    entry = yield from _proved(call, account_to_enrol)
    options = yield from passkeys.offer_registration(
        call.accounts, call.rights, entry, _origin(call), call.now
    )
    return secret_reply(PasskeyOptions(options))


def add_passkey(call: Call) -> Steps[Response]:
    """Add the passkey that a browser has made from this node's options."""
    body: NewPasskeyRequest = call.body
    entry = account_to_enrol(call.rights, call.arguments[0])
    passkey = yield from passkeys.check_registration(
        call.accounts, call.rights, entry, body.credential, body.name, call.now
    )
    entry = account_to_enrol(call.rights, call.arguments[0])
    codes = second_factors.add_passkey(call.accounts, call.rights, entry, passkey, call.now)
    _stay_signed_in(call, entry)
    return secret_reply(RecoveryCodes(codes))


def challenge_passkey(call: Call) -> Steps[Response]:
    """Begin signing in with a passkey. The browser's answer goes to this node's login route."""
    body: PasskeyLoginRequest = call.body
    options = yield from sign_in.challenge_passkey(
        call.accounts, body.login, body.password, _origin(call), call.visitor()
    )
    return secret_reply(PasskeyOptions(options))


def _remove(
    call: Call, action: str, remove: Callable[[Transaction, Entry], None]
) -> Steps[Response]:
    entry = yield from _proved(call, account_to_clear)
    with call.transaction(action) as tx:
        remove(tx, entry)
    _stay_signed_in(call, entry)
    return Response(204)


def remove_totp(call: Call) -> Steps[Response]:
    """Remove the TOTP secret. This ends the account's other logins on every node."""
    return _remove(call, "remove-totp", partial(second_factors.remove_factor, name=TOTP))


def remove_passkey(call: Call) -> Steps[Response]:
    """Remove one passkey. This ends the account's other logins on every node."""
    remove = partial(second_factors.remove_passkey, passkey_id=call.arguments[1])
    return _remove(call, "remove-passkey", remove)


def remove_all(call: Call) -> Steps[Response]:
    """Remove the TOTP secret, every passkey and the recovery codes."""
    return _remove(call, "remove-second-factors", second_factors.remove_all_factors)


def renew_recovery_codes(call: Call) -> Steps[Response]:
    """Replace the recovery codes with a new set."""
    entry = yield from _proved(call, account_to_enrol)
    with call.transaction("recovery-codes") as tx:
        codes = second_factors.renew_recovery_codes(tx, entry)
    return secret_reply(RecoveryCodes(codes))


_OWN, _RIGHTS = Access.CREDENTIALS, Access.RIGHTS
_PASSKEYS = _OBJECT + "/passkeys"

ROUTES: Final = (
    Route("POST", _OBJECT + "/totp", offer_totp, CurrentPassword, TotpOffer, access=_OWN),
    Route("PUT", _OBJECT + "/totp", confirm_totp, CodeRequest, RecoveryCodes, access=_OWN),
    Route("DELETE", _OBJECT + "/totp", remove_totp, CurrentPassword, access=_RIGHTS),
    Route("POST", _PASSKEYS, offer_passkey, CurrentPassword, PasskeyOptions, access=_OWN),
    Route("PUT", _PASSKEYS, add_passkey, NewPasskeyRequest, RecoveryCodes, access=_OWN),
    Route("DELETE", _PASSKEYS + "/{passkey}", remove_passkey, CurrentPassword, access=_RIGHTS),
    Route(
        "POST",
        "/api/login/passkey",
        challenge_passkey,
        PasskeyLoginRequest,
        PasskeyOptions,
        access=Access.PUBLIC,
    ),
    Route("DELETE", _OBJECT + "/second-factors", remove_all, CurrentPassword, access=_RIGHTS),
    Route(
        "POST",
        _OBJECT + "/recovery-codes",
        renew_recovery_codes,
        CurrentPassword,
        RecoveryCodes,
        access=_RIGHTS,
    ),
)
