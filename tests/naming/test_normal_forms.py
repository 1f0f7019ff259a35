import unicodedata
from random import Random

import pytest

from ud_proto.naming import fold, normal_forms
from ud_proto.naming.preparation import caseless_key
from ud_proto.search.free_text import words_of

# Marks of several classes, some that decompose to marks, and letters that compose or expand.
MARKS = "\u0301\u0316\u0308\u0323\u0344\u0345\u0f73\u3099\uff9e"
LETTERS = "aE\u00e9\u1e69\u1100\u1161\u11a8\uac01\u304b\ufdfa\u0b47\u0b3e"


@pytest.mark.parametrize("form", ["NFD", "NFKD", "NFKC"])
def test_long_texts_have_the_standard_form(form):
    random = Random(0)
    for _ in range(200):
        alphabet = MARKS * random.choice([0, 1, 50]) + LETTERS
        text = "".join(random.choices(alphabet, k=random.randrange(200, 900)))
        assert normal_forms.normal_form(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("key", [fold, caseless_key, words_of])
def test_no_long_run_of_marks_is_left_to_the_quadratic_sort(key, monkeypatch):
    expected = key("a" + "\u0316" * 2000 + "\u0301" * 2000)
    longest = []

    def normalize(form, text):
        longest.append(len(text))
        assert len(text) <= 256 or unicodedata.is_normalized("NFD", text)
        return unicodedata.normalize(form, text)

    monkeypatch.setattr(normal_forms, "normalize", normalize)
    assert key("a" + "\u0301" * 2000 + "\u0316" * 2000) == expected
    assert max(longest) > 4000
