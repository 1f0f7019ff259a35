"""Rendering a list of any length without holding up other requests."""

from collections.abc import Callable, Sequence
from typing import Final, TypeVar

import orjson

from ud_proto.api.converters import EncodedItems, encode
from ud_proto.steps import PAUSE, Steps, slices

Item = TypeVar("Item")
Payload = TypeVar("Payload")

# About 10 ms of rendering.
ITEMS_PER_SLICE: Final = 1000


def render_list(
    items: Sequence[Item], render: Callable[[Item], Payload], weight: int = 1
) -> Steps[list[Payload]]:
    """A long list comes back already encoded, slice by slice, and is good only for ``encode``.

    ``weight`` is how many plain items one of these may be worth.
    """
    per_slice = max(ITEMS_PER_SLICE // weight, 1)
    if len(items) <= per_slice:
        return [render(item) for item in items]
    encoded = EncodedItems()
    for some in slices(items, per_slice):
        encoded.append(orjson.Fragment(encode([render(item) for item in some])[1:-1]))
        yield PAUSE
    return encoded
