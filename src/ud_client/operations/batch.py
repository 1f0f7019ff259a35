"""Several writes in one request, all or nothing."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

from attrs import evolve

from ud_client.calls import fetch
from ud_client.client_base import ClientBase, operation
from ud_client.references import PathResolver
from ud_client.steps import Steps
from ud_client.targets import Target, address
from ud_client.values import Values, to_attributes, to_inputs
from ud_proto.api.payloads import (
    BatchOperation,
    BatchReply,
    BatchRequest,
    CreateOperation,
    DeleteOperation,
    EditOperation,
    MoveOperation,
    PutOperation,
)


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
    ) -> None:
        """Choosing ``id`` lets a later value refer to the object, and needs a root admin."""
        chosen = None if id is None else address(id)
        values = to_attributes(attributes)
        self._operations.append(CreateOperation(address(parent), name, class_, values, chosen))

    def set(self, target: Target, attribute: str, values: Values) -> None:
        self._operations.append(PutOperation(address(target), attribute, to_inputs(values)))

    def add(self, target: Target, attribute: str, values: Values) -> None:
        self._operations.append(EditOperation(address(target), attribute, add=to_inputs(values)))

    def remove(self, target: Target, attribute: str, values: Values) -> None:
        texts = [value.value for value in to_inputs(values)]
        self._operations.append(EditOperation(address(target), attribute, remove=texts))

    def move(
        self, target: Target, *, parent: Target | None = None, name: str | None = None
    ) -> None:
        new_parent = None if parent is None else address(parent)
        self._operations.append(MoveOperation(address(target), name, new_parent))

    def delete(self, target: Target) -> None:
        self._operations.append(DeleteOperation(address(target)))


class BatchOperations(ClientBase):
    @operation
    def batch(self, operations: Iterable[BatchOperation]) -> Steps[list[str]]:
        """Apply up to 1,000 writes together, and return the GUID that each one touched.

        A path given as a value is looked up before the batch runs.
        """
        resolver = PathResolver(self)
        resolved = []
        for write in operations:
            resolved.append((yield from _resolve_values(write, resolver)))
        return (yield from send_batch(resolved))


def send_batch(operations: list[BatchOperation]) -> Steps[list[str]]:
    """``batch`` for operations whose references are GUIDs already."""
    reply = yield from fetch(BatchReply, "POST", "/api/batch", BatchRequest(operations))
    return [result.id for result in reply.results]


def _resolve_values(write: BatchOperation, resolver: PathResolver) -> Steps[BatchOperation]:
    if isinstance(write, CreateOperation):
        return evolve(write, attributes=(yield from resolver.attributes(write.attributes)))
    if isinstance(write, PutOperation):
        return evolve(write, values=(yield from resolver.values(write.attribute, write.values)))
    if isinstance(write, EditOperation):
        add = yield from resolver.values(write.attribute, write.add)
        remove = yield from resolver.texts(write.attribute, write.remove)
        return evolve(write, add=add, remove=remove)
    return write
