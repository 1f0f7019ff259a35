"""Where the revisions begin: the tables of format 1, which had none."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Format 2 starts from the same tables."""
