import hashlib
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from ud_proto.naming import fold

# Of every code point, each between a combining mark and a letter, under Unicode 14 itself.
UNICODE_14_DIGEST = "abd41aedb425f35069606a7dc63c0e8b99dbf2eb5b2375a2ec28624caaec43b1"


def test_the_documented_equalities():
    assert fold("Jack") == fold("jack")
    assert fold("STRASSE") == fold("Straße")
    assert fold("\u00e9") == fold("E\u0301")
    assert fold("admin") != fold("ａdmin")


def test_every_python_folds_every_code_point_alike():
    text = "".join(f"\u0345{chr(code)}\u0316A" for code in range(0x110000))
    digest = hashlib.sha256(fold(text).encode(errors="surrogatepass")).hexdigest()
    assert digest == UNICODE_14_DIGEST


def test_marks_newer_than_unicode_14_are_not_reordered():
    text = "a\u0301\U00010efd"
    assert fold(text) == text


@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert fold(fold(text)) == fold(text)


@given(st.text(st.characters(max_codepoint=0x52F)))
def test_it_is_canonical_caseless_matching(text):
    decomposed = unicodedata.normalize("NFD", text)
    assert fold(text) == unicodedata.normalize("NFD", decomposed.casefold())
