"""The four rights. Each includes those before it."""

from enum import IntEnum
from typing import Final


class Level(IntEnum):
    NONE = 0
    READ = 1
    RESET = 2
    WRITE = 3
    ADMIN = 4


ROLE_NAMES: Final = {
    Level.NONE: "none",
    Level.READ: "reader",
    Level.RESET: "resetter",
    Level.WRITE: "writer",
    Level.ADMIN: "admin",
}
