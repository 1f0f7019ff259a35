"""From format 1, which had no revisions: text sorts by bytes, and files have names and uploads."""

import sqlalchemy as sa
from alembic import op

from ud_server.records.store.tables import Key, PlainText, UserText

revision = "0001"
down_revision = None

_PLAIN_TEXT = {
    "settings": "name value",
    "collections": "id owner slug salt created_at updated_at",
    "versions": "semver created_at hash metadata_hash",
    "documents": "hash",
    "nodes": "hash",
    "entries": "hash files",
    "files": "hash media_type",
    "schema_uses": "schema first_at",
    "labels": "schema audience created_at",
    "denylist": "hash kind created_at",
    "sessions": "id caller status expires_at",
    "staged_files": "hash",
}


def upgrade() -> None:
    for table in "entries", "staged_files":
        op.add_column(table, sa.Column("names", UserText))
    op.create_table(
        "file_uploads",
        sa.Column("id", PlainText, primary_key=True),
        sa.Column("collection", Key, nullable=False),
        sa.Column("hash", PlainText, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("media_type", PlainText, nullable=False),
        sa.Column("status", PlainText, nullable=False),
        sa.Column("error", PlainText),
        sa.Column("created_at", PlainText, nullable=False),
    )
    op.create_table(
        "unchecked_file_trees", sa.Column("collection", Key, primary_key=True, autoincrement=False)
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("INSERT INTO unchecked_file_trees SELECT key FROM collections")
        for table, columns in _PLAIN_TEXT.items():
            changes = (f'ALTER "{column}" TYPE text COLLATE "C"' for column in columns.split())
            op.execute(f"ALTER TABLE {table} {', '.join(changes)}")
