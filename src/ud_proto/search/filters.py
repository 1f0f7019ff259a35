"""A search filter as a tree, whether it came as RFC 4515 text or as BER.

Assertion values are text. Bytes that are not UTF-8, which only binary attributes can match, are
held as ``surrogateescape`` code points.
"""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

# Far above what applications send (an OR of some hundred groups), and low enough that judging
# one object stays quick and the evaluator's recursion shallow.
MAX_FILTER_DEPTH = 64
MAX_FILTER_TERMS = 10_000


class And(Struct):
    """With no terms it is true (RFC 4526)."""

    terms: Sequence["Filter"]


class Or(Struct):
    """With no terms it is false (RFC 4526)."""

    terms: Sequence["Filter"]


class Not(Struct):
    term: "Filter"


class Equal(Struct):
    """Also stands for ``~=``, which RFC 4511 lets a server treat as equality."""

    attribute: str
    value: str


class AtLeast(Struct):
    attribute: str
    value: str


class AtMost(Struct):
    attribute: str
    value: str


class Present(Struct):
    attribute: str


class Substrings(Struct):
    """``initial*inner*inner*final``, where an empty end is unconstrained."""

    attribute: str
    initial: str
    inner: Sequence[str]
    final: str


class Extensible(Struct):
    """``attribute:dn:rule:=value``, where either ``attribute`` or ``rule`` may be empty."""

    attribute: str
    rule: str
    value: str
    in_dn: bool = False


Assertion: TypeAlias = Equal | AtLeast | AtMost | Present | Substrings | Extensible
Filter: TypeAlias = And | Or | Not | Assertion
