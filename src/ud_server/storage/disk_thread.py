"""One thread for the log's file work, reached with as little delay as asyncio allows.

A lone writer waits for this round trip on every write, and anyio's costs as much as a quick fsync.
"""

import asyncio
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

_Job = tuple[Callable[[], object], asyncio.Future[None]]


class DiskThread:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = Thread(target=self._work, name="log", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        """Waits for the job in hand, which a cancellation does not interrupt."""
        self._jobs.put(None)
        self._thread.join()

    def run(self, work: Callable[[], object]) -> asyncio.Future[None]:
        done = asyncio.get_running_loop().create_future()
        self._jobs.put((work, done))
        return done

    def _work(self) -> None:
        for work, done in iter(self._jobs.get, None):
            failure = None
            try:
                work()
            except BaseException as error:
                failure = error
            del work  # or its bytes, which may be many megabytes, stay until the next write
            done.get_loop().call_soon_threadsafe(_settle, done, failure)


def _settle(done: asyncio.Future[None], failure: BaseException | None) -> None:
    if done.cancelled():
        return
    if failure is None:
        done.set_result(None)
    else:
        done.set_exception(failure)
