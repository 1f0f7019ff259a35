"""RFC 3339 timestamps, held as microseconds since the Unix epoch."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

from ud_proto.syntax.refusal import violation
from ud_proto.syntax.scalars import check_string

_RFC_3339 = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[Tt ](\d\d):(\d\d):([0-5]\d|60)(?:\.(\d+))?"
    r"(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def parse_timestamp(text: str) -> int:
    """Microseconds since the epoch. Finer digits are cut; a leap second reads as the next one."""
    match = _RFC_3339.fullmatch(check_string(text))
    if match is None:
        raise violation(text, "a timestamp", "expected RFC 3339, such as 2027-01-31T09:30:00Z")
    year, month, day, hour, minute, second, fraction, sign, east_h, east_m = match.groups("0")
    east_s = (int(east_h) * 3600 + int(east_m) * 60) * (-1 if sign == "-" else 1)
    try:
        moment = datetime(int(year), int(month), int(day), int(hour), int(minute))
        moment += timedelta(0, int(second) - east_s, int(fraction[:6].ljust(6, "0")))
    except (ValueError, OverflowError) as error:
        raise violation(text, "a timestamp", str(error)) from None
    return (moment - _EPOCH) // _MICROSECOND


def format_timestamp(us: int) -> str:
    """RFC 3339 in UTC, with six decimals unless they are all zero."""
    seconds, fraction = divmod(us, 1_000_000)
    whole = _format_seconds(seconds)
    return f"{whole}.{fraction:06}Z" if fraction else whole + "Z"


@lru_cache(maxsize=4096)  # The stamps of one answer cluster in a few seconds.
def _format_seconds(seconds: int) -> str:
    return (_EPOCH + timedelta(0, seconds)).isoformat()
