"""The day on which each account was last used, which replicates as ``Std-lastSignIn``."""

from contextlib import suppress
from functools import lru_cache

from ud_proto.auth.account_values import write_value
from ud_proto.clock import US_PER_DAY, Now
from ud_proto.directory.node import Node
from ud_proto.errors import DirectoryError
from ud_proto.schema.sign_in import LAST_SIGN_IN
from ud_proto.store.entry import Entry
from ud_proto.syntax import format_timestamp, parse_timestamp


def note_last_sign_in(node: Node, entry: Entry, now: Now) -> None:
    """It writes once a day, and never an earlier day. The same day is the same on every node."""
    attribute, day = node.store.ids[LAST_SIGN_IN], now.wall_us // US_PER_DAY
    held, today = entry.value(attribute), _midnight(day)
    if held == today or (held is not None and parse_timestamp(held) >= day * US_PER_DAY):
        return
    class_ = node.store.schema.classes.get(entry.class_id)
    if node.writes_held or class_ is None or attribute not in class_.surface:
        return
    opened = node.transactions_opened
    # A node that takes no writes still signs people in.
    with suppress(DirectoryError), node.transaction(now) as tx:
        write_value(tx, entry, LAST_SIGN_IN, today)
    node.transactions_opened = opened  # the caller did not ask for it, so need not await the disk


@lru_cache(maxsize=1)
def _midnight(day: int) -> str:
    return format_timestamp(day * US_PER_DAY)
