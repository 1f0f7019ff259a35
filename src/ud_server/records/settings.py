"""Where records are kept, and how much each caller may ask."""

from pathlib import Path

from attrs import frozen

from ud_server.settings import ANONYMOUS_BUDGET, CALLER_BUDGET

FOLDER_NAME = "records"
DATABASE_NAME = "records.sqlite"
FILES_NAME = "files"


@frozen
class RecordsSettings:
    """``folder`` holds the embedded store, and uploads on their way to any store."""

    folder: Path
    database_url: str | None = None
    files_url: str | None = None
    anonymous_budget: int = ANONYMOUS_BUDGET  # 0 is no limit
    caller_budget: int = CALLER_BUDGET
    # Far above what a full batch takes against an honest schema.
    check_cpu_seconds: float = 30
