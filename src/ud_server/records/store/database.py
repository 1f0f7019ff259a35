"""Connections and transactions, and all that differs between the two databases."""

import string
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    false,
    func,
    make_url,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite

from ud_server.records.store.migrations.upgrade import bring_up_to_date
from ud_server.records.store.tables import UserText

AnyRow = Row[*tuple[Any, ...]]

_SQLITE_SETUP = (
    "PRAGMA busy_timeout = 60000",
    "PRAGMA page_size = 16384",
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = FULL",
    "PRAGMA secure_delete = FAST",
    "PRAGMA cache_size = -16384",
    "PRAGMA journal_size_limit = 67108864",
)
_VALUES_PER_QUERY = 2000
_ROWS_PER_STATEMENT = 500
# SQLite copies what is bound. A few long values at a time reuse memory, and many take new pages.
_LONG_ROWS_PER_STATEMENT = 32
_BULK_ROWS = 500
_CHECKPOINT_PAGES = 1000  # SQLite's default
# Longer than any text that is searched, and short enough to be a pattern in SQLite.
_MAX_SEARCH_CHARS = 12_000
_SETUP_LOCK = 0x7564_7265  # any number that other users of the database are unlikely to pick
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold(text: str) -> str:
    """Searches ignore ASCII case. U+0000 would end a pattern in SQLite."""
    return text.translate(_LOWER).replace("\0", "\ufffd")


def contains(folded_column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    if len(text) > _MAX_SEARCH_CHARS:
        return false()
    plain = fold(text).replace("/", "//").replace("%", "/%").replace("_", "/_")
    return folded_column.like(f"%{plain}%", escape="/")


class Sql:
    """Runs queries, either each alone or all in one transaction."""

    def _connection(self) -> AbstractContextManager[Connection]:
        raise NotImplementedError

    def rows(self, query: Executable, **parameters: Any) -> Sequence[AnyRow]:
        with self._connection() as connection:
            return connection.execute(query, parameters).all()

    def row(self, query: Executable, **parameters: Any) -> AnyRow | None:
        return next(iter(self.rows(query, **parameters)), None)

    def value(self, query: Executable, **parameters: Any) -> Any:
        row = self.row(query, **parameters)
        return row and row[0]


class SqlTransaction(Sql):
    def __init__(self, connection: Connection) -> None:
        self._open = connection

    def _connection(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._open)

    def run(self, statement: Executable) -> int:
        """Returns the number of rows touched."""
        return self._open.execute(statement).rowcount

    def next_key(self, table: Table) -> int:
        """Insert a row that has nothing but its key. SQLite has RETURNING only from 3.35."""
        key: int = self._open.execute(table.insert()).inserted_primary_key[0]  # type: ignore[index]
        return key

    def run_many(self, statement: Executable, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._open.execute(statement, rows)

    def rows_among(
        self, query: Select[*tuple[Any, ...]], column: ColumnElement[str], wanted: list[str]
    ) -> Iterator[AnyRow]:
        """The query's rows where ``column``, in an index, is wanted: one probe for each."""
        if self._open.dialect.name == "sqlite":
            query = query.where(column.in_(bindparam("wanted", expanding=True)))
        else:
            # Without statistics, PostgreSQL would use a list only to filter a walk.
            array = bindparam("wanted", type_=postgresql.ARRAY(column.type))
            each = func.unnest(array).table_valued("value").render_derived()
            probe = query.where(column == each.c.value).offset(0).lateral()
            query = select(probe).select_from(each.join(probe, true()))
        for start in range(0, len(wanted), _VALUES_PER_QUERY):
            yield from self.rows(query, wanted=wanted[start : start + _VALUES_PER_QUERY])

    def load(
        self, table: Table, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], **common: Any
    ) -> None:
        """Insert in bulk, by the driver's quickest way. ``common`` holds the same in every row."""
        if rows:
            target = f"{table.name} ({', '.join((*columns, *common))})"
            driver: Any = self._open.connection.driver_connection
            if self._open.dialect.name == "sqlite":
                _insert_values(driver, target, rows, tuple(common.values()))
            else:
                kinds = [table.c[name].type for name in (*columns, *common)]
                _copy(driver, target, rows, tuple(common.values()), kinds)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on conflict."""
        embedded = self._open.dialect.name == "sqlite"
        return sqlite.insert(table) if embedded else postgresql.insert(table)


def _insert_values(
    driver: Any, target: str, rows: Sequence[tuple[Any, ...]], common: tuple[Any, ...]
) -> None:
    # The GIL changes hands once a statement, and OR ROLLBACK spares each a journal of its own.
    marks = ["?"] * len(rows[0])
    shared = [f"?{number + 1}" for number in range(len(common))]
    step = _LONG_ROWS_PER_STATEMENT if isinstance(rows[0][-1], bytes) else _ROWS_PER_STATEMENT
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        values = ",".join([f"({','.join(marks)})"] * len(some))
        driver.execute(
            f"INSERT OR ROLLBACK INTO {target} SELECT *, {','.join(shared)} FROM (VALUES {values})",
            [*common, *chain.from_iterable(some)],
        )


def _copy(
    driver: Any,
    target: str,
    rows: Sequence[tuple[Any, ...]],
    common: tuple[Any, ...],
    kinds: list[Any],
) -> None:
    as_bytes = [number for number, kind in enumerate(kinds) if kind is UserText]
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            values = [*row, *common]
            for number in as_bytes:
                values[number] = values[number].encode()
            copy.write_row(values)


class Database(Sql):
    def __init__(self, location: Path | str) -> None:
        """``location`` is an SQLite file or a ``postgresql://`` URL.

        It is created or migrated as needed. Raises ``StartupError`` if a newer release wrote it.
        """
        self.embedded = isinstance(location, Path)
        if isinstance(location, Path):
            location.touch(mode=0o600)  # it holds the signing key
            url = URL.create("sqlite", database=str(location))
        else:
            url = make_url(location).set(drivername="postgresql+psycopg")
        self._engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            max_overflow=-1,  # the number of threads is the bound
            pool_use_lifo=True,
            pool_pre_ping=not self.embedded,
            hide_parameters=True,
        )
        if self.embedded:
            event.listen(self._engine, "connect", _set_up_sqlite)
        else:
            from ud_server.records.store.postgresql import Connector

            connect = Connector().connect
            event.listen(self._engine, "do_connect", lambda *given: connect(given[-1]))
        # SQLite has one writer, and a queue serves the others better than its polling does.
        self._writer = threading.Lock() if self.embedded else nullcontext()
        self._checkpointer = ThreadPoolExecutor(1, "records-checkpoint")
        try:
            # Both databases undo DDL with its transaction, so a crash leaves the old format whole.
            with self.write() as transaction, transaction._connection() as connection:
                if not self.embedded:
                    connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
                bring_up_to_date(connection)
        except BaseException:
            self.close()
            raise

    def _connection(self) -> AbstractContextManager[Connection]:
        return self._engine.connect()

    @contextmanager
    def write(self) -> Iterator[SqlTransaction]:
        """Durable when the block ends, and undone if it raises."""
        with self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.embedded else "BEGIN")
            # On an exception, returning the connection to the pool rolls it back.
            driver: Any = connection.connection.driver_connection
            before = driver.total_changes if self.embedded else 0
            yield SqlTransaction(connection)
            if self.embedded and driver.total_changes - before > _BULK_ROWS:
                self._commit_bulk(connection)
            else:
                connection.exec_driver_sql("COMMIT")

    def _commit_bulk(self, connection: Connection) -> None:
        """It is durable once it is in SQLite's log, so nobody need wait for the checkpoint."""
        connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 0").close()
        try:
            connection.exec_driver_sql("COMMIT")
        finally:
            connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}").close()
        # If this fails or falls behind, the next small commit does it, and reports any fault.
        self._checkpointer.submit(self._checkpoint)

    def _checkpoint(self) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    def close(self) -> None:
        self._checkpointer.shutdown()
        self._engine.dispose()

    def is_outage(self, error: Exception) -> bool:
        """Whether ``error`` says that the server is out of reach, so that a retry may succeed."""
        if self.embedded:
            return False
        from psycopg import OperationalError

        return isinstance(getattr(error, "orig", error), OperationalError)


def _set_up_sqlite(connection: Any, _: object) -> None:
    for statement in _SQLITE_SETUP:
        connection.execute(statement)
    connection.commit()
