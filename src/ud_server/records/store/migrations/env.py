"""The script that Alembic runs to migrate. It stays inside its caller's transaction."""

from alembic import context

from ud_server.records.store.tables import revision

context.configure(context.config.attributes["connection"], version_table=revision.name)
context.run_migrations()
