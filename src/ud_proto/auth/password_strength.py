"""Whether a new password is long enough and hard to guess. It is slow, so callers offload it."""

import re
from collections.abc import Iterable
from typing import Any, Final

from ud_proto.access.sign_in_policy import SignInPolicy
from ud_proto.errors import PasswordGuessable, PasswordRefused, PasswordTooShort
from ud_proto.schema.standard import COMMON_NAME, LOGIN

NAME_ATTRIBUTES: Final = (LOGIN, "givenName", "surname", "displayName", "email", COMMON_NAME)
# On zxcvbn's scale, which ends at 4: at least 10^8 guesses.
_LEAST_SCORE: Final = 3
# zxcvbn's time grows steeply with length, and this many characters are enough to tell.
_JUDGED_CHARS: Final = 64
_MAX_NAME_WORDS: Final = 200
_WORD: Final = re.compile(r"[^\W_]{3,}")
_LETTERS: Final = re.compile(r"[^\W\d_]{3,}")
_ADVICE: Final = "Try three or four unrelated words"


def weakness_of(
    password: bytes, names: Iterable[str], policy: SignInPolicy
) -> PasswordRefused | None:
    """The refusal, if there is one. ``names`` are the account's own."""
    text = password.decode(errors="replace")
    if len(text) < policy.min_length:
        return PasswordTooShort(
            f"the password is too short: it needs at least {policy.min_length} characters"
        )
    if not policy.refuse_guessable:
        return None
    text = text[:_JUDGED_CHARS]
    rest = _without_names(text, names)
    if rest != text and (not rest or _estimate(rest)["score"] < _LEAST_SCORE):
        return PasswordGuessable(
            f"the password is easy to guess: it is made from the account's own names. {_ADVICE}"
        )
    if (estimate := _estimate(text))["score"] < _LEAST_SCORE:
        why = estimate["feedback"]["warning"] or "It is made of common words or patterns."
        return PasswordGuessable(
            f"the password is easy to guess: {why[0].lower()}{why[1:]} {_ADVICE}"
        )
    return None


def _estimate(text: str) -> dict[str, Any]:
    from zxcvbn import zxcvbn

    estimate: dict[str, Any] = zxcvbn(text)
    return estimate


def _without_names(text: str, names: Iterable[str]) -> str:
    """Finds them backwards and in l33t too. ``user_inputs`` is a global, which threads share."""
    from zxcvbn.matching import omnimatch

    spelled = " ".join(names).lower()
    words = [*_WORD.findall(spelled), *_LETTERS.findall(spelled)][:_MAX_NAME_WORDS]
    covered = {
        index
        for match in omnimatch(text, {"names": dict.fromkeys(words, 1)})
        if match["pattern"] == "dictionary"
        for index in range(match["i"], match["j"] + 1)
    }
    return "".join(char for index, char in enumerate(text) if index not in covered)
