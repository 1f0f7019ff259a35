"""``memberOf`` and ``modifyTimestamp``, encoded straight from an entry whose kind is known.

Applications ask for both at every sign-in, and neither needs the entry's values unpacked.
"""

from collections.abc import Callable
from functools import lru_cache

from ud_proto.clock import US_PER_SECOND
from ud_proto.ldap import ber, responses
from ud_proto.ldap.group_dns import GroupDns
from ud_proto.ldap.selection import Column
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.mapping.computed_fields import ModifyTimestamp, whole_seconds
from ud_proto.search.dynamic_groups import DynamicGroups
from ud_proto.search.membership_fields import MemberOfField, known_groups
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax.generalized_time import to_generalized_time

EntryEncoder = Callable[[ReadView, Entry], bytes | None]
"""Gives what ``Selection.encode_column`` would for a readable entry. None leaves it to that."""


def entry_encoder(column: Column, view: ReadView, sample: Subject) -> EntryEncoder | None:
    """For the entries of the sample's kind. None if the column needs their values."""
    if isinstance(column.field, MemberOfField):
        return _member_of(column.description, view.store)
    if isinstance(column.field, ModifyTimestamp):
        times = view.store.derived(ChangeTimes)
        if times.timed.isdisjoint(sample.values):
            return _modify_timestamp(column.description, times, view.hidden_on(sample.entry))
    return None


def _member_of(description: bytes, store: Store) -> EntryEncoder:
    headers, dynamic = _headers(description), store.derived(DynamicGroups)
    dn_of = store.derived(GroupDns).__getitem__

    def encode(view: ReadView, entry: Entry) -> bytes | None:
        if dynamic.groups:
            return None
        listed = b"".join(map(dn_of, known_groups(view, entry)))
        return listed and headers[len(listed)] + listed

    return encode


def _modify_timestamp(
    description: bytes, times: ChangeTimes, hidden: frozenset[str]
) -> EntryEncoder:
    def encode(view: ReadView, entry: Entry) -> bytes:
        return _time(description, times.last_change_us(entry, view, hidden, None) // US_PER_SECOND)

    return encode


@lru_cache(maxsize=16)
def _headers(description: bytes) -> ber.Headers:
    return ber.Headers(lambda length: responses.attribute_header(description, length))


@lru_cache(maxsize=1024)
def _time(description: bytes, second: int) -> bytes:
    text = to_generalized_time(whole_seconds(second * US_PER_SECOND))
    return responses.attribute(description, [ber.text(text)])
