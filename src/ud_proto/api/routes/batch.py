"""Several writes in one frame."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

from ud_proto.access.work_meter import Allowance
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import (
    MAX_BATCH_OPERATIONS,
    BatchOperation,
    BatchReply,
    BatchRequest,
    BatchResult,
    CreateOperation,
    DeleteOperation,
    EditOperation,
    EnsureOperation,
    MoveOperation,
    PutOperation,
    ValueInput,
)
from ud_proto.api.routes.objects import etag_of, idempotency_key
from ud_proto.api.routing import Access, Route
from ud_proto.clock import drawn_ahead
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.creation import create
from ud_proto.directory.deferred_deletes import DeferredDeletes
from ud_proto.directory.deletion import delete
from ud_proto.directory.ensuring import ensure
from ud_proto.directory.idempotency import create_once
from ud_proto.directory.large_write import is_large, write_in_slices
from ud_proto.directory.lookup import by_id_or_path
from ud_proto.directory.placement import move
from ud_proto.directory.schema_usage import prepare_to_delete
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import (
    BadObjectId,
    DirectoryError,
    DuplicateValue,
    PreconditionFailed,
    TooLarge,
)
from ud_proto.naming import fold, parse_guid
from ud_proto.steps import Steps
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry

_EARLIER: Final = re.compile(r"\$[0-9]{1,4}")
_MAKING: Final = (CreateOperation, EnsureOperation)
_GUID_BYTES: Final = 16


def run_batch(call: Call) -> Steps[Response]:
    """Make up to 1,000 writes, all or nothing. Each sees those before it."""
    operations = call.body.operations
    if len(operations) > MAX_BATCH_OPERATIONS:
        raise TooLarge(f"a batch holds at most {MAX_BATCH_OPERATIONS} operations")
    deleted = (op.id for op in operations if isinstance(op, DeleteOperation))
    yield from prepare_to_delete(call.store, map(call.store.entries.get, deleted))
    tx = call.transaction("batch")
    tx.shares_posix_ids = bool(call.body.share_posix_ids)
    if new := sum(type(op) is CreateOperation and op.id is None for op in operations):
        # Each draw is a system call, at which the server also hands the GIL to its other threads.
        tx.entropy = drawn_ahead(tx.entropy, new * _GUID_BYTES)
    batch = _Batch(call, tx)
    if is_large(call.node, batch.deleted_tops()):
        yield from write_in_slices(call.node, tx, batch.run_in_slices)
    else:
        with tx:
            batch.run_all()
    return json_reply(BatchReply(batch.results))


class _Batch:
    def __init__(self, call: Call, tx: Transaction) -> None:
        self.results: list[BatchResult] = []
        self._call, self._tx = call, tx
        self._key = idempotency_key(call, tx)
        self._has_conditions = any(
            op.if_match for op in call.body.operations if type(op) not in _MAKING
        )
        self._etags_before: dict[str, str] = {}
        # Which spares a bulk load the look at each value.
        self._may_refer_back = b"$" in call.request.body or b"\\u0024" in call.request.body

    def deleted_tops(self) -> Iterator[Entry]:
        """What its deletes name, as far as that can be told before it runs."""
        for op in self._call.body.operations:
            if type(op) is DeleteOperation:
                with suppress(DirectoryError):
                    yield self._find(op.id)

    def run_all(self) -> None:
        allowance = Allowance(self._tx.limits)
        with self._naming_the_refused():
            for operation in self._call.body.operations:
                allowance.check()
                self.results.append(self._run(operation))

    def run_in_slices(self, curtain: Curtain) -> Steps[None]:
        allowance, deletes = Allowance(self._tx.limits), DeferredDeletes(self._tx)
        with self._naming_the_refused():
            for op in self._call.body.operations:
                allowance.check()
                if isinstance(op, DeleteOperation):
                    result = BatchResult((yield from deletes.add(partial(self._target, op))).id)
                else:
                    result = deletes.overtake(partial(self._run, op), partial(self._named, op))
                    if isinstance(op, MoveOperation):
                        deletes.note_moved(self._tx.store.entries[result.id])
                self.results.append(result)
        yield from deletes.write(curtain)

    def _named(self, op: BatchOperation, result: BatchResult) -> Iterator[str]:
        """What an operation wrote to, where that now is, and what its values may refer to."""
        yield result.id
        yield self._tx.store.entries[result.id].parent or ""
        for text in _texts(op):
            is_earlier = _EARLIER.fullmatch(text) and int(text[1:]) < len(self.results)
            yield self._guid(text) if is_earlier else parse_guid(text) or ""

    @contextmanager
    def _naming_the_refused(self) -> Iterator[None]:
        try:
            yield
        except DirectoryError as error:
            refusal = type(error)(f"operations[{len(self.results)}]: {error}")
            refusal.operation_index = len(self.results)
            raise refusal from None

    def _target(self, op: PutOperation | EditOperation | MoveOperation | DeleteOperation) -> Entry:
        entry = self._find(op.id)
        self._note_etag(entry)
        if op.if_match not in (None, "*") and op.if_match != self._etags_before.get(entry.id):
            raise PreconditionFailed(f"{entry.id} has changed since it was read")
        return entry

    def _run(self, op: BatchOperation) -> BatchResult:
        if isinstance(op, _MAKING):
            return self._make(op)
        tx, entry = self._tx, self._target(op)
        match op:
            case PutOperation():
                put_values(tx, entry, op.attribute, self._values(op.attribute, op.values))
            case EditOperation():
                removed = [self._text(op.attribute, text) for text in op.remove]
                edit_values(tx, entry, op.attribute, self._values(op.attribute, op.add), removed)
            case MoveOperation():
                move(tx, entry, op.name, None if op.parent is None else self._find(op.parent))
            case DeleteOperation():
                delete(tx, entry)
        return BatchResult(entry.id)

    def _make(self, op: CreateOperation | EnsureOperation) -> BatchResult:
        tx, parent, given = self._tx, self._find(op.parent), op.attributes
        if self._may_refer_back:
            given = {name: self._values(name, values) for name, values in given.items()}
        key = self._key and f"{self._key}/{len(self.results)}"
        if isinstance(op, EnsureOperation):
            self._note_etag(tx.store.tree.child(parent.id, op.name))
            entry, outcome = ensure(tx, key, parent, op.name, op.class_, given)
            return BatchResult(entry.id, outcome)
        texts = op.texts or {}
        if self._may_refer_back:
            texts = {name: self._text(name, text) for name, text in texts.items()}
        if given and (twice := given.keys() & texts):
            raise DuplicateValue(f"{min(twice)[:100]} was given twice")
        if op.id is not None or key is None:
            both = texts | given if given else texts
            return BatchResult(create(tx, parent, op.name, op.class_, both, op.id).id)
        given = {name: [ValueInput(text)] for name, text in texts.items()} | given
        return BatchResult(create_once(tx, key, parent, op.name, op.class_, given).id)

    def _note_etag(self, entry: Entry | None) -> None:
        """So that several operations can carry the one tag that their caller read."""
        if self._has_conditions and entry and entry.id not in self._etags_before:
            self._etags_before[entry.id] = etag_of(self._call, entry)

    def _find(self, text: str) -> Entry:
        named = self._guid(text) if self._may_refer_back else text
        return by_id_or_path(self._tx.store, named, self._tx.limits)

    def _guid(self, text: str) -> str:
        if not text.startswith("$"):
            return text
        if not _EARLIER.fullmatch(text) or int(text[1:]) >= len(self.results):
            raise BadObjectId(f"{text[:100]!r} names no earlier operation of this batch")
        return self.results[int(text[1:])].id

    def _text(self, attribute: str, text: str) -> str:
        if not text.startswith("$"):
            return text
        definition = self._tx.store.schema.attributes_by_name.get(fold(attribute))
        return self._guid(text) if definition and definition.is_reference else text

    def _values(self, attribute: str, values: list[ValueInput]) -> list[ValueInput]:
        if not self._may_refer_back:
            return values
        return [
            ValueInput(
                self._text(attribute, given.value),
                given.meta and {k: [self._text(k, t) for t in v] for k, v in given.meta.items()},
            )
            for given in values
        ]


def _texts(op: BatchOperation) -> Iterator[str]:
    """Each value that it gives, and each in their metadata."""
    values: list[ValueInput] = []
    match op:
        case PutOperation():
            values = op.values
        case EditOperation():
            values = op.add
            yield from op.remove
        case CreateOperation() | EnsureOperation():
            values = [value for some in op.attributes.values() for value in some]
    if isinstance(op, CreateOperation) and op.texts:
        yield from op.texts.values()
    for given in values:
        yield given.value
        for texts in (given.meta or {}).values():
            yield from texts


ROUTES: Final = (
    Route("POST", "/api/batch", run_batch, BatchRequest, BatchReply, access=Access.RIGHTS),
)
