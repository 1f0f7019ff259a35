"""Connections to PostgreSQL that assume none of its defaults, and that notice when it freezes.

A frozen server's kernel still takes packets, so no TCP setting finds it out, and its own timeouts
are frozen too. A fixed deadline would end honest long statements. So when a statement has taken
a while, we ask whether the server still answers a new connection.
"""

from collections.abc import Callable, Generator
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout

T = TypeVar("T")

QUIET_S = 3.0
# Room to wait behind another node's commit of millions of records.
_STATEMENT_S = 600

# The URL may set these otherwise.
_DEFAULTS = {
    "connect_timeout": 4,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SETTINGS = {
    # Each query is a walk along an index. Statistics lag behind a large push, and would have the
    # planner scan or sort a whole collection for every page. For the same reason, queries use a
    # scalar subquery where a join could pair two long lists: it is always run as a probe.
    **{f"enable_{plan}": "off" for plan in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")},
    "jit": "off",
    "synchronous_commit": "on",
    # Whoever has waited for a lock must see what its holder wrote.
    "default_transaction_isolation": "read committed",
    "lock_timeout": "0",
    "statement_timeout": f"{_STATEMENT_S}s",
    # A node that freezes in a commit must not keep its collection locked against the others.
    "idle_in_transaction_session_timeout": "60s",
}


class Connector:
    """Makes the connections to one server. They fail at once while it is known to be silent."""

    def __init__(self) -> None:
        self._arguments: dict[str, Any] = {}
        self._silent_until_s = 0.0

    def connect(self, arguments: dict[str, Any]) -> psycopg.Connection[Any]:
        self._arguments = _DEFAULTS | arguments | {"client_encoding": "utf8", "autocommit": True}
        connection = self._open()
        connection.require_answer = self._require_answer
        try:
            connection.execute(";".join(f"SET {k} = '{v}'" for k, v in _SETTINGS.items()))
            if connection.info.server_version >= 170_000:  # earlier ones lack this setting
                connection.execute("SET transaction_timeout = 0")
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self) -> "_WatchedConnection":
        if monotonic() < self._silent_until_s:
            raise ConnectionTimeout("the server does not answer")
        try:
            return _WatchedConnection.connect(**self._arguments)
        except ConnectionTimeout:
            # Otherwise each request that queues for a thread would wait in its turn.
            self._silent_until_s = monotonic() + 2 * QUIET_S + 1
            raise

    def _require_answer(self) -> None:
        try:
            self._open().close()
        except ConnectionTimeout:
            raise
        except psycopg.OperationalError:
            return  # a refusal, such as for too many clients, is an answer


class _WatchedConnection(psycopg.Connection[Any]):
    require_answer: Callable[[], None]

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **options: Any) -> T:
        """psycopg does all its waiting here, and resumes ``gen`` ten times a second."""
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except ConnectionTimeout:
            self.pgconn.finish()
            raise

    def _watched(self, gen: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        began_s = heard_s = monotonic()
        try:
            awaited = next(gen)
            while True:
                ready = yield awaited  # no sign of life: psycopg 3.2 says "ready" at every turn
                if monotonic() - began_s > _STATEMENT_S + QUIET_S:
                    raise ConnectionTimeout("the server did not end a statement in time")
                if monotonic() - heard_s > QUIET_S:
                    self.require_answer()
                    heard_s = monotonic()
                awaited = gen.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result
