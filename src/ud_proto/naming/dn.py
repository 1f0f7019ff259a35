"""Distinguished names: written as RFC 4514 says, read as leniently as RFC 2253 asks."""

import re
from typing import NamedTuple

from ud_proto.errors import InvalidName

# The deepest tree of the longest names fits, with every byte escaped.
MAX_DN_CHARS = 1 << 18


class Rdn(NamedTuple):
    """One component. ``others`` holds the further pairs of a multi-valued one (``cn=a+uid=b``)."""

    type: str
    value: str
    others: tuple[tuple[str, str], ...] = ()


_SPECIAL = re.compile(r'["+,;<>\\\x00]')  # alone, it is searched for several times as fast
_NEEDS_ESCAPE = re.compile(_SPECIAL.pattern + r"|\A[ #]| \Z")

# A group that repeats possessively is atomic, as in (?>ab?c)*+. With (?:, early releases of
# Python 3.11, such as Debian 12's, keep the characters of a repetition that failed halfway.
_TYPE = r"[A-Za-z][A-Za-z0-9-]*+|[0-9]++(?>\.[0-9]++)++"
_PLAIN_VALUE = r'[^"+,;<>\\\x00 #][^"+,;<>\\\x00]*+(?<! )'
_PLAIN_DN = re.compile(rf"(?:{_TYPE})={_PLAIN_VALUE}(?>,(?:{_TYPE})={_PLAIN_VALUE})*+")
_PLAIN_RDN = re.compile(rf"({_TYPE})=({_PLAIN_VALUE})")
_PAIR = re.compile(
    rf"""[ ]*+ (?:[Oo][Ii][Dd]\.)? (?P<type>{_TYPE}) [ ]*+ = [ ]*+
    (?: "(?P<quoted>(?>[^"\\]|\\.)*+)"
      | \#(?P<ber>(?>[0-9A-Fa-f]{{2}})++)
      | (?!\#) (?P<bare>(?>[ ]*+(?:[^"+,;<>\\\x00 ]++|\\.))*+) )
    [ ]*+ (?P<separator>[,;+]|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb'\\(?:([0-9A-Fa-f]{2})|([ "#+,;<=>\\])|)')


def escape_dn_value(name: str) -> str:
    """``name`` as the value of a DN component."""
    if name.isalnum() or (_SPECIAL.search(name) is None and name.strip(" #") == name):
        return name
    return _NEEDS_ESCAPE.sub(lambda match: "\\00" if match[0] == "\0" else "\\" + match[0], name)


def plain_rdn(text: str) -> Rdn | None:
    """None unless the text is one component, with one value that needs no unescaping."""
    if len(text) <= MAX_DN_CHARS and (match := _PLAIN_RDN.fullmatch(text)):
        return tuple.__new__(Rdn, (match[1], match[2], ()))  # twice as fast as calling ``Rdn``
    return None


def parse_dn(text: str) -> list[Rdn]:
    """The components of a DN, leaf first, unescaped. Raises ``InvalidName``."""
    if len(text) > MAX_DN_CHARS:
        raise InvalidName(f"a DN is at most {MAX_DN_CHARS} characters")
    if _PLAIN_DN.fullmatch(text):
        if "," not in text:
            type_, _, value = text.partition("=")
            return [Rdn(type_, value)]
        return [Rdn(*component.split("=", 1)) for component in text.split(",")]  # type: ignore[arg-type]
    if not text.strip(" "):
        return []
    rdns: list[Rdn] = []
    pairs: list[tuple[str, str]] = []
    position = 0
    while match := _PAIR.match(text, position):
        try:
            pairs.append((match["type"], _value(match)))
        except ValueError as error:
            raise InvalidName(f"{text[:200]!r} is not a DN: {error}") from None
        if match["separator"] != "+":
            rdns.append(Rdn(*pairs[0], tuple(pairs[1:])))
            pairs = []
        if not match["separator"]:
            return rdns
        position = match.end()
    raise InvalidName(f"{text[:200]!r} is not a DN: expected type=value at offset {position}")


def _value(pair: re.Match[str]) -> str:
    if pair["ber"] is not None:
        return _ber_string(bytes.fromhex(pair["ber"]))
    escaped = pair["bare"] if pair["quoted"] is None else pair["quoted"]
    return _ESCAPE.sub(_unescape, escaped.encode()).decode() if "\\" in escaped else escaped


def _unescape(escape: re.Match[bytes]) -> bytes:
    if escape[1]:
        return bytes([int(escape[1], 16)])
    if escape[2]:
        return escape[2]
    raise ValueError("a backslash must precede a special character or two hex digits")


def _ber_string(encoded: bytes) -> str:
    """The text of a ``#`` value, which is one BER element: tag, length, content."""
    if len(encoded) >= 2:
        start = 2 + max(encoded[1] - 0x80, 0)
        length = encoded[1] if start == 2 else int.from_bytes(encoded[2:start])
        if start + length == len(encoded):
            return encoded[start:].decode()
    raise ValueError("a value that starts with '#' must be one BER string in hex")
