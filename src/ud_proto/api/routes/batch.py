"""Several writes in one frame."""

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
    MoveOperation,
    PutOperation,
)
from ud_proto.api.routing import Access, Route
from ud_proto.directory.attributes import edit_values, put_values
from ud_proto.directory.creation import create
from ud_proto.directory.deletion import delete
from ud_proto.directory.lookup import by_id_or_path
from ud_proto.directory.placement import move
from ud_proto.directory.schema_usage import prepare_to_delete
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError, TooLarge
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry


def run_batch(call: Call) -> Steps[Response]:
    """Make up to 1,000 writes, all or nothing. Each sees those before it."""
    operations = call.body.operations
    if len(operations) > MAX_BATCH_OPERATIONS:
        raise TooLarge(f"a batch holds at most {MAX_BATCH_OPERATIONS} operations")
    deleted = (op.id for op in operations if isinstance(op, DeleteOperation))
    yield from prepare_to_delete(call.store, map(call.store.entries.get, deleted))
    results = []
    with call.transaction("batch") as tx:
        allowance = Allowance(tx.limits)
        for index, operation in enumerate(operations):
            try:
                allowance.check()
                results.append(BatchResult(_run(tx, operation).id))
            except DirectoryError as error:
                raise type(error)(f"operations[{index}]: {error}") from None
    return json_reply(BatchReply(results))


def _run(tx: Transaction, op: BatchOperation) -> Entry:
    if isinstance(op, CreateOperation):
        return create(tx, _find(tx, op.parent), op.name, op.class_, op.attributes, op.id)
    entry = _find(tx, op.id)
    match op:
        case PutOperation():
            put_values(tx, entry, op.attribute, op.values)
        case EditOperation():
            edit_values(tx, entry, op.attribute, op.add, op.remove)
        case MoveOperation():
            move(tx, entry, op.name, None if op.parent is None else _find(tx, op.parent))
        case DeleteOperation():
            delete(tx, entry)
    return entry


def _find(tx: Transaction, id_or_path: str) -> Entry:
    return by_id_or_path(tx.store, id_or_path, tx.limits)


ROUTES: Final = (
    Route("POST", "/api/batch", run_batch, BatchRequest, BatchReply, access=Access.RIGHTS),
)
