"""The one shape of a syntax error's message."""

from ud_proto.errors import SyntaxViolation

_QUOTED_CHARACTERS = 80


def violation(text: str, expected: str, reason: str) -> SyntaxViolation:
    shown = repr(text[:_QUOTED_CHARACTERS]) + "..." * (len(text) > _QUOTED_CHARACTERS)
    return SyntaxViolation(f"{shown} is not {expected}: {reason}")
