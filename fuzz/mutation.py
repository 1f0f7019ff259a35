"""Changes to what an input means, for formats in which a changed byte only breaks the framing."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from random import Random
from typing import Any

MutateBytes = Callable[[bytes], bytes]
"""The fuzzer's own mutation, which knows what the code under test compares its input with."""

# A change to a single value is the likeliest to leave the input well formed.
_LEAF_SHARE = 0.6
_EDGES = (-1, 0, 1, 2, 2**31, 2**53, 2**62, 2**63 - 1, 2**64 - 1)


def mutate_tree(tree: list[Any], random: Random, mutate_bytes: MutateBytes) -> None:
    """Make a few changes, most of which keep their types, to nested lists and dictionaries."""
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        if not (places := list(_places(tree))):
            return
        leaves = [(h, key) for h, key in places if not isinstance(h[key], list | dict)]
        holder, key = random.choice(leaves if leaves and random.random() < _LEAF_SHARE else places)
        value, action = holder[key], random.random()
        others = [other[at] for other, at in places]
        if isinstance(value, list) and value and action < 0.7:
            _rearrange(value, random)
        elif value is None or action > 0.95:
            holder[key] = deepcopy(random.choice([None, *others]))
        elif isinstance(value, list | dict) or action < 0.5:
            holder[key] = deepcopy(random.choice([v for v in others if type(v) is type(value)]))
        else:
            holder[key] = _changed(value, random, mutate_bytes)


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], list | dict):
            yield from _places(holder[key])


def _rearrange(items: list[Any], random: Random) -> None:
    """Drop, move or repeat one item."""
    item = items.pop(random.randrange(len(items)))
    for _ in range(random.randrange(3)):
        items.insert(random.randint(0, len(items)), deepcopy(item))


def _changed(value: Any, random: Random, mutate_bytes: MutateBytes) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        near = (n for n in (value - 1, value + 1) if -(2**63) <= n < 2**64)
        return random.choice((*_EDGES, *near))
    if isinstance(value, str):
        return mutate_bytes(value.encode()).decode(errors="replace")
    return mutate_bytes(value) if isinstance(value, bytes) else value
