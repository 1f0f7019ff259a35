"""One thread for the log's file work, reached with as little delay as asyncio allows.

A lone writer waits for this round trip on every write, and anyio's costs as much as a quick fsync.
A future costs a pass of the event loop, and so does ``call_soon_threadsafe``, so a job's end comes
through a pipe and goes straight to a callback.
"""

import asyncio
import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

Work = Callable[[], object]
Then = Callable[[BaseException | None], None]


class DiskThread:
    """Takes one job at a time, and only inside its ``with`` block."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Work | None] = SimpleQueue()
        self._thread = Thread(target=self._work, name="log", daemon=True)
        self._then: Then
        self._failure: BaseException | None = None

    def __enter__(self) -> None:
        self._heard, self._told = os.pipe()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._heard, self._finish)
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        """Waits for the job in hand, whose callback is then not called."""
        self._jobs.put(None)
        self._thread.join()
        self._loop.remove_reader(self._heard)
        os.close(self._heard)
        os.close(self._told)

    def start(self, work: Work, then: Then) -> None:
        """``then`` is called on the event loop, with what ``work`` raised or with None."""
        self._then = then
        self._jobs.put(work)

    async def run(self, work: Work) -> None:
        ended: asyncio.Future[BaseException | None] = self._loop.create_future()
        self.start(work, ended.set_result)
        if failure := await asyncio.shield(ended):
            raise failure

    def _work(self) -> None:
        for work in iter(self._jobs.get, None):
            try:
                work()
            except BaseException as error:
                self._failure = error
            del work  # or its bytes, which may be many megabytes, stay until the next write
            os.write(self._told, b".")

    def _finish(self) -> None:
        os.read(self._heard, 1)
        failure, self._failure = self._failure, None
        self._then(failure)
