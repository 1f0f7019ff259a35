"""The part of planning an import that only the server can do."""

from typing import Final

from ud_proto.access.import_marks import source_mark
from ud_proto.access.unseen_imports import (
    by_fold,
    count_enabled,
    marked_objects,
    spellings,
    taken_keys,
    unseen_groups,
)
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.imports import (
    MAX_SECRET_COMPARISONS,
    CompareSecretsReply,
    CompareSecretsRequest,
    SecretStates,
    UnseenGroup,
    UnseenReply,
    UnseenRequest,
)
from ud_proto.api.routing import Access, Route
from ud_proto.auth.imported_secrets import password_state, totp_state
from ud_proto.directory.lookup import by_id
from ud_proto.errors import Forbidden, TooLarge
from ud_proto.schema.levels import Level
from ud_proto.steps import PAUSE, Steps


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


def find_unseen(call: Call) -> Steps[Response]:
    """Tell a writer of a source's place how much of the source is out of their sight."""
    body: UnseenRequest = call.body
    store, place = call.store, by_id(call.store, body.place, call.rights)
    # Whatever the key's scope, since a dry run needs none that writes.
    if call.rights.granted_on(place) < Level.WRITE:
        raise Forbidden(f"this needs the writer right on {store.tree.path(place)}")
    mark = source_mark(body.source, None if place.id == store.state.domain_id else place.id)
    seen, unseen = yield from marked_objects(call.rights, mark)
    names = yield from by_fold(body.group_names)
    groups = []
    for group in [*unseen_groups(call.rights, place, body.source)]:
        meant = sorted(name for one in spellings(store, group) for name in names.get(one, ()))
        members = seen.intersection(group.values(store.ids["member"]))
        groups.append(UnseenGroup(meant, sorted(members)))
        yield PAUSE
    taken = yield from taken_keys(call.rights, place, body.source, unseen, body.new_keys)
    return json_reply(UnseenReply(count_enabled(store, unseen), groups, taken))


ROUTES: Final = (
    Route(
        "POST", "/api/import/unseen", find_unseen, UnseenRequest, UnseenReply, access=Access.RIGHTS
    ),
    Route(
        "POST",
        "/api/import/secrets",
        compare_secrets,
        CompareSecretsRequest,
        CompareSecretsReply,
        access=Access.ROOT_ADMIN,
    ),
)
