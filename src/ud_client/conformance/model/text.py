"""The rules for names and values, which need no state."""

import re
import unicodedata
from datetime import UTC, datetime
from ipaddress import IPv6Address
from string import ascii_letters, digits

MAX_VALUE_BYTES = 1024 * 1024


class Unspecified(Exception):
    """The specification allows more than one outcome, so the kit does not try this."""


def fold(text: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).casefold())


def is_name(name: str) -> bool:
    return (
        0 < len(name.encode()) <= 255
        and name == name.strip()
        and not any(c == "/" or unicodedata.category(c) == "Cc" for c in name)
    )


def is_word(text: str, extra: str = "") -> bool:
    """A letter, then letters, digits or ``extra``."""
    return text[:1].isalpha() and set(text) <= set(ascii_letters + digits + extra)


def is_definition_name(name: str) -> bool:
    return is_word(name) and name.lower() != "x"


def is_namespace_name(name: str) -> bool:
    return all(map(is_word, name.split("."))) and name.lower() not in ("x", "gip", "ud")


def dn_value(name: str) -> str:
    escaped = "".join("\\" + c if c in '"+,;<>\\' else c for c in name)
    return "\\" + escaped if name.startswith("#") else escaped


def is_integer(text: str) -> bool:
    if re.fullmatch("0|-?[1-9][0-9]*", text) and abs(int(text)) < 2**63:
        return True
    if re.fullmatch("[+-]?[0-9]+", text):
        raise Unspecified
    return False


def is_boolean(text: str) -> bool:
    if text.lower() in ("true", "false") and not text.islower():
        raise Unspecified
    return text in ("true", "false")


def is_guid(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text) is not None


def is_public_key(text: str) -> bool:
    algorithm, _, key = text.partition(":")
    return algorithm == "x25519" and len(key) == 64 and set(key) <= set("0123456789abcdef")


def is_endpoint(text: str) -> bool:
    host, colon, port = text.rpartition(":")
    if not colon or text.endswith("]"):
        return _is_host(text)
    return _is_host(host) and _is_number(port, 1, 65535)


def _is_host(host: str) -> bool:
    if host.startswith("[") and host.endswith("]"):
        try:
            return IPv6Address(host[1:-1]).scope_id is None
        except ValueError:
            return False
    labels = host.split(".")
    if labels[-1].isdigit():
        return len(labels) == 4 and all(_is_number(label, 0, 255) for label in labels)
    return len(host) <= 253 and all(
        0 < len(label) <= 63
        and label == label.strip("-")
        and set(label) <= set(ascii_letters + digits + "-")
        for label in labels
    )


def _is_number(text: str, least: int, most: int) -> bool:
    return text.isdecimal() and str(int(text)) == text and least <= int(text) <= most


def in_utc(text: str) -> str | None:
    """The stored form of a timestamp, or None if ``text`` is not RFC 3339."""
    shape = re.fullmatch(r"\d{4}-\d\d-\d\d(.)\d\d:\d\d:(\d\d)(\.\d+)?([Zz]|[+-]\d\d:\d\d)", text)
    if shape is None:
        return None
    if shape[1] != "T" or shape[2] == "60" or shape[3] or shape[4] == "z":
        raise Unspecified
    try:
        return datetime.fromisoformat(text).astimezone(UTC).isoformat().replace("+00:00", "Z")
    except ValueError:
        return None
