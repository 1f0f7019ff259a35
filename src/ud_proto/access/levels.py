"""The four rights. Each includes those before it."""

from enum import IntEnum
from typing import Final


class Level(IntEnum):
    NONE = 0
    READ = 1
    RESET = 2
    WRITE = 3
    ADMIN = 4


GRANT_LEVELS: Final = {
    "Std-readers": Level.READ,
    "Std-passwordResetters": Level.RESET,
    "Std-writers": Level.WRITE,
    "Std-admins": Level.ADMIN,
}

ROLE_NAMES: Final = {
    Level.NONE: "none",
    Level.READ: "reader",
    Level.RESET: "resetter",
    Level.WRITE: "writer",
    Level.ADMIN: "admin",
}
