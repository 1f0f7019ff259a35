"""Values as other directories' CSV files spell them. Each function raises ``ValueError``."""

import re
from base64 import b64encode
from contextlib import suppress
from datetime import date, datetime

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
_TIME_OF_DAY = re.compile(r"( \D{0,9}\d\d?[:.]\d\d.*|T[\d:.]+)$", re.DOTALL)
# Each with the order of its parts. One that can be read in one way alone counts as "ymd".
_DATE_FORMS = {
    "%Y %m %d": "ymd",
    "%Y%m%d": "ymd",
    **{f"%d %m {year}": "dmy" for year in ("%Y", "%y")},
    **{f"%m %d {year}": "mdy" for year in ("%Y", "%y")},
    **dict.fromkeys(("%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y"), "ymd"),
}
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


def possible_days(text: str) -> dict[str, date]:
    """What a date of an unknown country can mean, by the order of its parts: 01/02 may be in
    January or February. A time of day that has no zone is ignored."""
    days: dict[str, date] = {}
    words = " ".join(re.findall(r"\w+", _TIME_OF_DAY.sub("", text)))
    if len(words) < len("YYYYMMDD") and " " not in words:  # such as a spreadsheet's count of days
        return {}
    for form, order in _DATE_FORMS.items():
        with suppress(ValueError):
            days[order] = datetime.strptime(words, form).date()
    return days


def earliest_day(text: str) -> str | None:
    days = possible_days(text).values()
    return f"{min(days)}T00:00:00Z" if days else None


def hash_with_scheme(text: str, function: str) -> str:
    """From Google's ``Password Hash Function``. What is no such hash gets a scheme that nothing
    takes, or it would pass for the password itself."""
    scheme, size = _DIGEST_BYTES.get(function.lower(), ("", 0))
    with suppress(ValueError):
        if len(digest := bytes.fromhex(text)) == size:
            return scheme + b64encode(digest).decode()
    return ("{CRYPT}" if function.lower() == "crypt" else "{UNKNOWN}") + text
