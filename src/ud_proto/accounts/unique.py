"""Which attributes have values that one live object alone may hold, and what form these take."""

from typing import Final

from ud_proto.accounts.logins import check_handle, check_login

UNIQUE: Final = ("Std-uid", "Std-handle", "Std-uidNumber", "Std-gidNumber")

_GRAMMARS: Final = {"Std-uid": check_login, "Std-handle": check_handle}


def is_claim(name: str, on_group: bool) -> bool:
    """On anything but a group a ``gidNumber`` is a primary group, which many share."""
    return on_group or name != "Std-gidNumber"


def check_form(name: str, value: str) -> None:
    """Raises ``SyntaxViolation``."""
    if grammar := _GRAMMARS.get(name):
        grammar(value)
