"""Tests of one value against an assertion, other than equality. Each raises ``SyntaxViolation``
for an assertion that its rule cannot read, and gives None where the rule has no such test."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ud_proto.errors import SyntaxViolation
from ud_proto.schema.matching import MatchingRule, NamedRule, Use
from ud_proto.store.sorted_index import Rank
from ud_proto.store.sorted_keys import ABOVE_EVERY_KEY, Span

ValueTest: TypeAlias = Callable[[str], bool]

_ESCAPE = re.compile(r"\\(2[Aa]|5[Cc])")


def ordered(rule: MatchingRule, compare: Callable[[Any, Any], bool], text: str) -> ValueTest | None:
    return None if rule.rank is None else beside(rule, compare, bound_of(rule, text))


def bound_of(rule: MatchingRule, text: str) -> Rank:
    assert rule.rank is not None
    return rule.rank(rule.stored_form(text))


def beside(rule: MatchingRule, compare: Callable[[Any, Any], bool], bound: Rank) -> ValueTest:
    rank = rule.rank
    assert rank is not None

    def accepts(value: str) -> bool:
        try:
            return compare(rank(value), bound)
        except SyntaxViolation:
            return False

    return accepts


def with_pieces(
    rule: MatchingRule, initial: str, inner: Sequence[str], final: str
) -> ValueTest | None:
    if rule.piece is None:
        return None
    key, (initial, *inner, final) = rule.key, _prepared(rule, initial, inner, final)

    def accepts(value: str) -> bool:
        text = key(value)
        position, end = len(initial), len(text) - len(final)
        if position > end or not text.startswith(initial) or not text.endswith(final):
            return False
        for part in inner:
            if (position := text.find(part, position, end)) < 0:
                return False
            position += len(part)
        return True

    return accepts


def span_of_pieces(rule: MatchingRule, initial: str, inner: Sequence[str], final: str) -> Span:
    """It holds the key of each value that ``with_pieces`` accepts."""
    initial, *inner, final = _prepared(rule, initial, inner, final)
    part = max((final, *inner), key=len)
    return Span(initial, initial + ABOVE_EVERY_KEY, part, part == final)


def _prepared(rule: MatchingRule, initial: str, inner: Sequence[str], final: str) -> list[str]:
    assert rule.piece is not None
    pieces = [*map(rule.piece, (initial, *inner, final))]
    if not rule.key(" "):  # spaces at a value's ends do not count
        pieces[0], pieces[-1] = pieces[0].lstrip(" "), pieces[-1].rstrip(" ")
    return pieces


def by_named_rule(named: NamedRule, own: MatchingRule, text: str) -> ValueTest | None:
    """``own`` is the attribute's rule. Text rules differ in how they compare, and others do not."""
    if named.rule.family != own.family:
        return None
    rule = named.rule if own.family == "text" else own
    match named.use:
        case Use.EQUALITY:
            wanted = rule.key(rule.stored_form(text))
            return lambda value: rule.key(value) == wanted
        case Use.ORDERING:
            return ordered(rule, operator.lt, text)
        case Use.SUBSTRINGS if "*" in text:
            first, *inner, last = (
                _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), piece)
                for piece in text.split("*")
            )
            return with_pieces(rule, first, inner, last)
        case Use.WORD:
            word = f" {rule.key(text)} "
            return lambda value: word in f" {rule.key(value)} "
        case Use.ALL_BITS:
            return ordered(rule, lambda value, bits: value & bits == bits, text)
        case Use.ANY_BIT:
            return ordered(rule, lambda value, bits: value & bits != 0, text)
    return None
