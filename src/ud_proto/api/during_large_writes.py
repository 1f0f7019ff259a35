"""Which requests are answered between the slices of a large delete, restore or shred.

Any other waits for its end, since it may read tombstones, USNs or the history, or may write.
"""

from typing import Final
from urllib.parse import parse_qsl

from ud_proto.api.call import Call
from ud_proto.api.routing import Access, Route

_OBJECT: Final = "/api/objects/{id}"
_READS: Final = frozenset(
    (
        *("/api/root", "/api/path", "/api/path/{path*}", "/api/search"),
        *("/api/schema", "/api/schema/names", _OBJECT, _OBJECT + "/children"),
        *(_OBJECT + "/attributes/{name}", _OBJECT + "/referencedBy"),
        *(_OBJECT + "/groups", _OBJECT + "/members", _OBJECT + "/rights/{principal}"),
    )
)
# Signing in, health, metrics and records.
_OF_LIVE_ACCOUNTS: Final = (Access.PUBLIC, Access.ANY_TOKEN, Access.MONITOR, Access.RECORDS)


def must_wait(route: Route, call: Call) -> bool:
    if route.access in _OF_LIVE_ACCOUNTS:
        return False
    is_past = "at" in dict(parse_qsl(call.query_text))
    return route.method != "GET" or route.path not in _READS or is_past
