"""Where records are kept, and how much each caller may ask."""

from pathlib import Path

from attrs import frozen

FOLDER_NAME = "records"
DATABASE_NAME = "records.sqlite"
FILES_NAME = "files"

# Requests a minute: for each address, and for each user or key-holding organisation.
ANONYMOUS_BUDGET = 60
CALLER_BUDGET = 5000


@frozen
class RecordsSettings:
    """``folder`` holds the embedded store, and uploads on their way to any store."""

    folder: Path
    database_url: str | None = None
    files_url: str | None = None
    anonymous_budget: int = ANONYMOUS_BUDGET  # 0 is no limit
    caller_budget: int = CALLER_BUDGET
    # An honest batch of the largest size takes a tenth of this.
    check_cpu_seconds: float = 30
