"""The names of many objects at once, and the status of those that are accounts."""

from collections.abc import Iterator
from typing import Final

from ud_proto.access import account_status
from ud_proto.access.principals import login_of
from ud_proto.access.sign_in_policy import policy_of
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.summaries import MAX_SUMMARIES, AccountState, ObjectSummary
from ud_proto.api.rendering.objects import class_name
from ud_proto.api.routing import Access, Route
from ud_proto.auth.invitations import invited_until
from ud_proto.directory.surface import facets_of
from ud_proto.errors import BadRequest, TooLarge
from ud_proto.naming import parse_guid
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import ACCOUNT_FACETS
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry, Stage

# An account's policy takes a walk through its groups.
_SUMMARIES_PER_SLICE: Final = 25


def get_summaries(call: Call) -> Steps[Response]:
    """The name, stage and account status of each of 'ids' that exists for the caller."""
    asked = [text for text in call.query().get("ids", "").split(",") if text]
    if len(asked) > MAX_SUMMARIES:
        raise TooLarge(f"ids takes at most {MAX_SUMMARIES} GUIDs")
    guids = [parse_guid(text) or "" for text in asked]
    if not all(guids):
        raise BadRequest("ids should be GUIDs, with commas between")
    found = []
    for some in slices(guids, _SUMMARIES_PER_SLICE):
        for entry in filter(None, map(call.store.entries.get, some)):
            if entry.stage is not Stage.INCOMPLETE and call.rights.can_name(entry):
                found.append(_summary(call, entry))
        yield PAUSE
    return json_reply(found)


def _summary(call: Call, entry: Entry) -> ObjectSummary:
    store, rights, alive = call.store, call.rights, entry.stage is Stage.ALIVE
    summary = ObjectSummary(
        id=entry.id,
        name=store.tree.name(entry) if alive else entry.name,
        class_=class_name(store, entry),
        path=None if entry.stage is Stage.SHREDDED else store.tree.path(entry),
        stage=entry.stage.value,
        readable=rights.can_read(entry),
    )
    is_account = any(facet.name in ACCOUNT_FACETS for facet in facets_of(store, entry))
    if alive and summary.readable and is_account:
        summary.status = list(_account_states(call, entry))
        if entry.id == rights.principal or rights.holds(Level.RESET, entry):
            summary.status += _password_states(call, entry)
            summary.password_known = True
    return summary


def _account_states(call: Call, entry: Entry) -> Iterator[AccountState]:
    """These come from attributes that cannot be hidden."""
    store, now_us = call.store, call.now.wall_us
    if account_status.is_disabled(store, entry):
        yield "disabled"
    if account_status.expires_us(store, entry) <= now_us:
        yield "expired"
    if account_status.active_from(store, entry) > now_us:
        yield "not-started"
    if account_status.locked_until(store, entry) > now_us:
        yield "locked"
    if login_of(store, entry) is None:
        yield "no-login"


def _password_states(call: Call, entry: Entry) -> Iterator[AccountState]:
    store, now_us = call.store, call.now.wall_us
    if account_status.password_changed_us(store, entry) is None:
        yield "invited" if invited_until(call.accounts, entry, call.now) else "no-password"
    elif (
        account_status.password_expires_us(store, entry, policy_of(store, entry, now_us)) <= now_us
    ):
        yield "password-expired"
    elif account_status.must_change_password(store, entry):
        yield "must-change"


ROUTES: Final = (
    Route(
        "GET",
        "/api/summaries",
        get_summaries,
        response=list[ObjectSummary],
        access=Access.RIGHTS,
        query={"ids": str},
    ),
)
