"""The database's format version, and the migrations that lead to it.

The *format* is the number that releases compare, kept in the ``settings`` table. A *revision* is
one Alembic script in ``versions``, named ``NNNN_what_it_does.py``. A format may take several
revisions, but gains none once it is released.

To change the tables, edit ``tables.py`` and run ``tests/records/test_migrations.py``. It fails,
and prints a draft of the missing revision.
"""

from ud_server.errors import StartupError

FORMAT_VERSION = 2


def check_format(stored: str) -> None:
    """Raises ``StartupError`` unless this release can open a database of that format."""
    if stored not in map(str, range(1, FORMAT_VERSION + 1)):
        raise StartupError(
            f"the records store has format {stored}, and this program reads formats up to "
            f"{FORMAT_VERSION}: upgrade udd on this machine"
        )
