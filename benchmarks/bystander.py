"""A second client that keeps asking for something small, and notes its longest wait."""

import multiprocessing
from time import perf_counter, sleep
from typing import Self

from benchmarks import http_wire
from benchmarks.process import wait_until
from benchmarks.udd import Udd

PAUSE_S = 0.004


class Bystander:
    """It asks from a process of its own, so that it never waits for this one's GIL."""

    def __init__(self, udd: Udd) -> None:
        self._udd = udd
        context = multiprocessing.get_context("fork")
        self._longest_s = context.Value("d", 0.0)
        self._answers = context.Value("q", 0)
        self._process = context.Process(target=self._keep_asking, daemon=True)

    def __enter__(self) -> Self:
        self._process.start()
        self.take_longest_ms()
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.join()

    def take_longest_ms(self) -> float:
        """Since the last call, the request that is waiting now included."""
        answers = self._answers.value
        wait_until(lambda: self._answers.value > answers or not self._process.is_alive())
        if not self._process.is_alive():
            raise RuntimeError("the second client's request failed")
        with self._longest_s.get_lock():
            longest_s: float = self._longest_s.value
            self._longest_s.value = 0.0
        return longest_s * 1000

    def _keep_asking(self) -> None:
        request = http_wire.request("GET", "path/LostAndFound", self._udd.token)
        with self._udd.http.connect() as connection:
            while True:
                start = perf_counter()
                connection.ask(request)
                waited_s = perf_counter() - start
                with self._longest_s.get_lock():
                    self._longest_s.value = max(self._longest_s.value, waited_s)
                self._answers.value += 1
                sleep(PAUSE_S)
