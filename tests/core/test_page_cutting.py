from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from ud_proto.api.rendering import paging
from ud_proto.steps import finish

keys = st.text("abc", max_size=5)


@given(st.lists(keys, unique=True, max_size=80), st.none() | st.integers(1, 30), st.none() | keys)
def test_a_page_cut_in_slices_is_part_of_the_plain_sort(items, limit, after):
    def shows(item):
        return not item.endswith("c")

    with patch.multiple(paging, _ITEMS_PER_SLICE=6, _SAMPLE_EVERY=2, _SAMPLES_PER_SLICE=3):
        page, cursor = finish(paging.Page(limit, after).cut(items, str, shows))
    rest = sorted(item for item in items if shows(item) and (after is None or item > after))
    assert page == rest[:limit]
    assert (cursor is not None) == (len(rest) > len(page))
