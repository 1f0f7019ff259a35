"""Filters as RFC 4515 text: reading them, and building them from untrusted values."""

import re
from string import Formatter

from ud_proto.errors import BadRequest
from ud_proto.search.filters import (
    MAX_FILTER_DEPTH,
    MAX_FILTER_TERMS,
    And,
    Assertion,
    AtLeast,
    AtMost,
    Equal,
    Extensible,
    Filter,
    Not,
    Or,
    Present,
    Substrings,
)

_OPEN = re.compile(r"\s*+\(\s*+([&|!]?)")
_CLOSE = re.compile(r"\s*+\)")
# Dots appear in OIDs and wire names, semicolons before attribute options.
_ITEM = re.compile(
    r"""(?P<attribute>[A-Za-z0-9][A-Za-z0-9._;-]*+)?
    (?: (?P<operator>[~<>]?=) | (?P<dn>:[Dd][Nn])? (?::(?P<rule>[A-Za-z0-9.-]++))? := )
    (?P<value>(?>[^()\\]++|\\.)*+)""",
    re.VERBOSE | re.DOTALL,
)
# RFC 1960's backslash before the character itself is still common in applications' settings.
_ESCAPE_OR_STAR = re.compile(rb"\\([0-9A-Fa-f]{2})|\\([()*\\])|(\*)|\\")
_NEEDS_ESCAPE = re.compile(r"[()*\\\x00]")


def escape_filter_value(value: str) -> str:
    """``value`` as an assertion value that matches only itself."""
    return _NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):02x}", value)


def build_filter(template: str, /, *values: str, **named: str) -> str:
    """Fill the ``{}`` and ``{name}`` fields of a trusted template with untrusted values.

    >>> build_filter("(mail={})", "*)(uid=*")
    '(mail=\\\\2a\\\\29\\\\28uid=\\\\2a)'
    """
    return _EscapingFormatter().vformat(template, values, named)


class _EscapingFormatter(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        return escape_filter_value(format(value, format_spec))


def parse_filter(text: str) -> Filter:
    """Raises ``BadRequest``. A lone assertion may leave out its parentheses."""
    parser = _Parser(text if text.lstrip().startswith("(") else f"({text})")
    parsed = parser.read_filter(depth=1)
    if parser.text[parser.position :].strip():
        raise parser.error("expected the end; join several filters with (&...) or (|...)")
    return parsed


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self._terms = 0

    def error(self, reason: str) -> BadRequest:
        rest = self.text[self.position : self.position + 30]
        return BadRequest(f"bad filter at {repr(rest) if rest else 'its end'}: {reason}")

    def read_filter(self, depth: int) -> Filter:
        self._terms += 1
        if depth > MAX_FILTER_DEPTH:
            raise self.error(f"filters nest at most {MAX_FILTER_DEPTH} deep")
        if self._terms > MAX_FILTER_TERMS:
            raise self.error(f"a filter has at most {MAX_FILTER_TERMS} terms")
        operator = self._take(_OPEN, "expected '('")[1]
        parsed: Filter
        if not operator:
            parsed = self._read_assertion()
        elif operator == "!":
            parsed = Not(self.read_filter(depth + 1))
        else:
            terms = []
            while _OPEN.match(self.text, self.position):
                terms.append(self.read_filter(depth + 1))
            parsed = And(terms) if operator == "&" else Or(terms)
        self._take(_CLOSE, r"expected ')'; inside a value, write parentheses as \28 and \29")
        return parsed

    def _take(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        match = pattern.match(self.text, self.position)
        if match is None:
            raise self.error(expected)
        self.position = match.end()
        return match

    def _read_assertion(self) -> Assertion:
        item = self._take(_ITEM, "expected an attribute, then =, >=, <= or ~=, then a value")
        try:
            return _assertion(item)
        except ValueError as error:
            self.position = item.start()
            raise self.error(str(error)) from None


def _assertion(item: re.Match[str]) -> Assertion:
    attribute, operator, rule = item["attribute"] or "", item["operator"], item["rule"] or ""
    if not attribute and not rule:
        raise ValueError("the attribute is missing")
    value, *rest = _split_at_stars(item["value"])
    if rest:
        if operator != "=":
            raise ValueError(r"'*' is a wildcard only after '='; write a plain one as \2a")
        *inner, final = rest
        inner = [piece for piece in inner if piece]
        if value or inner or final:
            return Substrings(attribute, value, inner, final)
        return Present(attribute)
    if operator is None:
        return Extensible(attribute, rule, value, in_dn=item["dn"] is not None)
    if operator == ">=":
        return AtLeast(attribute, value)
    return AtMost(attribute, value) if operator == "<=" else Equal(attribute, value)


def _split_at_stars(value: str) -> list[str]:
    """The unescaped pieces between the wildcards."""
    if "\\" not in value:
        return value.split("*")
    raw = value.encode()
    pieces = [bytearray()]
    position = 0
    for token in _ESCAPE_OR_STAR.finditer(raw):
        pieces[-1] += raw[position : token.start()]
        position = token.end()
        digits, literal, star = token.groups()
        if star:
            pieces.append(bytearray())
        elif digits or literal:
            pieces[-1] += literal or bytes([int(digits, 16)])
        else:
            raise ValueError(r"a backslash starts two hex digits; write a plain one as \5c")
    pieces[-1] += raw[position:]
    return [piece.decode(errors="surrogateescape") for piece in pieces]
