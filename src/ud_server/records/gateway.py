"""The threads that the records routes run on."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from anyio import CapacityLimiter, to_thread

from ud_proto.api.http import Request, Response
from ud_proto.api.records.replies import LazyResponse
from ud_proto.records import RecordsError
from ud_server.http import Body, StreamedResponse
from ud_server.records.spool import SpooledBody, SpoolMemory

if TYPE_CHECKING:
    from ud_server.records.store.sql_store import SqlRecordsStore

log = logging.getLogger(__name__)

T = TypeVar("T")

# Apart, so that writers waiting on a long commit leave threads for readers. Few, since each
# competes with directory requests for the GIL and holds up to a batch in memory.
_READ_THREADS = 4
_WRITE_THREADS = 4


class Gateway:
    """A ``RecordsDriver``, and an HTTP handler once ``store`` is set. ``answer`` is the API."""

    store: "SqlRecordsStore"

    def __init__(self, answer: Callable[[Request], Awaitable[Response]]) -> None:
        self._answer = answer
        self._readers = CapacityLimiter(_READ_THREADS)
        self._writers = CapacityLimiter(_WRITE_THREADS)
        self._memory = SpoolMemory()

    async def __call__(self, request: Request, body: Body) -> Response | StreamedResponse:
        request.unread = unread = SpooledBody(body, self.store.folder, self._memory)
        try:
            reply = await self._answer(request)
        finally:
            await unread.close()
        if not isinstance(reply, LazyResponse):
            return reply
        return StreamedResponse(reply.status, reply.headers, self._pull(reply.chunks), reply.length)

    async def in_thread(self, work: Callable[[], T], writes: bool) -> T:
        limiter = self._writers if writes else self._readers
        try:
            return await to_thread.run_sync(work, limiter=limiter)
        except RecordsError:
            raise
        except Exception as error:
            if self.store.database.is_outage(error):
                log.error("the records database failed: %s", getattr(error, "orig", error))
                raise RecordsError(503, "The records database is not answering") from None
            log.exception("a records request failed")
            raise RecordsError(500, "The server failed; its log has the cause") from None

    async def _pull(self, chunks: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
        while (
            chunk := await to_thread.run_sync(next, chunks, None, limiter=self._readers)
        ) is not None:
            yield chunk
