"""Whether an account may act now."""

from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp


def active_until(store: Store, entry: Entry) -> int:
    """When the account expires. Zero if it is deleted or disabled."""
    if entry.stage is not Stage.ALIVE or entry.value(store.ids[DISABLED]) == "true":
        return 0
    expires = entry.value(store.ids[ACCOUNT_EXPIRES])
    return FOREVER_US if expires is None else parse_timestamp(expires)
