"""The extras: libraries that only some options need, and that a plain install leaves out."""

import shlex
import sys
from importlib.util import find_spec

from attrs import frozen

from ud_server.errors import StartupError


@frozen
class Extra:
    name: str
    module: str
    requirement: str  # as in pyproject.toml

    def require(self, option: str) -> None:
        """Raises ``StartupError``, with the command that installs it, if it is missing."""
        if find_spec(self.module) is None:
            raise StartupError(
                f"{option} needs the {self.name} extra. Install it with: {self._install_command()}"
            )

    def _install_command(self) -> str:
        # It names the library, since no index has this project and its checkout may be gone.
        if find_spec("pip"):
            return shlex.join([sys.executable, "-m", "pip", "install", self.requirement])
        # An environment that uv made has no pip.
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, self.requirement])


POSTGRES = Extra("postgres", "psycopg", "psycopg[binary]>=3.2.1")
S3 = Extra("s3", "obstore", "obstore>=0.12")
