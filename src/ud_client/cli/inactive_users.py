"""Which users have not signed in for some time, for ``ud user list --inactive``."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import counted
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import NotFound
from ud_proto.schema.sign_in import ACCOUNT_STARTS, LAST_SIGN_IN

_DAY = timedelta(days=1)


def inactive_users(
    context: Context, base: str, length: timedelta, attributes: Iterable[str]
) -> list[SearchHit]:
    """People disable whom this lists. So it has only those who surely were away for so long."""
    known = (one for one in context.client.schema().attributes if one.name == LAST_SIGN_IN)
    if (definition := next(known, None)) is None:
        raise CommandError("this domain does not note when users sign in")
    if definition.withheld:
        raise CommandError(f"{LAST_SIGN_IN} is hidden from you, so nobody can be called inactive")
    since = datetime.now(UTC) - length
    names = (*attributes, LAST_SIGN_IN, ACCOUNT_STARTS, "createTimestamp")
    # The value is the start of a day, in any part of which the user may have signed in.
    unseen = f"(&(objectClass=user)(!({LAST_SIGN_IN}>={_ldap_time(since - _DAY)})))"
    hits = list(context.client.search(unseen, base=base, attributes=names))
    noted_from = _noted_from(context)
    inactive = [hit for hit in hits if LAST_SIGN_IN in hit.attributes or _was_open(hit, since)]
    if noted_from and noted_from > since:
        inactive = [hit for hit in inactive if LAST_SIGN_IN in hit.attributes]
    if left_out := len(hits) - len(inactive):
        why = (
            f"sign-ins have been noted only since {noted_from:%Y-%m-%dT%H:%M:%SZ}"
            if noted_from and noted_from > since
            else "the accounts were created or start too late to tell"
        )
        context.note(f"Left out {counted(left_out, 'user')} with no sign-in yet: {why}.")
    return [*inactive]


def _ldap_time(time: datetime) -> str:
    return f"{time.year:04}{time:%m%d%H%M%S}Z"


def _was_open(hit: SearchHit, time: datetime) -> bool:
    starts = [*hit.attributes.get(ACCOUNT_STARTS, ()), *hit.attributes["createTimestamp"]]
    return max(map(datetime.fromisoformat, starts)) <= time


def _noted_from(context: Context) -> datetime | None:
    """When the domain was founded or upgraded, unless the history no longer reaches so far."""
    with suppress(NotFound):
        history = context.client.history()
        begins = datetime.fromisoformat(history.begins)
        kept = timedelta(seconds=history.retention_s)
        if datetime.now(UTC) - begins < kept - min(_DAY, kept / 2):
            return begins
    return None
