from hypothesis import given
from hypothesis import strategies as st

from ud_proto.merge import PLACEMENT, Atom, merge, skeletal

# Few slots and close stamps, so that ties on version and on time really occur.
stamps = st.tuples(st.integers(1, 2), st.integers(1, 2), st.sampled_from("ab"))
slots = st.sampled_from([("colour", None), ("tags", "x"), ("tags", "y"), (PLACEMENT, None)])


@st.composite
def states_from_one_history(draw, count):
    """One stamp names one write. Each state saw some of them, and may have hardened a name."""
    writes = draw(st.dictionaries(st.tuples(slots, stamps), st.sampled_from(["p/1", "p/2", None])))
    atoms = [
        Atom(*slot, value or ("p/3" if slot[0] == PLACEMENT else None), None, False, *stamp)
        for (slot, stamp), value in writes.items()
    ]
    states = []
    for _ in range(count):
        seen = [atom for atom in atoms if draw(st.booleans())]
        states.append({a.slot: (draw(st.booleans()) and skeletal(a)) or a for a in seen})
    return states


@given(states_from_one_history(3))
def test_merge_ignores_order_grouping_and_repeats(states):
    a, b, c = states
    assert merge(a, b) == merge(b, a)
    assert merge(merge(a, b), c) == merge(a, merge(b, c))
    assert merge(a, a) == a


def test_version_outranks_time_and_time_outranks_origin():
    ranked = [(1, 1, "a"), (1, 1, "b"), (1, 2, "a"), (2, 1, "a")]
    states = [{("c", None): Atom("c", None, str(s), None, False, *s)} for s in ranked]
    for rank, state in enumerate(states):
        assert all(merge(state, weaker) == state for weaker in states[:rank])
