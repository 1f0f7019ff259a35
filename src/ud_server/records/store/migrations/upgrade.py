"""Creates a database's tables, or migrates them to this release's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, select

from ud_server.errors import StartupError
from ud_server.records.store.migrations import FORMAT_VERSION, check_format
from ud_server.records.store.tables import collections, metadata, revision, settings

SCRIPTS = Path(__file__).parent

_IS_FORMAT = settings.c.name == "format"


def known_revisions() -> list[str]:
    """Oldest first. They are read from the files' names, since Alembic is slow to import."""
    return sorted(path.name.partition("_")[0] for path in SCRIPTS.glob("versions/[0-9]*.py"))


def bring_up_to_date(connection: Connection) -> None:
    """The caller holds a transaction that keeps other nodes out, and commits it afterwards."""
    present = inspect(connection).get_table_names()
    known = known_revisions()
    if settings.name in present:
        # Format 1 wrote this row after its tables, so a crash may have left it out.
        check_format(connection.scalar(select(settings.c.value).where(_IS_FORMAT)) or "1")
    applied = connection.scalar(select(revision)) if revision.name in present else None
    if applied == known[-1]:
        return
    if applied is not None and applied not in known:
        raise StartupError(
            f"the records store has revision {applied}, and this program knows revisions up to "
            f"{known[-1]}: upgrade udd on this machine"
        )
    if settings.name in present and collections.name in present:
        revision.create(connection, checkfirst=True)
        _run_revisions(connection)
    else:
        # Unchecked, so that another program's table of the same name is an error, and not adopted.
        metadata.create_all(connection, checkfirst=False)
        connection.execute(revision.insert().values(version_num=known[-1]))
    connection.execute(settings.delete().where(_IS_FORMAT))
    connection.execute(settings.insert().values(name="format", value=str(FORMAT_VERSION)))


def _run_revisions(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")
