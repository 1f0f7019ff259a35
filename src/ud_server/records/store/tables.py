"""The tables. Times are the API's own text, which sorts as the times do.

A change here needs a revision in ``migrations/versions``.
"""

from typing import Any

from sqlalchemy import (
    DDL,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    func,
    literal_column,
)

# ``removed`` of an entry that the head still holds.
LIVE = 2**31 - 1


class _Utf8(TypeDecorator[str]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


# PostgreSQL's text can neither hold U+0000 nor be relied on to sort by bytes.
UserText = Text().with_variant(_Utf8(), "postgresql")
# Our own ASCII. It sorts by bytes too, since in Danish a hash that begins "aa" would come last.
PlainText = Text().with_variant(Text(collation="C"), "postgresql")
Key = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _primary(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def hash_prefix(hash_: ColumnElement[str]) -> ColumnElement[str]:
    """Indexing 48 bits of a hash keeps the one randomly ordered index small."""
    return func.substr(hash_, literal_column("1"), literal_column("12"))


settings = Table("settings", metadata, _primary("name", PlainText), _required("value", PlainText))

# The last migration applied, in the shape that Alembic keeps it.
revision = Table("records_revision", metadata, _primary("version_num", Text))

collections = Table(
    "collections",
    metadata,
    _primary("key", Key),
    Column("id", PlainText, nullable=False, unique=True),
    _required("owner", PlainText),
    _required("slug", PlainText),
    _required("name", UserText),
    Column("description", UserText),
    _required("folded", UserText),  # what a search looks in
    _required("public", Boolean),
    _required("salt", PlainText),
    _required("created_at", PlainText),
    _required("updated_at", PlainText),
    _required("head", Integer),  # 0 until the first version
    Index("collections_by_slug", "owner", "slug", unique=True),
    sqlite_autoincrement=True,
)

versions = Table(
    "versions",
    metadata,
    _primary("collection", Key),
    _primary("seq", Integer),
    _required("semver", PlainText),
    _required("created_at", PlainText),
    _required("hash", PlainText),
    _required("metadata_hash", PlainText),
    _required("public_records", BigInteger),
    _required("all_records", BigInteger),
    _required("all_files", BigInteger),  # a file in both sets counts once
    _required("all_file_bytes", BigInteger),
    _required("sets", LargeBinary),
    _required("log_entry", LargeBinary),
    Index("versions_by_semver", "collection", "semver", unique=True),
    Index("versions_by_hash", "collection", "hash", "seq"),
)

# Schemas and metadata, by hash.
documents = Table(
    "documents",
    metadata,
    _primary("collection", Key),
    _primary("hash", PlainText),
    _required("text", LargeBinary),
)

# Every version's interior nodes, but only the head's leaves: older ones follow from entries.
nodes = Table(
    "nodes",
    metadata,
    _primary("collection", Key),
    _primary("tree", UserText),
    _primary("hash", PlainText),
    _required("level", Integer),
    _required("text", LargeBinary),
)

# One unbroken presence of a record or a file in one set: from version ``added`` up to, but not
# including, ``removed``. A file's id is its hash, and ``flagged`` means that it is declared.
entries = Table(
    "entries",
    metadata,
    _primary("key", Key),
    _required("collection", Key),
    _required("type", UserText),
    _required("id", UserText),
    _required("added", Integer),
    _required("removed", Integer),
    _required("private", Boolean),
    _required("flagged", Boolean),  # a record stays private, whatever its schema comes to say
    _required("hash", PlainText),
    _required("size", BigInteger),
    Column("reference_count", BigInteger),
    Column("files", PlainText),
    Column("block", BigInteger),
    Column("start", Integer),
    Column("names", UserText),  # a file's, in this set
    Index("entries_by_id", "collection", "type", "id", "removed", "added", "private", unique=True),
)
Index("entries_by_hash", hash_prefix(entries.c.hash))

# Records' canonical texts, end to end, written once as they are uploaded.
blocks = Table(
    "blocks",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    _required("collection", Key),
    _required("session", Key),
    _required("text", LargeBinary),
    Index("blocks_by_session", "collection", "session", "key"),
)

files = Table(
    "files",
    metadata,
    _primary("collection", Key),
    _primary("hash", PlainText),
    _required("size", BigInteger),
    _required("media_type", PlainText),
)

file_uploads = Table(
    "file_uploads",
    metadata,
    _primary("id", PlainText),
    _required("collection", Key),
    _required("hash", PlainText),
    _required("size", BigInteger),
    _required("media_type", PlainText),
    _required("status", PlainText),
    Column("error", PlainText),
    _required("created_at", PlainText),
)

# Format 1 built trees of files in the database's own order. These are rebuilt at their next commit.
unchecked_file_trees = Table(
    "unchecked_file_trees",
    metadata,
    Column("collection", Key, primary_key=True, autoincrement=False),
)

schema_uses = Table(
    "schema_uses",
    metadata,
    _primary("collection", Key),
    _primary("schema", PlainText),
    _primary("slug", UserText),
    _required("folded", UserText),
    _required("private", Boolean),
    _required("first_at", PlainText),
    _required("current", Boolean),
    Index("schema_uses_by_schema", "schema"),
)

labels = Table(
    "labels",
    metadata,
    _primary("schema", PlainText),
    _primary("label", UserText),
    _primary("audience", PlainText),  # an organisation, or empty for everyone
    _required("folded", UserText),
    _required("created_at", PlainText),
)

denylist = Table(
    "denylist",
    metadata,
    _primary("hash", PlainText),
    _required("kind", PlainText),
    Column("reason", UserText),
    _required("created_at", PlainText),
)

sessions = Table(
    "sessions",
    metadata,
    _primary("key", Key),
    Column("id", PlainText, nullable=False, unique=True),
    _required("collection", Key),
    _required("caller", PlainText),
    _required("base", Integer),
    _required("status", PlainText),
    _required("expires_at", PlainText),
    Column("outcome", LargeBinary),
    Column("plan", LargeBinary),
    Index("sessions_by_caller", "caller", "status"),
    Index("sessions_by_expiry", "expires_at"),
    sqlite_autoincrement=True,
)

# Always empty: it is a counter that both databases can keep.
uploads = Table("uploads", metadata, _primary("key", Key), sqlite_autoincrement=True)

staged = Table(
    "staged",
    metadata,
    _primary("key", Key),
    _required("session", Key),
    _required("type", UserText),
    _required("first_id", UserText),
    _required("rows", LargeBinary),
    Index("staged_in_order", "session", "type", "first_id", "key"),
)

# How a push changes each file's declaration, its names, and its references in each set.
staged_files = Table(
    "staged_files",
    metadata,
    _primary("session", Key),
    _primary("hash", PlainText),
    Column("declared", Boolean),
    Column("public_change", BigInteger, nullable=False, default=0),
    Column("private_change", BigInteger, nullable=False, default=0),
    Column("names", UserText),
)

# PostgreSQL's compression is slow to write, and would make a slice of a block cost the whole.
for _column in blocks.c.text, nodes.c.text, staged.c.rows:
    _alter = f"ALTER TABLE {_column.table.name} ALTER {_column.name} SET STORAGE EXTERNAL"
    _ddl = DDL(_alter)  # type: ignore[no-untyped-call]
    event.listen(_column.table, "after_create", _ddl.execute_if(dialect="postgresql"))
