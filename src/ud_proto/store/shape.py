"""Which attributes an entry's packed values belong to. Entries that are alike share one."""

from sys import intern
from typing import Final
from weakref import WeakValueDictionary


class Shape:
    """The attribute of each packed value, so one with several values is listed several times.

    It never changes, and is compared by identity, so a reader can key what it prepares by it.
    There can be as many shapes as entries: bound such a cache, or hold its keys weakly.
    """

    __slots__ = ("__weakref__", "attributes")

    def __init__(self, attributes: tuple[str, ...]) -> None:
        self.attributes: Final = attributes


_IN_USE: Final[WeakValueDictionary[tuple[str, ...], Shape]] = WeakValueDictionary()


def shape_of(attributes: tuple[str, ...]) -> Shape:
    shape = _IN_USE.get(attributes)
    if shape is None:
        shape = Shape(tuple(map(intern, attributes)))
        _IN_USE[shape.attributes] = shape
    return shape


NO_VALUES: Final = shape_of(())
