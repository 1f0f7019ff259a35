"""Values as other directories' CSV files spell them. Each function raises ``ValueError``."""

import re
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime

from ud_proto.mapping.account_states import file_time
from ud_proto.mapping.ldif import LdifValue

_HEX = re.compile("X'((?:[0-9A-Fa-f]{2})*)'")
# csvde puts no space after a separator, as a person's sentence does.
_CSVDE_VALUE = re.compile(r"(?:[^\\;]|; |\\.?)+", re.DOTALL)
_CSVDE_ESCAPE = re.compile(r"\\([\\;])")
_DN = re.compile(r"(?:OU|CN|DC|O) *=.+", re.IGNORECASE | re.DOTALL)
# What PowerShell writes in place of a list or of bytes.
_TYPE_NAME = re.compile(r"(System|Microsoft)\.[\w.`]+(Collection|Security|SecureString|\[[\w.]*\])")
_FILE_TIME = re.compile(r"0|\d{17,19}|9[.,]22\d*E\+18")
_LOCAL_DATE = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{4})(?: .*)?", re.DOTALL)
_ISO_DATE = re.compile(r"(\d{4})[/.-](\d{1,2})[/.-](\d{1,2})(?: [\d:]+)?")
_DIGEST_BYTES = {"md5": ("{MD5}", 16), "sha-1": ("{SHA}", 20), "sha1": ("{SHA}", 20)}


def csvde_values(text: str, several: bool) -> list[LdifValue]:
    """``;`` stands between values, and ``X'..'`` holds one that is binary or not ASCII."""
    values: list[LdifValue] = []
    for part in _CSVDE_VALUE.findall(text) if several else [text]:
        if match := _HEX.fullmatch(part.strip()):
            values.append(octets := bytes.fromhex(match[1]))
            with suppress(UnicodeDecodeError):
                values[-1] = octets.decode()
        elif part.strip():
            values.append(_CSVDE_ESCAPE.sub(r"\1", part.strip()))
    return values


def is_dn(text: str) -> bool:
    return _DN.fullmatch(text) is not None


def is_type_name(text: str) -> bool:
    return _TYPE_NAME.fullmatch(text) is not None


def account_end(text: str) -> str | None:
    """Active Directory counts ticks, and a spreadsheet rounds the number that means never."""
    if not _FILE_TIME.fullmatch(text):
        return text
    return file_time(text) if text.isdigit() and int(text) < 9 * 10**18 else None


def earliest_day(text: str) -> str | None:
    """Of a date in the format of an unknown country, where 01/02 is January or February."""
    if match := _LOCAL_DATE.fullmatch(text):
        first, second, year = map(int, match.groups())
        readings = [(year, first, second), (year, second, first)]
    elif match := _ISO_DATE.fullmatch(text):
        year, month, day = map(int, match.groups())
        readings = [(year, month, day)]
    else:
        return None
    for reading in sorted(readings):
        with suppress(ValueError):
            return f"{datetime(*reading, tzinfo=UTC):%Y-%m-%dT%H:%M:%SZ}"
    return None


def hash_with_scheme(text: str, function: str) -> str:
    """From Google's ``Password Hash Function``. What is no such hash gets a scheme that nothing
    takes, or it would pass for the password itself."""
    scheme, size = _DIGEST_BYTES.get(function.lower(), ("", 0))
    with suppress(ValueError):
        if len(digest := bytes.fromhex(text)) == size:
            return scheme + b64encode(digest).decode()
    return ("{CRYPT}" if function.lower() == "crypt" else "{UNKNOWN}") + text
