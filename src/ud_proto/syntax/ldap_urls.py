"""The LDAP URL of a dynamic group (RFC 4516): ``ldap:///base??scope?filter``."""

import re
from typing import Final, NamedTuple
from urllib.parse import unquote

from ud_proto.syntax.refusal import violation

_URL: Final = re.compile(
    r"ldap:///([^?]*)(?:\?(?:\?(base|one|sub|)(?:\?([^?]*))?)?)?", re.IGNORECASE
)
_SCOPES: Final = {"": 0, "base": 0, "one": 1, "sub": 2}


class LocalSearch(NamedTuple):
    base: str
    scope: int
    filter: str


def parse_local_url(text: str) -> LocalSearch:
    """Raises ``SyntaxViolation`` for one with a host, attributes or extensions."""
    if (match := _URL.fullmatch(text)) is None:
        raise violation(text, "a search of this directory", "expected ldap:///BASE??SCOPE?FILTER")
    scope = _SCOPES[(match[2] or "").lower()]
    return LocalSearch(unquote(match[1]), scope, unquote(match[3] or "(objectClass=*)"))
