"""Hypothesis strategies for names, values, stamps and histories.

Each is built from the grammar, never filtered through the parser that it is meant to test.
"""

from datetime import UTC, datetime
from string import ascii_letters, digits

from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, Slot, placement_value
from ud_proto.testing import edges

# All assigned in Unicode 14, so that every implementation must fold them alike.
_NAME_CHARACTERS = (
    'aAbBsSiIkK09 ,+="\\<>;#%?.-ßẞéÉ\u0301\u0345σςΣİı\u212aǆǅﬁ한漢\U00010400\U0001f600'
)
_ORIGINS = tuple(f"{digit * 8}-0000-4000-8000-000000000000" for digit in "abcdef")
_ATTRIBUTE = "11111111-0000-4000-8000-000000000000"
_SET_ATTRIBUTE = "22222222-0000-4000-8000-000000000000"
_PARENT = "33333333-0000-4000-8000-000000000000"


def names() -> SearchStrategy[str]:
    """Legal object names, rich in what DNs escape and what the fold changes."""
    made = st.text(_NAME_CHARACTERS, min_size=1, max_size=12).map(lambda s: s.strip() or "_")
    return colliding_names() | st.sampled_from(edges.VALID_NAMES) | made


def colliding_names() -> SearchStrategy[str]:
    """Legal names from a pool so small that two often fold equal, or nearly so."""
    return st.sampled_from([name for group in edges.LOOK_ALIKES[:4] for name in group])


def equal_names() -> SearchStrategy[tuple[str, str]]:
    """Two different spellings that fold equal."""
    pairs = [(a, b) for group in edges.LOOK_ALIKES for a in group for b in group if a != b]
    return st.sampled_from(pairs)


def invalid_names() -> SearchStrategy[str]:
    """Names that are refused with ``invalid-name``."""
    flaws = ["{}/a", "a\x00{}", "{}\x1f", "a\x9f{}", " {}", "{}\u2003", "{}" + "\u00e9" * 128]
    return st.sampled_from(edges.INVALID_NAMES) | st.builds(
        str.format, st.sampled_from(flaws), names()
    )


def definition_names() -> SearchStrategy[str]:
    """Legal names for an attribute, a facet, a class or an extension."""
    rest = st.text(ascii_letters + digits, min_size=1, max_size=12)
    made = st.builds(str.__add__, st.sampled_from(ascii_letters), rest)
    return st.sampled_from(edges.VALID_DEFINITION_NAMES) | made


def invalid_definition_names() -> SearchStrategy[str]:
    """Legal for an object, but not for a definition."""
    flawed = st.builds(str.format, st.sampled_from(["1{}", "{}-a", "{}.a"]), definition_names())
    return st.sampled_from(edges.INVALID_DEFINITION_NAMES) | flawed


def values(syntax: str) -> SearchStrategy[str]:
    """Text that fits the syntax of this name. A reference is a GUID of no object."""
    moments = st.datetimes(datetime(1970, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))
    labels = st.text("abAB01", min_size=1, max_size=8)
    hosts = st.one_of(
        st.lists(labels, max_size=3).map(lambda some: ".".join([*some, "invalid"])),
        st.ip_addresses(network="127.0.0.0/8").map(str),
        st.ip_addresses(network="2001:db8::/32").map("[{}]".format),
    )
    made: dict[str, SearchStrategy[str]] = {
        "string": names(),
        "integer": st.integers(-(2**63) + 1, 2**63 - 1).map(str),
        "boolean": st.nothing(),
        "timestamp": moments.map("{:%Y-%m-%dT%H:%M:%SZ}".format),
        "reference": st.uuids(version=4).map(str),
        "endpoint": hosts | st.builds("{}:{}".format, hosts, st.integers(1, 65535)),
        "publicKey": st.binary(min_size=32, max_size=32).map(lambda key: f"x25519:{key.hex()}"),
    }
    return st.sampled_from(edges.VALID_VALUES[syntax]) | made[syntax]


def invalid_values(syntax: str) -> SearchStrategy[str]:
    """Text that is refused with ``syntax-violation``. For a string, that is a lone surrogate."""
    flaws = ["{}\ud800"] if syntax == "string" else ["{}!", "!{}", "{0} {0}"]
    flawed = st.builds(str.format, st.sampled_from(flaws), values(syntax))
    return st.sampled_from(edges.INVALID_VALUES[syntax]) | flawed


def stamps() -> SearchStrategy[tuple[int, int, str]]:
    """``(version, time, origin)``, so close together that each part gets to decide."""
    return st.tuples(st.integers(1, 3), st.integers(0, 3), st.sampled_from(_ORIGINS[:3]))


@st.composite
def histories(draw: DrawFn, replicas: int = 3) -> list[dict[Slot, Atom]]:
    """One object's atoms at each of up to six replicas, after some writes and partial syncs.

    The states come from one history, so an equal stamp in one slot means the same write.
    """
    states: list[dict[Slot, Atom]] = [{} for _ in range(replicas)]
    replica = st.integers(0, replicas - 1)
    writes = st.one_of(
        st.tuples(st.just((EXISTENCE, None)), st.sampled_from(["alive", "deleted"])),
        st.tuples(
            st.just((PLACEMENT, None)),
            st.builds(placement_value, st.just(_PARENT), colliding_names()),
        ),
        st.tuples(st.just((_ATTRIBUTE, None)), st.sampled_from(["red", "blue", None])),
        st.sampled_from([((_SET_ATTRIBUTE, key), v) for key in "ab" for v in (key, None)]),
    )
    for _ in range(draw(st.integers(1, 12))):
        writer, (slot, value) = draw(replica), draw(writes)
        state = states[writer]
        if slot not in state or draw(st.booleans()):
            for other, atom in states[draw(replica)].items():
                if draw(st.booleans()) and (other not in state or atom.stamp > state[other].stamp):
                    state[other] = atom
        version = state[slot].version + 1 if slot in state else 1
        at_us = draw(st.integers(0, 3))
        state[slot] = Atom(slot[0], slot[1], value, None, False, version, at_us, _ORIGINS[writer])
    return states
