"""The error that ``udd`` reports in one line."""


class StartupError(Exception):
    """The command cannot go on, for a reason that its operator can put right."""
