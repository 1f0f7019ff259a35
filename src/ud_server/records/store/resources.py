"""Everything that a records store keeps open."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy.exc import DBAPIError

from ud_server.errors import StartupError
from ud_server.records.blobs import open_blobs
from ud_server.records.checker import Checker
from ud_server.records.settings import DATABASE_NAME, FILES_NAME, RecordsSettings
from ud_server.records.store import sessions
from ud_server.records.store.database import Database
from ud_server.records.store.secrets import load_secrets
from ud_server.storage.folder import DiskFolder

_BACKGROUND_COMMITS = 2


def _wall_clock_us() -> int:
    return time.time_ns() // 1000


class StoreResources:
    def __init__(
        self, settings: RecordsSettings, clock: Callable[[], int] = _wall_clock_us
    ) -> None:
        settings.folder.mkdir(mode=0o700, exist_ok=True)
        DiskFolder(settings.folder.parent).sync()
        self.folder = settings.folder
        self.clock = clock
        self.blobs = open_blobs(settings.files_url or str(settings.folder / FILES_NAME))
        try:
            self.database = Database(settings.database_url or settings.folder / DATABASE_NAME)
        except DBAPIError as error:
            raise StartupError(f"cannot open the records database: {error.orig}") from error
        self.secrets = load_secrets(self.database)
        if self.database.embedded:
            sessions.reopen_interrupted(self.database)
        self.checker = Checker(settings.check_cpu_seconds)
        self.background = ThreadPoolExecutor(_BACKGROUND_COMMITS, "records-commit")

    def close(self) -> None:
        """Waits for the commits that were accepted."""
        self.background.shutdown()
        self.checker.close()
        self.database.close()
