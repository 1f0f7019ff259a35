import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.store import packed_map
from ud_proto.store.packed_map import PackedMap

keys = st.text("ab\0é", max_size=3) | st.just("a" * 300)


@given(st.lists(st.tuples(keys, st.booleans()), min_size=10, max_size=80), st.lists(keys))
def test_it_behaves_as_a_dictionary(script, asked):
    packed, plain = PackedMap(), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed_map, "_KEYS_PER_BUCKET", 2)
        for number, (key, removes) in enumerate(script):
            if removes and key in plain:
                assert packed.pop(key) == plain.pop(key)
            else:
                assert packed.setdefault(key, str(number)) == plain.setdefault(key, str(number))
    assert sorted(packed) == sorted(plain)
    assert all(packed.get(key) == plain.get(key) for key in (*plain, *asked))
