from functools import reduce

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from ud_proto import testing
from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.merge import merge
from ud_proto.naming import check_definition_name, check_name, fold
from ud_proto.syntax import SYNTAXES
from ud_proto.testing import edges


@given(testing.names(), testing.invalid_names())
def test_names(valid, invalid):
    check_name(valid)
    with pytest.raises(InvalidName):
        check_name(invalid)


@given(testing.definition_names(), testing.invalid_definition_names())
def test_definition_names(valid, invalid):
    check_definition_name(valid)
    check_name(invalid)
    with pytest.raises(InvalidName):
        check_definition_name(invalid)


@given(testing.equal_names())
def test_equal_names(pair):
    assert pair[0] != pair[1] and fold(pair[0]) == fold(pair[1])


def test_groups_of_look_alikes_stay_apart():
    assert len({fold(group[0]) for group in edges.LOOK_ALIKES}) == len(edges.LOOK_ALIKES)


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(data=st.data())
def test_values(syntax, data):
    SYNTAXES[syntax](data.draw(testing.values(syntax)))
    with pytest.raises(SyntaxViolation):
        SYNTAXES[syntax](data.draw(testing.invalid_values(syntax)))


@given(testing.histories(3))
def test_merge_ignores_order_grouping_and_repeats(states):
    a, b, c = states
    assert merge(a, b) == merge(b, a)
    assert merge(merge(a, b), c) == merge(a, merge(b, c))
    assert reduce(merge, [a, b, a, b]) == merge(a, b)


def test_histories_and_stamps_reach_ties():
    def tied(states):
        a, b = states
        return any(a[s].stamp[:3] == b[s].stamp[:3] and a[s] != b[s] for s in a.keys() & b.keys())

    quickly = settings(phases=[Phase.generate], max_examples=2000)
    assert tied(find(testing.histories(2), tied, settings=quickly))
    first, second = find(st.tuples(testing.stamps(), testing.stamps()), lambda p: p[0] != p[1])
    assert first[:2] == second[:2]
