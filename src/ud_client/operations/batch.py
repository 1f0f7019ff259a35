"""Several writes in one request, all or nothing."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

from attrs import evolve

from ud_client.calls import decoded, exchange, fetch, json_call
from ud_client.client_base import ClientBase, operation
from ud_client.errors import NoAnswer, TransportError
from ud_client.failover import new_idempotency_key
from ud_client.references import PathResolver
from ud_client.results import Ensured, read_object
from ud_client.steps import Call, Steps
from ud_client.targets import Handle, Target, address, read_target
from ud_client.values import Values, to_attributes, to_inputs
from ud_proto.api.payloads import (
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
)
from ud_proto.errors import DirectoryError


class Batch:
    """Collects writes for ``Client.batch``. Its methods mirror the client's."""

    def __init__(self) -> None:
        self._operations: list[BatchOperation] = []

    def __iter__(self) -> Iterator[BatchOperation]:
        return iter(self._operations)

    def __len__(self) -> int:
        return len(self._operations)

    def create(
        self,
        parent: Target,
        name: str,
        class_: str,
        attributes: Mapping[str, Values] | None = None,
        *,
        id: UUID | str | None = None,
    ) -> Handle:
        """Later operations can name the new object by the handle. ``id`` needs a root admin."""
        chosen = None if id is None else address(id)
        values = to_attributes(attributes)
        return self._making(CreateOperation(self._name(parent), name, class_, values, chosen))

    def ensure(
        self, parent: Target, name: str, class_: str, attributes: Mapping[str, Values] | None = None
    ) -> Handle:
        values = to_attributes(attributes)
        return self._making(EnsureOperation(self._name(parent), name, class_, values))

    def set(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> None:
        write = PutOperation(self._name(target), attribute, to_inputs(values), if_match=if_match)
        self._operations.append(write)

    def add(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> None:
        write = EditOperation(self._name(target), attribute, to_inputs(values), if_match=if_match)
        self._operations.append(write)

    def remove(
        self, target: Target, attribute: str, values: Values, *, if_match: str | None = None
    ) -> None:
        texts = [value.value for value in to_inputs(values)]
        write = EditOperation(self._name(target), attribute, remove=texts, if_match=if_match)
        self._operations.append(write)

    def move(
        self,
        target: Target,
        *,
        parent: Target | None = None,
        name: str | None = None,
        if_match: str | None = None,
    ) -> None:
        new_parent = None if parent is None else self._name(parent)
        write = MoveOperation(self._name(target), name, new_parent, if_match=if_match)
        self._operations.append(write)

    def delete(self, target: Target, *, if_match: str | None = None) -> None:
        self._operations.append(DeleteOperation(self._name(target), if_match=if_match))

    def _making(self, write: BatchOperation) -> Handle:
        self._operations.append(write)
        return Handle.of(self, len(self._operations) - 1)

    def _name(self, target: Target) -> str:
        if isinstance(target, Handle):
            target.text_in(self)
            return target
        return address(target)


class BatchOperations(ClientBase):
    @operation
    def batch(
        self, operations: Iterable[BatchOperation], *, idempotency_key: str | None = None
    ) -> Steps[list[str]]:
        """Apply up to 1,000 writes together, and return the GUID that each one touched.

        A path given as a value is looked up before the batch runs. A refusal says which write
        it is about in ``operation_index``.
        """
        results, _ = yield from _run(self, operations, idempotency_key)
        return [result.id for result in results]

    @operation
    def ensure(
        self, parent: Target, name: str, class_: str, attributes: Mapping[str, Values] | None = None
    ) -> Steps[Ensured]:
        """Create the object, or replace those of the given attributes that differ.

        It writes nothing if none does, not even a revocation again. ``outcome`` says what it did.
        """
        batch = Batch()
        batch.ensure(parent, name, class_, attributes)
        # One key for every node, so that each makes the same object.
        key = new_idempotency_key() if len(self._nodes.urls) > 1 else None
        try:
            (result,), url = yield from _run(self, batch, key)
        except DirectoryError as refusal:
            refusal.args = (str(refusal).removeprefix("operations[0]: "),)
            refusal.operation_index = None
            raise
        try:
            found = yield from _read_back(self, result, url)
        except TransportError as error:
            kind = type(error) if isinstance(error, NoAnswer) else NoAnswer
            unread = kind(f"{name!r} was ensured, but could not be read back: {error}")
            if key is None or url is None or self._login_url:
                raise unread from error
            self._nodes.leave(url)
            try:  # No other node may have the write yet, so the next one makes it too.
                (again,), url = yield from _run(self, batch, key)
                found = yield from _read_back(self, again, url)
            except (TransportError, DirectoryError) as failure:
                raise unread from failure
        found.outcome = result.outcome or "updated"
        return found


def _read_back(client: ClientBase, result: BatchResult, url: str | None) -> Steps[Ensured]:
    """From the node that wrote it, which may be the only one that has it."""
    found, _ = yield from read_object(client, Call("GET", read_target(result.id), url=url), Ensured)
    return found


def _run(
    client: ClientBase, operations: Iterable[BatchOperation], key: str | None
) -> Steps[tuple[list[BatchResult], str | None]]:
    """With the node that carried them out, if the client has several."""
    resolver = PathResolver(client, operations)
    resolved = []
    for write in operations:
        # A handle counts operations, so it would name another object in a part of its batch.
        for named in (getattr(write, "id", None), getattr(write, "parent", None)):
            if isinstance(named, Handle):
                named.text_in(operations)
        resolved.append((yield from _resolve_values(write, resolver)))
    repeatable = all(
        isinstance(write, EnsureOperation)
        or (isinstance(write, CreateOperation) and write.id is None)
        for write in resolved
    )
    call = json_call("POST", "/api/batch", BatchRequest(resolved))
    reply = yield from exchange(client._with_key(call, key, repeatable=repeatable))
    return decoded(reply, BatchReply).results, reply.url


def send_batch(operations: list[BatchOperation]) -> Steps[list[str]]:
    """``batch`` for operations whose references are GUIDs already."""
    reply = yield from fetch(BatchReply, "POST", "/api/batch", BatchRequest(operations))
    return [result.id for result in reply.results]


def _resolve_values(write: BatchOperation, resolver: PathResolver) -> Steps[BatchOperation]:
    if isinstance(write, CreateOperation | EnsureOperation):
        return evolve(write, attributes=(yield from resolver.attributes(write.attributes)))
    if isinstance(write, PutOperation):
        return evolve(write, values=(yield from resolver.values(write.attribute, write.values)))
    if isinstance(write, EditOperation):
        add = yield from resolver.values(write.attribute, write.add)
        remove = yield from resolver.texts(write.attribute, write.remove)
        return evolve(write, add=add, remove=remove)
    return write
