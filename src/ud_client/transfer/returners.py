"""A closed account that an import opens under another name: its login may have been reused."""

from collections.abc import Iterable, Iterator

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.report import Finding
from ud_client.transfer.snapshot import name_of
from ud_proto.schema.standard import ACCOUNT_EXPIRES, DISABLED
from ud_proto.syntax import parse_timestamp

_NAMES = ("givenName", "surname", "displayName")
_REASON = (
    "is opened again under another name, and keeps any password and groups that the file does "
    "not replace. If this is someone else, undo the import and delete the old account"
)


def renamed_returners(desired: Iterable[DesiredEntry], now_us: int) -> Iterator[Finding]:
    def is_closed(values: dict[str, list[str]]) -> bool:
        ends = map(parse_timestamp, values.get(ACCOUNT_EXPIRES, ()))
        return values.get(DISABLED) == ["true"] or any(end <= now_us for end in ends)

    for one in desired:
        entry, found = one.entry, one.entry.held
        if found and is_closed(held := found.attributes) and not is_closed(held | one.values):
            is_renamed = entry.moves and entry.name != name_of(found)
            if is_renamed or any(
                one.values.get(name, held[name]) != held[name] for name in _NAMES if name in held
            ):
                yield entry.finding(_REASON)
