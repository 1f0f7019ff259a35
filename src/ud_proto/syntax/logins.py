"""Which texts can be a login or a handle. People pick accounts by these, so none may mislead."""

import re
import unicodedata
from typing import Final

from ud_proto.errors import SyntaxViolation
from ud_proto.naming import MAX_NAME_BYTES, parse_guid

# Unicode files these under letters and marks, yet they are drawn as nothing.
_BLANK_LOOKING: Final = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_ALIKE_SCRIPTS: Final = frozenset({"LATIN", "GREEK", "CYRILLIC", "CHEROKEE", "ARMENIAN"})
_RESERVED_HANDLES: Final = ("files", "me")
_HANDLE: Final = re.compile("[a-z0-9][a-z0-9-]{0,62}[a-z0-9]")


def check_login(login: str) -> None:
    """Raises ``SyntaxViolation``."""
    if problem := _problem(login):
        raise SyntaxViolation(f"{login[:100]!a} cannot be a login: {problem}")


def check_handle(handle: str) -> None:
    """Raises ``SyntaxViolation``."""
    if handle in _RESERVED_HANDLES or parse_guid(handle):
        raise SyntaxViolation(f"{handle!r} cannot be a handle: it has another meaning in a URL")
    if not _HANDLE.fullmatch(handle):
        raise SyntaxViolation(
            f"{handle[:100]!a} cannot be a handle: "
            "use 2 to 64 lower-case letters, digits and inner hyphens"
        )


def _problem(login: str) -> str | None:
    if not login.isprintable() or _BLANK_LOOKING.search(login):
        return "it holds a control character or an invisible one"
    if not 0 < len(login.encode()) <= MAX_NAME_BYTES:
        return f"a login has 1 to {MAX_NAME_BYTES} bytes"
    if login != login.strip() or "  " in login:
        return "it has a space at one end, or two in a row"
    if login.isascii():
        return None
    plain = unicodedata.normalize("NFKC", login)
    if plain != unicodedata.normalize("NFC", login):
        return f"it is a look-alike of {plain[:100]!r}"
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in login}
    if len(mixed := sorted(scripts & _ALIKE_SCRIPTS)) > 1:
        return f"it mixes {mixed[0].title()} and {mixed[1].title()} letters, which look alike"
    return None
