"""The part of planning an import that only the server can do."""

from typing import Final

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.imports import (
    MAX_SECRET_COMPARISONS,
    CompareSecretsReply,
    CompareSecretsRequest,
    SecretStates,
)
from ud_proto.api.routing import Access, Route
from ud_proto.auth.imported_secrets import password_state, totp_state
from ud_proto.directory.lookup import by_id
from ud_proto.errors import TooLarge
from ud_proto.steps import Steps


def compare_secrets(call: Call) -> Steps[Response]:
    """Say of each user whether its password and TOTP secret are the imported ones given."""
    body: CompareSecretsRequest = call.body
    if len(body.users) > MAX_SECRET_COMPARISONS:
        raise TooLarge(f"at most {MAX_SECRET_COMPARISONS} users are compared at once")
    states = []
    for given in body.users:
        entry = by_id(call.store, given.id)
        totp = totp_state(call.store, entry, given.totp)
        password = yield from password_state(call.store, entry, given.hash, given.password)
        states.append(SecretStates(password, totp))
    return json_reply(CompareSecretsReply(states))


ROUTES: Final = (
    Route(
        "POST",
        "/api/import/secrets",
        compare_secrets,
        CompareSecretsRequest,
        CompareSecretsReply,
        access=Access.ROOT_ADMIN,
    ),
)
