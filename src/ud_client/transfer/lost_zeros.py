"""Noticing that a spreadsheet has taken a column of keys for numbers, and made 42 of 0042."""

from collections.abc import Container, Iterator

from ud_client.transfer.identity import Key
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.report import Finding
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.schema.import_keys import LOGIN, MAIL


def lost_zeros(
    entries: list[Entry], keys: list[Key], claimed: Container[str], lookups: Lookups
) -> Iterator[Finding]:
    """For each row that seems new, and has a user's key but for the zeros that it starts with.

    Such a row has that user's login, mail address or name too: 007 and 7 may be two people.
    """
    new = [one for one in entries if one.record and not one.held and one.class_ == "user"]
    in_use = [key for key in keys if new and lookups.may_hold(key.attributes)]
    for entry in new if in_use else ():
        reasons = (
            _about(key, given, held, value)
            for key in in_use
            for given in filter(str.isdigit, key.given(entry))
            for held in _lookalikes(entry, keys, lookups)
            for value in key.held(held)
            if held.id not in claimed and value != given and value.lstrip("0") == given.lstrip("0")
        )
        if reason := next(reasons, None):
            yield entry.finding(reason)


def _lookalikes(entry: Entry, keys: list[Key], lookups: Lookups) -> Iterator[SearchHit]:
    for key in keys:
        for value in key.given(entry) if key.word in (LOGIN, MAIL) else ():
            for name in key.attributes:
                yield from lookups.holders(name, value)
    if namesake := lookups.child(entry.parent_held(), entry.name):
        yield namesake


def _about(key: Key, given: str, held: SearchHit, value: str) -> str:
    advice = (
        "Export the file again, or open that column as text"
        if len(given) < len(value)
        else "An earlier file lost them, so correct that user's value first"
    )
    return (
        f"its {key.word} is {given!r}, and {held.path} has {value!r}: "
        f"a spreadsheet drops leading zeros. {advice}"
    )
