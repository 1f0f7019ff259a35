"""The writes of an import, and an order in which they can be made.

A write names entries, and becomes an operation only when it is sent: by then every entry that it
mentions has a GUID.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse, groupby
from secrets import token_hex

from attrs import define, field

from ud_client.transfer.links import Link
from ud_client.transfer.passwords import ClearPassword, stored_form
from ud_client.transfer.tree import Entry, lineage
from ud_proto.api.payloads import (
    MAX_BATCH_OPERATIONS,
    BatchOperation,
    CreateOperation,
    DeleteOperation,
    EditOperation,
    MoveOperation,
    PutOperation,
    ValueInput,
)
from ud_proto.auth.imported_secrets import receipt
from ud_proto.schema.policies import UNIQUE, attributes_where
from ud_proto.schema.sign_in import TOTP
from ud_proto.schema.standard import IMPORTED_PASSWORD, IMPORTED_TOTP

# By attribute and value.
Meta = Mapping[tuple[str, Link], dict[str, list[str]]]

# A full batch is no faster, and those in flight would keep other callers waiting twice as long.
BATCH_WEIGHT = MAX_BATCH_OPERATIONS // 2
# Keeps one write to a huge group from holding up the server's other callers.
MAX_VALUES_PER_EDIT = 2000

(_HASHED,) = attributes_where(lambda policy: policy.takes_hash)


@define
class Write:
    entry: Entry
    line: int
    is_tied: bool = field(default=False, kw_only=True)  # it shares a batch with the one before

    def operation(self) -> BatchOperation:
        raise NotImplementedError

    def operations(self) -> Sequence[BatchOperation]:
        """All go in one batch."""
        return (self.operation(),)

    def weight(self) -> int:
        """Its share of a batch, where a plain create is 1."""
        return 1


@define
class Define(Write):
    definition: CreateOperation | PutOperation

    def operation(self) -> BatchOperation:
        return self.definition


@define
class Create(Write):
    parent: Entry
    values: dict[str, list[str]]
    meta: Meta
    passwords: Sequence[str]  # one or none

    def operation(self) -> BatchOperation:
        entry, values, meta = self.entry, self.values, self.meta
        if self.passwords:
            values = values | _with_receipt(self.passwords)
        if TOTP in values:
            values = values | _totp_receipt(values[TOTP])
        lone = {} if meta else {name: texts[0] for name, texts in values.items() if len(texts) == 1}
        others = {}
        if len(lone) < len(values):
            others = {
                name: _inputs(name, values[name], meta) for name in values if name not in lone
            }
        parent = guid_of(self.parent)
        return CreateOperation(parent, entry.name, entry.class_, others, entry.guid, texts=lone)

    def weight(self) -> int:
        return _weight_with(self.passwords)


@define
class Edit(Write):
    attribute: str
    add: Sequence[Link]
    remove: Sequence[Link]
    meta: Meta

    def operation(self) -> BatchOperation:
        added = _inputs(self.attribute, self.add, self.meta)
        return EditOperation(
            guid_of(self.entry), self.attribute, added, list(map(guid_of, self.remove))
        )

    def weight(self) -> int:
        return 1 + (len(self.add) + len(self.remove)) // 5


@define
class SetPassword(Write):
    passwords: list[str]  # one, or none to remove it
    replaces: bool  # or else it is set only on a user who has never had one

    def operations(self) -> Sequence[BatchOperation]:
        return _set_secrets(self.entry, _with_receipt(self.passwords), self.replaces)

    def weight(self) -> int:
        return _weight_with(self.passwords)


@define
class SetSecret(Write):
    attribute: str
    values: list[str]
    replaces: bool  # as for a password

    def operations(self) -> Sequence[BatchOperation]:
        values = {self.attribute: self.values}
        if self.attribute == TOTP:
            values |= _totp_receipt(self.values)
        return _set_secrets(self.entry, values, self.replaces)


@define
class Move(Write):
    parent: Entry
    name: str

    def operation(self) -> BatchOperation:
        return MoveOperation(guid_of(self.entry), self.name, guid_of(self.parent))


@define
class Relocate(Write):
    """A move that follows from an entry's place in the file. With no ``parent`` it is a rename."""

    parent: Entry | None
    name: str

    def operation(self) -> BatchOperation:
        parent = guid_of(self.parent) if self.parent else None
        return MoveOperation(guid_of(self.entry), self.name, parent)


@define
class Delete(Write):
    def operation(self) -> BatchOperation:
        return DeleteOperation(guid_of(self.entry))


@define
class Stage:
    """It starts when the one before has ended. Independent writes may be sent in any order."""

    writes: Sequence[Write]
    independent: bool


def edits(
    entry: Entry, line: int, attribute: str, add: Sequence[Link], remove: Sequence[Link], meta: Meta
) -> Iterator[Edit]:
    for start in range(0, max(len(add), len(remove)), MAX_VALUES_PER_EDIT):
        part = slice(start, start + MAX_VALUES_PER_EDIT)
        yield Edit(entry, line, attribute, add[part], remove[part], meta)


def split_last_deletes(writes: list[Write]) -> tuple[list[Write], list[Write]]:
    """Of change records: the rest, and the deletes that free no name or value for a later one.
    Those can wait for the members, which an earlier record may have given another policy."""

    def takes(write: Write) -> bool:
        is_unique = isinstance(write, Edit) and write.attribute in UNIQUE
        return is_unique or isinstance(write, Create | Move | Relocate)

    last_taker = max((one.line for one in writes if takes(one)), default=0)
    rest: list[Write] = []
    last: list[Write] = []
    for write in writes:
        (last if isinstance(write, Delete) and write.line > last_taker else rest).append(write)
    return rest, sorted(last, key=lambda one: one.line)


def in_stages(writes: list[Write], in_file_order: bool) -> Iterator[Stage]:
    """Objects get their places first, parents before children. Only change records need the
    file's order, and there each run of creates goes parents first."""

    def places(write: Write) -> bool:
        return isinstance(write, (Create, Relocate))

    if in_file_order:
        creates = {write.entry: write for write in writes if isinstance(write, Create)}
        for write in writes:
            for needed in lineage(write.parent if isinstance(write, Create | Move) else None):
                if needed in creates:
                    creates[needed].line = min(creates[needed].line, write.line)
        writes = sorted(writes, key=lambda write: (write.line, not places(write)))
    else:
        writes = [*filter(places, writes), *filterfalse(places, writes)]
    for is_placing, run in groupby(writes, places):
        if not is_placing:
            yield Stage(list(run), independent=False)
            continue
        levels: dict[int, list[Write]] = {}
        depths: dict[Entry | None, int] = {}
        for write in run:
            parent = write.entry.parent
            if parent not in depths:
                depths[parent] = len(list(lineage(parent)))
            levels.setdefault(depths[parent], []).append(write)
        yield from (Stage(levels[depth], independent=True) for depth in sorted(levels))


def _with_receipt(passwords: Sequence[str]) -> dict[str, list[str]]:
    stored = stored_form(passwords[0]) if passwords else None
    return {_HASHED: [stored] if stored else [], IMPORTED_PASSWORD: [receipt(stored, token_hex(4))]}


def _totp_receipt(secrets: Sequence[str]) -> dict[str, list[str]]:
    return {IMPORTED_TOTP: [receipt(secrets[0] if secrets else None, token_hex(4))]}


def _set_secrets(
    entry: Entry, values: Mapping[str, list[str]], replaces: bool
) -> list[BatchOperation]:
    kind = PutOperation if replaces else EditOperation
    return [kind(guid_of(entry), name, [*map(ValueInput, texts)]) for name, texts in values.items()]


def _weight_with(passwords: Sequence[str]) -> int:
    """Hashing is slow, and small batches keep the progress moving."""
    return 50 if passwords and isinstance(passwords[0], ClearPassword) else 1


def guid_of(link: Link) -> str:
    guid = link if isinstance(link, str) else link.guid
    assert guid is not None
    return guid


def _inputs(attribute: str, values: Sequence[Link], meta: Meta) -> list[ValueInput]:
    return [ValueInput(guid_of(value), meta.get((attribute, value))) for value in values]
