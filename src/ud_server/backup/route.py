"""``GET /api/backup``."""

from collections.abc import AsyncGenerator

import anyio
from anyio import to_thread

from ud_proto.api.call import Call
from ud_proto.api.http import Request, Response
from ud_proto.api.payloads.storage import BACKUP_VERSION, BackupManifest
from ud_proto.api.routing import Access, Route
from ud_proto.errors import StorageFailed
from ud_proto.syntax import format_timestamp
from ud_server.backup.staging import delete_abandoned_staging
from ud_server.daemon import Daemon
from ud_server.errors import StartupError
from ud_server.http import Body, Router, StreamedResponse
from ud_server.runtime.clock import now

_PATH = "/api/backup"
_HEADERS = (("content-type", "application/zip"), ("cache-control", "no-store"))


def add_backup_route(daemon: Daemon, router: Router) -> None:
    def allow(call: Call) -> Response:
        """A zip file that ``udd restore`` turns into a data folder. It holds every secret."""
        return Response(200, _HEADERS)

    async def stream(request: Request, body: Body) -> Response | StreamedResponse:
        # The directory API judges the caller, as for any route, and only the body comes from here.
        verdict = await daemon.answer(request)
        if verdict.status != 200:
            return verdict
        chunks = _chunks(daemon)
        try:
            if not body.head_only:
                await anext(chunks)
        except (StartupError, OSError) as error:
            raise StorageFailed(f"cannot take a backup: {error}") from error
        return StreamedResponse(200, verdict.headers, chunks)

    delete_abandoned_staging(daemon.folder)
    daemon.api.add(Route("GET", _PATH, allow, response=bytes, access=Access.ROOT_ADMIN))
    router.mount(rf"{_PATH}(\?|$)", stream)


async def _chunks(daemon: Daemon) -> AsyncGenerator[bytes, None]:
    """Starts with an empty chunk, once most of what can go wrong has had its chance."""
    from ud_server.backup.history import history_pieces
    from ud_server.backup.writing import backup_pieces

    log = daemon.log
    async with daemon.compactor.files_in_use:
        manifest = BackupManifest(
            version=BACKUP_VERSION,
            taken_at=format_timestamp(now().wall_us),
            node_id=daemon.node.store.state.node_id,
            usn=log.durable_usn,
            snapshot=log.generation + 1,
            record_files=0,
        )
        pieces = backup_pieces(daemon.folder, log.extent, history_pieces(daemon.history), manifest)
        piece = await to_thread.run_sync(next, pieces, None)
    try:
        yield b""
        while piece is not None:
            yield piece
            piece = await to_thread.run_sync(next, pieces, None)
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(pieces.close)
