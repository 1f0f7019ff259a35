import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.errors import BadRequest
from ud_proto.search import build_filter, parse_filter
from ud_proto.search.filters import (
    And,
    AtLeast,
    AtMost,
    Equal,
    Extensible,
    Not,
    Or,
    Present,
    Substrings,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mail=a b", Equal("mail", "a b")),
        ("(com.acme-badge~=)", Equal("com.acme-badge", "")),
        ("(&(a>=1)(!(b<=2)))", And([AtLeast("a", "1"), Not(AtMost("b", "2"))])),
        (" (|\n (a=*)\n (&)\n) ", Or([Present("a"), And([])])),
        (r"(a=b*\2a**c\*)", Substrings("a", "b", ["*"], "c*")),
        (r"(a=\c3\a9\28\ff)", Equal("a", "é(\udcff")),
        ("(a:dn:2.5.13.5:=B)", Extensible("a", "2.5.13.5", "B", in_dn=True)),
        ("(:dnRule:=B)", Extensible("", "dnRule", "B")),
        ("(a:=B)", Extensible("a", "", "B")),
    ],
)
def test_parsing(text, expected):
    assert parse_filter(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected an attribute"),
        ("(a=b", "expected '\\)'"),
        ("(a=b)(c=d)", "join"),
        ("(a=(b))", "28"),
        ("(=b)", "missing"),
        ("(:=b)", "missing"),
        ("(a>=*)", "wildcard"),
        (r"(a=\q)", "5c"),
        ("(!)", "expected '\\('"),
        ("(a>1)", "expected an attribute"),
        pytest.param("(!" * 100_000, "nest", id="deep"),
        pytest.param("(|" + "(a=b)" * 10_000 + ")", "terms", id="wide"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(BadRequest, match=cause):
        parse_filter(text)


@given(st.text(st.sampled_from("()*\\\0{}&= 2a") | st.characters(codec="utf-8")))
def test_untrusted_text_stays_one_value(value):
    built = build_filter("(&(a={})(b={name}))", value, name=value)
    assert parse_filter(built) == And([Equal("a", value), Equal("b", value)])
