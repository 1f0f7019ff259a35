"""POSIX ids that several of a file's entries share.

LDAP shows such an id on whoever had it first. The file does not say who that is, so all of them get
it in one batch, and it shows on none.
"""

from collections.abc import Iterator, Mapping, Sequence

from attrs import define, evolve

from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Create, Edit, Write, guid_of
from ud_proto.api.payloads import MAX_BATCH_OPERATIONS, BatchOperation, PutOperation, ValueInput
from ud_proto.steps import slices

# The entries that get each id, by attribute and value.
Sharers = Mapping[tuple[str, str], Sequence[Entry]]


@define
class ShareId(Write):
    attribute: str
    value: str
    holders: Sequence[Entry]

    def operations(self) -> Sequence[BatchOperation]:
        values = [ValueInput(self.value)]
        return [PutOperation(guid_of(one), self.attribute, values) for one in self.holders]

    def weight(self) -> int:
        return len(self.holders)


def sharing_writes(sharers: Sharers) -> Iterator[ShareId]:
    for (attribute, value), entries in sharers.items():
        # The rest of a batch may be half full already.
        for some in slices(entries, MAX_BATCH_OPERATIONS // 4):
            yield ShareId(some[0], some[0].line, attribute, value, some)


def without_shared_ids(writes: list[Write], sharers: Sharers) -> list[Write]:
    names: dict[Entry, set[str]] = {}
    for (attribute, _), entries in sharers.items():
        for entry in entries:
            names.setdefault(entry, set()).add(attribute)
    kept: list[Write] = []
    for write in writes:
        shared = names.get(write.entry, ())
        if shared and isinstance(write, Create):
            values = {name: texts for name, texts in write.values.items() if name not in shared}
            kept.append(evolve(write, values=values))
        elif not (shared and isinstance(write, Edit) and write.attribute in shared):
            kept.append(write)
    return kept
