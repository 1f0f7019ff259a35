"""Lengths of time and moments, as people type them."""

import re
from argparse import ArgumentParser, ArgumentTypeError, _MutuallyExclusiveGroup
from datetime import UTC, datetime, timedelta

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
# About 1,900 years, which can be added to the present or taken from it.
_MAX_SECONDS = 99_999 * _UNIT_SECONDS["w"]
_PART = re.compile("([0-9]{1,5})([smhdw])")


def duration(word: str) -> timedelta:
    seconds = sum(int(count) * _UNIT_SECONDS[unit] for count, unit in _PART.findall(word))
    if _PART.sub("", word) or not seconds or len(word) > 20:
        raise ArgumentTypeError(f"{word!r} should be a length of time, such as 30m, 8h or 1d12h")
    if seconds > _MAX_SECONDS:
        raise ArgumentTypeError(f"{word!r} is too long: a length of time is at most 99999w")
    return timedelta(seconds=seconds)


def duration_text(seconds: int) -> str:
    """As ``duration`` reads it."""
    parts = []
    for unit in "dhms":
        count, seconds = divmod(seconds, _UNIT_SECONDS[unit])
        parts += [f"{count}{unit}"] if count else []
    return "".join(parts)


def moment_in_time(word: str) -> datetime:
    """Without a zone, it is in the local one."""
    try:
        return datetime.fromisoformat(word).astimezone(UTC)
    except (ValueError, OverflowError):
        examples = "2030-01-31 or 2030-01-31T17:00Z"
        raise ArgumentTypeError(f"{word!r} should be a date or time, such as {examples}") from None


def from_now(word: str) -> datetime:
    return (datetime.now(UTC) + duration(word)).replace(microsecond=0)


def moment_or_age(word: str) -> datetime:
    return datetime.now(UTC) - duration(word) if _PART.match(word) else moment_in_time(word)


def add_period(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", type=moment_or_age, metavar="TIME", help="a date or time, or an age such as 2h")
    add("--until", type=moment_or_age, metavar="TIME", help="the same, for the other end")


def add_expiry(parser: ArgumentParser, required: bool = False) -> _MutuallyExclusiveGroup:
    """``--for`` and ``--until``, either of which gives ``expiry``."""
    ways = parser.add_mutually_exclusive_group(required=required)
    ways.add_argument(
        "--for", dest="expiry", type=from_now, metavar="LENGTH", help="end after 30m, 8h, 2w..."
    )
    ways.add_argument(
        "--until",
        dest="expiry",
        type=moment_in_time,
        metavar="TIME",
        help="end at this date or time, which is local unless it has a zone",
    )
    return ways


def until_text(expiry: datetime | None) -> str:
    return f" until {expiry:%Y-%m-%dT%H:%M:%SZ}" if expiry else ""
