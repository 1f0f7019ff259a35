"""A records database of format 1 becomes today's, all at once or not at all."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.daemons import Udd, eventually, udd
from tests.records import services
from tests.stored.write_folder import client_of, serve
from ud_server.errors import StartupError
from ud_server.records.backup import check_embedded_store, copy_embedded_store
from ud_server.records.store import tables
from ud_server.records.store.database import _SETUP_LOCK, Database
from ud_server.records.store.migrations import upgrade

STORED = Path(__file__).parents[1] / "stored"
EMBEDDED = "records/records.sqlite"

# Each gives rows that begin with a table's name. Alembic's own comparison misses much of this.
SQLITE_SHAPE = (
    "SELECT name, sql LIKE '%AUTOINCREMENT%' FROM sqlite_master WHERE type = 'table'",
    "SELECT tbl_name, sql FROM sqlite_master WHERE type != 'table' AND sql IS NOT NULL",
    'SELECT t.name, c.name, c.type, "notnull", dflt_value, pk '
    "FROM sqlite_master t, pragma_table_info(t.name) c",
    'SELECT t.name, "unique", origin, seqno, c.name '
    "FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_info(i.name) c",
)
POSTGRESQL_SHAPE = (
    "SELECT table_name, column_name, data_type, is_nullable, column_default, attstorage, "
    "collation_name "
    "FROM information_schema.columns JOIN pg_attribute ON attname = column_name "
    "AND attrelid = to_regclass(table_name) WHERE table_schema = 'public'",
    "SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE connamespace = 'public'::regnamespace",
)

LATER_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", {!r}

def upgrade():
    op.add_column("collections", sa.Column("later", sa.Integer))
    op.create_table("later", sa.Column("key", sa.Text, primary_key=True))
    op.execute("UPDATE collections SET later = 1")
"""

OPEN = """
import os, sys
from pathlib import Path
from sqlalchemy import Engine, event
from ud_server.records.store.database import Database
from ud_server.records.store.migrations import upgrade

location, upgrade.SCRIPTS, dies_after = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith(tuple(dies_after)):
        os.kill(os.getpid(), 9)

Database(location if "://" in location else Path(location)).close()
print(*sys.modules)
"""


def opening(location, scripts=upgrade.SCRIPTS, *dies_after):
    command = [sys.executable, "-c", OPEN, location, scripts, *dies_after]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def sql(location, statement):
    embedded = isinstance(location, Path)
    with closing(sqlite3.connect(location) if embedded else psycopg.connect(location)) as driver:
        cursor = driver.execute(statement)
        rows = cursor.fetchall() if cursor.description else None
        driver.commit()
        return rows


def shape(location):
    queries = SQLITE_SHAPE if isinstance(location, Path) else POSTGRESQL_SHAPE
    return {row for query in queries for row in sql(location, query)}


def columns(location):
    query = SQLITE_SHAPE[2] if isinstance(location, Path) else POSTGRESQL_SHAPE[0]
    found = {}
    for table, column, *_ in sql(location, query):
        found.setdefault(table, []).append(f'"{column}"')
    return found


def rows(location, of_columns=None):
    return {
        table: set(sql(location, f"SELECT {', '.join(names)} FROM {table}"))
        for table, names in (of_columns or columns(location)).items()
    }


def format_of(location):
    return sql(location, "SELECT value FROM settings WHERE name = 'format'")[0][0]


@pytest.fixture(scope="module")
def new_postgresql():
    with services.postgresql() as new_database:
        yield new_database


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, tmp_path_factory):
    """A function that gives the location of a new, empty database."""
    if request.param == "postgresql":
        return request.getfixturevalue("new_postgresql")
    return lambda: tmp_path_factory.mktemp("store") / "records.sqlite"


def filled_with_format_1(location):
    if isinstance(location, Path):
        with ZipFile(STORED / "version-1.zip") as archive:
            location.write_bytes(archive.read(f"data/{EMBEDDED}"))
    else:
        sql(location, (STORED / "records-version-1.sql").read_text())
    return location


@pytest.fixture
def old(empty):
    return filled_with_format_1(empty())


@pytest.fixture
def later_scripts(tmp_path):
    """Today's revisions, and one more that changes tables and rows."""
    scripts = shutil.copytree(upgrade.SCRIPTS, tmp_path / "100% later")
    script = LATER_REVISION.format(upgrade.known_revisions()[-1])
    (scripts / "versions" / "9999_later.py").write_text(script)
    return scripts


@contextmanager
def opened(location):
    with closing(Database(location)) as database, database._connection() as connection:
        yield connection


def our_type_name(kind, item, context):
    """How a draft spells the column types that ``tables.py`` defines."""
    return {
        id(tables.UserText): "UserText",
        id(tables.Key): "Key",
        id(tables.PlainText): "PlainText",
    }.get(id(item), False)


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # only the draft skips it
def test_the_revisions_lead_to_the_tables_of_a_new_database(old, empty):
    with opened(old) as connection:
        missing = produce_migrations(MigrationContext.configure(connection), tables.metadata)
    with opened(new := empty()):
        pass
    last = upgrade.known_revisions()[-1]
    following = f"{int(last) + 1:04}"
    assert shape(old) == shape(new), (
        f"tables.py and the revisions differ. A draft of versions/{following}_what_it_does.py:\n\n"
        "import sqlalchemy as sa\nfrom alembic import op\n\n"
        f"from {tables.__name__} import Key, PlainText, UserText\n\n"
        f'revision = "{following}"\ndown_revision = "{last}"\n\n\ndef upgrade() -> None:\n'
        f"    {render_python_code(missing.upgrade_ops, render_item=our_type_name)}\n"
    )
    assert format_of(old) == format_of(new) == "2"


def test_the_files_names_give_the_order_of_the_revisions():
    newest_first = ScriptDirectory(str(upgrade.SCRIPTS)).walk_revisions()
    known = upgrade.known_revisions()
    found = [(script.revision, script.down_revision) for script in newest_first][::-1]
    assert found == list(zip(known, [None, *known], strict=False))


def test_every_row_is_kept_and_a_second_opening_changes_nothing(old):
    former_columns, expected = columns(old), rows(old)
    assert expected["entries"] and len(expected["settings"]) == 3
    Database(old).close()
    found, everything = rows(old, former_columns), rows(old)
    # The one change, and the row that the release of format 1 checks before it serves.
    changed = {table: found[table] ^ expected[table] for table in expected}
    assert [set(row) - {"format"} for row in sorted(changed.pop("settings"))] == [{"1"}, {"2"}]
    assert not any(changed.values())
    loaded = opening(old).communicate()[0].split()
    assert "sqlalchemy" in loaded and "alembic" not in loaded
    assert rows(old) == everything


def test_a_crash_leaves_format_1_whole(old, later_scripts):
    before = shape(old), rows(old)
    with opening(old, later_scripts, "INSERT INTO settings") as last_statement:
        assert last_statement.wait() == -signal.SIGKILL
    assert (shape(old), rows(old)) == before


def test_a_later_revision_applies_and_is_then_refused_here(old, later_scripts, monkeypatch):
    Database(old).close()
    with monkeypatch.context() as later:
        later.setattr(upgrade, "SCRIPTS", later_scripts)
        Database(old).close()
    assert sql(old, "SELECT later FROM collections") == [(1,)]
    with pytest.raises(StartupError, match=r"has revision 9999, .* upgrade udd"):
        Database(old)


def test_a_newer_format_is_refused_untouched(old):
    sql(old, "UPDATE settings SET value = '3' WHERE name = 'format'")
    sql(old, "DROP TABLE collections")
    before = shape(old), rows(old)
    with pytest.raises(StartupError, match=r"has format 3, .* up to 2: upgrade udd"):
        Database(old)
    assert (shape(old), rows(old)) == before


def test_format_1_that_crashed_before_it_wrote_its_settings_opens(old):
    sql(old, "DELETE FROM settings")
    Database(old).close()
    assert format_of(old) == "2"


@pytest.mark.parametrize("fill", [filled_with_format_1, str], ids=["format 1", "empty"])
def test_nodes_that_start_at_once_take_turns(new_postgresql, later_scripts, fill):
    url = fill(new_postgresql())
    name = url.rpartition("/")[2]
    sql(url, f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with ExitStack() as stack:
        with psycopg.connect(url) as starting_gate:
            starting_gate.execute("SELECT pg_advisory_xact_lock(%s)", [_SETUP_LOCK])
            nodes = [stack.enter_context(opening(url, later_scripts)) for _ in range(3)]
            eventually(lambda: sql(url, waiting) == [(3,)])
        migrated = ["alembic" in node.communicate()[0].split() for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0, 0]
    assert sum(migrated) == (fill is filled_with_format_1)
    assert (format_of(url), sql(url, "SELECT * FROM records_revision")) == ("2", [("9999",)])


def test_a_daemon_carries_on_with_format_1_in_postgresql(new_postgresql, tmp_path):
    url = filled_with_format_1(new_postgresql())
    ((owner,),) = sql(url, "SELECT owner FROM collections")
    ((session,),) = sql(url, "SELECT id FROM sessions WHERE status = 'open'")
    sql(url, "UPDATE sessions SET expires_at = '2999' || substr(expires_at, 5)")
    papers = f"{owner}/papers"
    with Udd(None, "--records-db", url, "--records-files", tmp_path) as node:
        client = client_of(node)
        commit = client.request("POST", f"/api/collections/{papers}/push/{session}/commit", {})
        assert commit.status == 201, commit.body
        assert {r.id for r in client.records(papers)} == {"open", "draft", "später", "staged"}
        assert len(client.log(papers).entries) == 3


def test_backups_and_verify_take_both_formats_and_no_newer(tmp_path):
    shutil.unpack_archive(STORED / "version-1.zip", tmp_path)
    data_dir = tmp_path / "data"
    assert check_embedded_store(data_dir) == 2
    with serve(data_dir) as node, client_of(node) as client:
        for version in "12":
            backup, restored = tmp_path / f"{version}.zip", tmp_path / version
            backup.write_bytes(client.request("GET", "/api/backup").body)
            udd("restore", backup, "--data-dir", restored)
            assert "2 record files" in udd("verify", restored).stdout
            assert format_of(restored / EMBEDDED) == version
            assert len(list(client.records("library/papers"))) == 3  # the first use migrates
    sql(restored / EMBEDDED, "UPDATE settings SET value = '3' WHERE name = 'format'")
    refused = udd("verify", restored, check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith("udd: the records store has format 3")


def test_a_store_whose_creation_was_cut_short_is_copied_and_sound(tmp_path):
    (tmp_path / "records" / "files").mkdir(parents=True)
    (tmp_path / EMBEDDED).touch()
    assert len(copy_embedded_store(tmp_path, tmp_path / "copy")) == 1
    assert check_embedded_store(tmp_path / "copy") == 1
