"""Preparing text for LDAP's comparisons (RFC 4518). Native names use ``fold`` alone."""

import re
from typing import Final
from unicodedata import is_normalized

from ud_proto.naming.folding import fold
from ud_proto.naming.normal_forms import normal_form

# §2.2: separators become a space, and characters that do not show are dropped.
_SEPARATORS: Final = re.compile("[\t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_INVISIBLE: Final = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u06dd\u070f\u1806\u180b-\u180e\u200b-\u200f"
    "\u202a-\u202e\u2060-\u2063\u206a-\u206f\ufe00-\ufe0f\ufeff\ufff9-\ufffc"
    "\U0001d173-\U0001d17a\U000e0001\U000e0020-\U000e007f]"
)
_SPACES: Final = re.compile("  +")


def exact_piece(text: str) -> str:
    """A part of a substring assertion, in which a run of spaces counts once."""
    if not (text.isascii() and text.isprintable()):
        text = normal_form("NFKC", _SEPARATORS.sub(" ", _INVISIBLE.sub("", text)))
    return _SPACES.sub(" ", text) if "  " in text else text


def caseless_piece(text: str) -> str:
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.lower()
    # Composed again, or "e*" would match the first half of an "é".
    return normal_form("NFKC", fold(exact_piece(text)))


def exact_key(text: str) -> str:
    """A whole value, whose spaces at the ends do not count."""
    return exact_piece(text).strip(" ")


def caseless_key(text: str) -> str:
    if text.isascii() and text.isprintable() and "  " not in text:  # nearly all, so spare a call
        return text.lower().strip(" ")
    return caseless_piece(text).strip(" ")


def may_change(folded: str) -> bool:
    """A quick test, which is False only if preparing a folded name would not change its fold."""
    if folded.isascii():
        return "  " in folded
    is_regular = folded.isprintable() and is_normalized("NFKD", folded) and "  " not in folded
    return not is_regular or _INVISIBLE.search(folded) is not None
