"""Operational fields: an object's times and its place."""

from collections.abc import Iterator
from typing import Final

from ud_proto.clock import US_PER_SECOND
from ud_proto.mapping.change_times import ChangeTimes
from ud_proto.mapping.recent_changes import changed_since
from ud_proto.schema.matching import BOOLEAN, CASELESS, TIMESTAMP
from ud_proto.search.fields import Candidates, ComputedField
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import Pause
from ud_proto.store.entry import Entry
from ud_proto.store.sorted_index import number_of
from ud_proto.store.sorted_keys import Span
from ud_proto.syntax import format_timestamp

SUBSCHEMA_DN: Final = "cn=Subschema"


def whole_seconds(us: int) -> str:
    # What a filter compares must be what a client was shown, and LDAP clients expect seconds.
    return format_timestamp(us - us % US_PER_SECOND)


def _modify_timestamp(subject: Subject, view: ReadView) -> str | None:
    if not subject.readable:
        return None
    times, entry = view.store.derived(ChangeTimes), subject.entry
    return whole_seconds(times.last_change_us(entry, view, view.hidden_on(entry), subject.values))


class ModifyTimestamp(ComputedField):
    """Arrival on this node, or a client that polls for changes would miss a late one for good."""

    index_tells_of_hidden = reads_all_links = True

    def __init__(self) -> None:
        super().__init__("modifyTimestamp", "timestamp", TIMESTAMP, _modify_timestamp)

    def read_links(self, entry: Entry, view: ReadView) -> Iterator[Pause]:
        return view.store.derived(ChangeTimes).read_links(entry, view)

    def value_slices(self, subject: Subject, view: ReadView) -> Iterator[list[str]]:
        # A rename may have come in a pause since the links were first read.
        for _ in self.read_links(subject.entry, view):
            yield []
        yield from super().value_slices(subject, view)

    def candidates_in(self, span: Span, view: ReadView) -> Candidates:
        return changed_since(view, number_of(span.low)) if span.low else None


def _has_subordinates(subject: Subject, view: ReadView) -> str:
    children = view.store.tree.children_by_name(subject.entry.id)
    return "true" if subject.readable and any(map(view.shows, children.values())) else "false"


COMPUTED_FIELDS: Final = (
    ComputedField(
        "createTimestamp",
        "timestamp",
        TIMESTAMP,
        lambda subject, _: whole_seconds(subject.entry.created_us) if subject.readable else None,
    ),
    ModifyTimestamp(),
    ComputedField("hasSubordinates", "boolean", BOOLEAN, _has_subordinates),
    ComputedField("subschemaSubentry", "string", CASELESS, lambda *_: SUBSCHEMA_DN),
)
