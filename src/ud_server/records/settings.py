"""Where records are kept."""

from pathlib import Path

from attrs import frozen

FOLDER_NAME = "records"
DATABASE_NAME = "records.sqlite"
FILES_NAME = "files"


@frozen
class RecordsSettings:
    """``folder`` holds the embedded store, and uploads on their way to any store."""

    folder: Path
    database_url: str | None = None
    files_url: str | None = None
    # Far above what a full batch takes against an honest schema.
    check_cpu_seconds: float = 30
