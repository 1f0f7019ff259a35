"""Where records are kept, and how much each caller may ask."""

import re
from argparse import ArgumentParser
from pathlib import Path

from attrs import frozen

from ud_server.errors import StartupError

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
    # Far above what a full batch takes against an honest schema.
    check_cpu_seconds: float = 30


def add_records_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("records")
    group.add_argument(
        "--records-db",
        metavar="URL",
        help="postgresql://user@host/database, which nodes can share (default: SQLite, in D)",
    )
    group.add_argument(
        "--records-files",
        metavar="URL",
        help="s3://bucket/prefix, reached by the AWS_ variables, or a folder (default: in D)",
    )
    for option, budget, payer in (
        ("--records-rate", CALLER_BUDGET, "user or organisation"),
        ("--records-anonymous-rate", ANONYMOUS_BUDGET, "anonymous address"),
    ):
        group.add_argument(
            option,
            type=int,
            default=budget,
            metavar="N",
            help=f"requests a minute for each {payer}; 0 is no limit (default: {budget})",
        )


def check_options(database_url: str | None, files_url: str | None, *budgets: int) -> None:
    if database_url and not re.match("postgres(ql)?://", database_url):
        raise StartupError("--records-db takes a postgresql:// URL")
    if database_url and not files_url:
        raise StartupError("--records-db needs --records-files, so that every node finds each file")
    if files_url and "://" in files_url and not files_url.startswith("s3://"):
        raise StartupError("--records-files takes an s3:// URL or a folder")
    if min(budgets) < 0:
        raise StartupError("a rate of requests cannot be negative")
