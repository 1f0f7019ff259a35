"""Finding every login that an account out of the caller's sight has taken.

The server refuses a batch at its first fault, so a run would show one. A trial claims the logins in
a batch that ends with an operation which always fails, and so writes nothing.
"""

from collections.abc import Iterable, Iterator
from secrets import token_hex

from attrs import define

from ud_client.transfer.lookups import Lookups
from ud_client.transfer.tree import lineage
from ud_client.transfer.writes import Create, Edit, Write, guid_of
from ud_proto.api.payloads import (
    MAX_BATCH_OPERATIONS,
    BatchOperation,
    CreateOperation,
    PutOperation,
)
from ud_proto.schema.policies import POLICIES, UNIQUE

_REFUSED_IF_TAKEN = [name for name in UNIQUE if not POLICIES[name].posix_id]


@define
class Trial(Write):
    """It goes at the top, since the entry's own parent may not exist yet."""

    attribute: str
    value: str

    def operation(self) -> BatchOperation:
        *_, top = lineage(self.entry)
        texts = {self.attribute: self.value}
        return CreateOperation(guid_of(top), token_hex(16), self.entry.class_, {}, texts=texts)


class Abort(Write):
    def operation(self) -> BatchOperation:
        """It refers to an operation that no batch has."""
        return PutOperation(f"${MAX_BATCH_OPERATIONS}", "description", [])


def trials(unmade: Iterable[Write], lookups: Lookups) -> Iterator[Trial]:
    """A value whose holder is in sight is one that the plan frees."""
    for write in unmade:
        for name in _REFUSED_IF_TAKEN:
            given: Iterable[object] = ()
            if isinstance(write, Create):
                given = write.values.get(name, ())
            elif isinstance(write, Edit) and write.attribute == name:
                given = write.add
            for value in map(str, given):
                if not lookups.holders(name, value):
                    yield Trial(write.entry, write.line, name, value)
