"""Argument types that commands share."""

from argparse import ArgumentParser, ArgumentTypeError

from ud_proto.naming import parse_guid

# Far past any real count or wait, and within what clocks and JSON can hold.
_MAX_NUMBER = 2**32 - 1


def text(word: str) -> str:
    try:
        word.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError(f"{word!a} is not valid UTF-8") from None
    return word


def object_name(word: str) -> str:
    """A GUID or a path, whose first slash may be left out. The shell completes this type."""
    if not word:
        # An unset shell variable must not come to mean the root.
        raise ArgumentTypeError("an object's name cannot be empty")
    return word if text(word).startswith("/") or parse_guid(word) else f"/{word}"


def attribute_name(word: str) -> str:
    """The shell completes this type."""
    return text(word)


def class_name(word: str) -> str:
    """The shell completes this type."""
    return text(word)


def assignment(word: str) -> tuple[str, str]:
    name, equals, value = text(word).partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{word!r} should be NAME=VALUE")
    return name, value


def positive(word: str) -> int:
    if not word.isdecimal() or len(word) > 20 or not 1 <= int(word) <= _MAX_NUMBER:
        raise ArgumentTypeError(f"{word[:40]!r} should be a whole number from 1 to {_MAX_NUMBER}")
    return int(word)


def grouped(assignments: list[tuple[str, str]]) -> dict[str, list[str]]:
    """A name that is given several times, in any case, collects all its values."""
    spellings: dict[str, str] = {}
    values: dict[str, list[str]] = {}
    for name, value in assignments:
        values.setdefault(spellings.setdefault(name.lower(), name), []).append(value)
    return values


def add_object(parser: ArgumentParser, default: str | None = None) -> None:
    parser.add_argument(
        "object",
        metavar="OBJECT",
        type=object_name,
        nargs="?" if default else None,
        default=default,
        help="a path or a GUID" + (f" (default {default})" if default else ""),
    )


def add_yes(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")
