import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.targets.record_lines import check
from ud_proto.records import InputError, ndjson_lines, parse_record

texts = st.text(st.sampled_from('a:"\\{[\0\x7fé\ufb33😀'), max_size=3)
scalars = st.none() | st.booleans() | st.integers(-(2**54), 2**54) | st.floats() | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))


@given(values, st.booleans())
def test_any_data_gets_the_reference_canonical_form(data, escaped):
    check(json.dumps({"id": "r", "type": "t", "data": data}, ensure_ascii=escaped).encode())


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (rb'{"a":1,"a":"\u003a"}', "duplicate_key"),
        (b'1,"data":1', "duplicate_key"),
        (b'1,"ignored":18446744073709551616', "unsafe_integer"),
        (b"9" * 5000, "unsafe_integer"),
        (b"1e999", "syntax"),
        (b'"\xff"', "syntax"),
        (b'"\xed\xa0\xbd"', "lone_surrogate"),
        (b"[" * 100_000, "too_deep"),
    ],
    ids=range(8),
)
def test_faults_that_a_parser_would_hide(data, code):
    with pytest.raises(InputError) as refusal:
        parse_record(b'{"id":"r","type":"t","data":%b}' % data)
    assert refusal.value.code == code


def test_lines_as_editors_save_them():
    saved = [b"\xef\xbb\xbf{}\r\n", b" \r\n", b"\n", b"\xef\xbb\xbf[] "]
    assert list(ndjson_lines(saved)) == [(1, b"{}"), (4, b"[]")]
