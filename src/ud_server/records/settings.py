"""Where records are kept, and how much each caller may ask."""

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
    anonymous_budget: int = 60  # a minute, for each address
    caller_budget: int = 5000  # a minute, for each user or key-holding organisation
    # An honest batch of the largest size takes a tenth of this.
    check_cpu_seconds: float = 30
