"""LDAP's spelling of a timestamp (RFC 4517 §3.3.13), to and from the stored one."""

import re
from functools import lru_cache

from ud_proto.syntax.refusal import violation
from ud_proto.syntax.timestamps import format_timestamp, parse_timestamp

_GENERALIZED_TIME = re.compile(
    r"(\d{4})(\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)?)?(?:[.,](\d{1,18}))?(?:Z|([+-]\d\d)(\d\d)?)",
    re.ASCII,
)


@lru_cache(maxsize=64)  # A client polls with the same time until something changes.
def from_generalized_time(text: str) -> str:
    """The stored form. Raises ``SyntaxViolation``."""
    match = _GENERALIZED_TIME.fullmatch(text)
    if match is None:
        raise violation(text, "a GeneralizedTime", "expected one such as 20270131093000Z")
    year, month, day, hour, minute, second, fraction, east_h, east_m = match.groups()
    year = max(year, "0001")  # OpenLDAP marks a locked account with the year 0
    us = parse_timestamp(
        f"{year}-{month}-{day}T{hour}:{minute or '00'}:{second or '00'}"
        f"{east_h or '+00'}:{east_m or '00'}"
    )
    if fraction:  # of the last unit given
        unit_us = 1_000_000 * (1 if second else 60 if minute else 3600)
        us += unit_us * int(fraction) // 10 ** len(fraction)
    try:
        return format_timestamp(us)
    except OverflowError as error:
        raise violation(text, "a GeneralizedTime", str(error)) from None


def to_generalized_time(stored: str) -> str:
    return stored.replace("-", "").replace(":", "").replace("T", "")
