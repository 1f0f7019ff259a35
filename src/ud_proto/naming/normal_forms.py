"""Unicode normalization that stays quick for any text.

``unicodedata`` orders combining marks in quadratic time, which is minutes for a megabyte of them.
"""

from itertools import groupby
from typing import Final, Literal
from unicodedata import combining, is_normalized, normalize

_PIECE_CHARS: Final = 256


def normal_form(form: Literal["NFD", "NFKD", "NFKC"], text: str) -> str:
    """The same result as ``unicodedata.normalize``."""
    if len(text) > _PIECE_CHARS:
        decomposed: Literal["NFD", "NFKD"] = "NFD" if form == "NFD" else "NFKD"
        starts = range(0, len(text), _PIECE_CHARS)
        text = "".join(normalize(decomposed, text[at : at + _PIECE_CHARS]) for at in starts)
        if not is_normalized(decomposed, text):  # a run of marks spans two pieces
            runs = groupby(text, lambda character: combining(character) > 0)
            text = "".join("".join(sorted(run, key=combining)) for _, run in runs)
    return normalize(form, text)
