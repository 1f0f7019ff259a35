"""Server-side sorting (RFC 2891)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from heapq import merge
from itertools import islice
from operator import itemgetter
from typing import Any, Final, NamedTuple

from ud_proto.errors import SyntaxViolation
from ud_proto.ldap import ber, responses
from ud_proto.ldap.oids import SORT_RESPONSE
from ud_proto.mapping.catalog import Catalog
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.schema.matching import Use, named_rule
from ud_proto.search.fields import Field
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps, slices

_MAX_KEYS: Final = 8
_ROWS_PER_SLICE: Final = 2000
_ATTRIBUTE, _RULE, _REVERSE = 0x04, 0x80, 0x81
_ABSENT: Final = (1,)  # after every value

Row = tuple[Any, ...]
"""An entry's rank under each key, and then its GUID."""


class SortKey(NamedTuple):
    fields: Sequence[Field]
    rank: Callable[[str], Any]
    reverse: bool


def sort_keys(catalog: Catalog, control: bytes) -> list[SortKey]:
    """Raises ``LdapError`` with the result that the response control should carry."""
    listed = [key for _, content in ber.split(control) for _, key in ber.split(content)]
    if not 0 < len(listed) <= _MAX_KEYS:
        raise LdapError(Result.UNWILLING_TO_PERFORM, f"a sort has from 1 to {_MAX_KEYS} keys")
    return [_sort_key(catalog, dict(ber.split(key))) for key in listed]


def _sort_key(catalog: Catalog, parts: dict[int, bytes]) -> SortKey:
    name, rule_name = (read_text(parts.get(tag, b"")) for tag in (_ATTRIBUTE, _RULE))
    if not (fields := catalog.family(name)):
        raise LdapError(Result.NO_SUCH_ATTRIBUTE, f"no attribute is named {name[:100]!r}")
    rule = fields[0].rule
    named = named_rule(rule_name)
    fits = named and named.use in (Use.ORDERING, Use.EQUALITY) and named.rule.family == rule.family
    rank = named.rule.rank if named and rule.family == "text" else rule.rank
    if rank is None or (rule_name and not fits):
        raise LdapError(Result.INAPPROPRIATE_MATCHING, f"{name[:100]} has no such order")
    return SortKey(fields, rank, ber.read_flag(parts.get(_REVERSE, b"\0")))


def sort_response(result: Result) -> bytes:
    return responses.control(SORT_RESPONSE, ber.sequence(ber.count(result, 0x0A)))


def row_of(keys: Sequence[SortKey], subject: Subject, view: ReadView) -> Row:
    """An entry with several values sorts by the least."""
    least = (min(_ranks(key, subject, view), default=_ABSENT) for key in keys)
    return (*least, subject.entry.id)


def _ranks(key: SortKey, subject: Subject, view: ReadView) -> Iterator[Row]:
    for field in key.fields:
        for value in field.values(subject, view):
            with suppress(SyntaxViolation, ValueError):  # a shared name's other syntax
                yield 0, key.rank(value)


def in_order(keys: Sequence[SortKey], rows: list[Row]) -> Steps[list[str]]:
    """The GUIDs. Each pass is stable, so the first key, which comes last, counts most."""
    for column, key in reversed(list(enumerate(keys))):
        rank, runs = itemgetter(column), []
        for some in slices(rows, _ROWS_PER_SLICE):
            runs.append(sorted(some, key=rank, reverse=key.reverse))
            yield PAUSE
        merged, rows = merge(*runs, key=rank, reverse=key.reverse), []
        while some := list(islice(merged, _ROWS_PER_SLICE)):
            rows += some
            yield PAUSE
    return [row[-1] for row in rows]
