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


def render_list(items: Sequence[Item], render: Callable[[Item], Payload]) -> Steps[list[Payload]]:
    """A long list comes back already encoded, slice by slice, and is good only for ``encode``."""
    if len(items) <= ITEMS_PER_SLICE:
        return [render(item) for item in items]
    encoded = EncodedItems()
    for some in slices(items, ITEMS_PER_SLICE):
        encoded.append(orjson.Fragment(encode([render(item) for item in some])[1:-1]))
        yield PAUSE
    return encoded
