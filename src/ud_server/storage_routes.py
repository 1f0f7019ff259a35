"""The routes that show and drive a daemon's storage."""

from collections.abc import Iterator
from functools import partial

from attrs import asdict, evolve

from ud_proto.api.call import Call, json_reply
from ud_proto.api.converters import to_json_value
from ud_proto.api.http import Response
from ud_proto.api.payloads.storage import RebuildStatus, StorageFile, StorageMarks, StorageView
from ud_proto.api.routes.monitoring import Sample
from ud_proto.api.routing import Access, Route
from ud_proto.errors import StorageFailed
from ud_proto.steps import Perform, Steps
from ud_server.daemon import Daemon
from ud_server.storage.generations import generation_files


def add_storage_routes(daemon: Daemon) -> None:
    daemon.api.monitor.sources.append(partial(_samples, daemon))
    daemon.api.router.add_on_demand("node storage", partial(_routes, daemon))


def _routes(daemon: Daemon) -> tuple[Route, ...]:
    from ud_proto.api.routes.node import ROUTES, node_status

    def get_node(call: Call) -> Response:
        """This node's identity, sync state, durability marks and boot report."""
        status = node_status(call.store)
        status.erasure_debt = daemon.compactor.erasure_debt
        status.storage = to_json_value(_marks(daemon))
        status.boot = to_json_value(daemon.boot_report)
        return json_reply(status)

    def get_storage(call: Call) -> Response:
        """The generation files, durability marks, erasure debt and background rebuild."""
        return json_reply(_view(daemon))

    def rotate(call: Call) -> Steps[Response]:
        """Seal the active log, open the next generation and start a rebuild."""
        yield Perform(daemon.compactor.rotate)
        return get_storage(call)

    def rebuild(call: Call) -> Response:
        """Start replacing the sealed logs, if there are any, with a snapshot."""
        if daemon.node.storage_failure is not None:
            raise StorageFailed(daemon.node.storage_failure)
        daemon.compactor.request_rebuild()
        return get_storage(call)

    return (
        *(evolve(route, handler=get_node) for route in ROUTES if route.path == "/api/node"),
        Route("GET", "/api/storage", get_storage, response=StorageView, access=Access.ROOT_ADMIN),
        Route(
            "POST", "/api/storage/rotate", rotate, response=StorageView, access=Access.ROOT_ADMIN
        ),
        Route(
            "POST", "/api/storage/rebuild", rebuild, response=StorageView, access=Access.ROOT_ADMIN
        ),
    )


def _samples(daemon: Daemon) -> Iterator[Sample]:
    view = _view(daemon)
    size = sum(file.bytes for file in view.files)
    yield Sample("ud_storage_bytes", "The size of the snapshots and logs.", size)
    yield Sample("ud_durable_usn", "The latest change that the disk holds.", view.durable_usn)
    yield Sample("ud_erasure_debt", "1 while erased data is still in a file.", view.erasure_debt)


def _marks(daemon: Daemon) -> StorageMarks:
    log, node = daemon.log, daemon.node
    return StorageMarks(
        generation=log.generation,
        durable_bytes=log.durable_bytes,
        appended_bytes=log.appended_bytes,
        durable_usn=log.durable_usn,
        appended_usn=node.store.state.usn,
        dead=node.storage_failure is not None,
        failure=node.storage_failure,
    )


def _view(daemon: Daemon) -> StorageView:
    compactor, sizes = daemon.compactor, daemon.folder.sizes()
    return StorageView(
        **asdict(_marks(daemon)),
        files=[
            StorageFile(file.name, file.kind, file.generation, sizes[file.name])
            for file in generation_files(sizes)
        ],
        rotation_bytes=compactor.rotation_bytes,
        erasure_debt=compactor.erasure_debt,
        rebuild=RebuildStatus(compactor.running, compactor.last_outcome),
        unerased_files=compactor.unerased_files,
    )
