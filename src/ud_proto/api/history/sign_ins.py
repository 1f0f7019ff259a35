"""The sign-ins and failures of the whole domain."""

from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.history import SignInEntry, SignInPage
from ud_proto.api.rendering.history import named
from ud_proto.api.rendering.long_lists import ITEMS_PER_SLICE
from ud_proto.api.routes.audit import DEFAULT_PAGE_SIZE, guid_of
from ud_proto.history import keys
from ud_proto.history.archive import END_OF_TIME_US, History, Selection, read_slice
from ud_proto.history.events import Attempted
from ud_proto.schema.levels import Level
from ud_proto.steps import Steps
from ud_proto.syntax import format_timestamp, parse_timestamp

# A page ends early once this many events have been read for it.
_MAX_EVENTS_READ: Final = 10_000


def get_sign_ins(history: History, call: Call) -> Steps[Response]:
    """The sign-ins and failures that any node saw, the newest first."""
    query, only_failed = call.query(), call.flag("failed")
    limit = min(call.number("limit", least=1) or DEFAULT_PAGE_SIZE, ITEMS_PER_SLICE)
    since_us = parse_timestamp(query["since"]) if query.get("since") else -END_OF_TIME_US
    until_us = parse_timestamp(query["until"]) + 1 if query.get("until") else END_OF_TIME_US
    before_us = min(call.number("cursor") or END_OF_TIME_US, until_us)
    account, address = _account(call), query.get("address")
    filed = [keys.sign_ins_of(account)] if account else None
    rest: Selection | None = Selection(filed, since_us, (before_us, 0), sign_ins=True)
    if account and not _may_see(call.rights, account):
        rest = None  # as for an account that has none, so that this tells nothing
    is_copying = not (call.number("cursor") or (yield from history.refresh()))
    found: list[Attempted] = []
    cursor, last_us, read = None, None, 0
    while rest is not None and cursor is None:
        events, rest = yield from read_slice(history, rest)
        for event in events:
            assert type(event) is Attempted
            attempts = event.attempts
            is_wanted = (
                not (only_failed and attempts.succeeded)
                and (not address or address == attempts.address)
                and _may_see(call.rights, attempts.account)
            )
            is_full = is_wanted and len(found) >= limit
            # A page ends between two times, so the time alone is a cursor that any node takes.
            if event.at_us != last_us and (is_full or read > _MAX_EVENTS_READ):
                cursor = str(found[-1].at_us if is_full else last_us)
                break
            last_us, read = event.at_us, read + 1
            if is_wanted:
                found.append(event)
    found.sort(key=lambda event: (event.at_us, event.origin, event.position), reverse=True)
    entries = [sign_in_entry(call.rights, event) for event in found]
    return json_reply(SignInPage(entries, cursor, is_copying))


def _account(call: Call) -> str | None:
    """A caller that can see only its own is spared the reading of everyone's."""
    rights, asked = call.rights, guid_of(call.query().get("account"), "account")
    levels = (grant.level for grants in rights.grants.values() for grant in grants)
    sees_others = rights.is_root_admin or min(max(levels, default=0), rights.ceiling) >= Level.RESET
    return asked or (None if sees_others else rights.principal)


def _may_see(rights: Rights, account: str | None) -> bool:
    """An unknown login, and an account that has been purged, are for admins of the root."""
    if rights.is_root_admin or (account is not None and account == rights.principal):
        return True
    entry = rights.store.entries.get(account or "")
    return entry is not None and rights.holds(Level.RESET, entry)


def sign_in_entry(rights: Rights, event: Attempted) -> SignInEntry:
    attempts = event.attempts
    return SignInEntry(
        at=format_timestamp(event.at_us),
        node=named(rights, event.machine),
        account=named(rights, attempts.account) if attempts.account else None,
        address=attempts.address,
        interface=attempts.interface,
        succeeded=attempts.succeeded,
        reason=attempts.reason,
        key=attempts.key_id,
        count=attempts.count,
        first_at=format_timestamp(attempts.first_us),
    )
