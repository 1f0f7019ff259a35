"""One page of each listing that can be large, and the next page's cursor."""

from collections.abc import Callable, Collection
from functools import partial
from operator import attrgetter

from ud_proto.api.rendering.paging import Page, sorted_keys
from ud_proto.merge import Atom
from ud_proto.naming import fold
from ud_proto.steps import Steps
from ud_proto.store.back_references import Holder
from ud_proto.store.entry import Entry
from ud_proto.store.listings import (
    CHILDREN,
    HOLDERS,
    NEWEST_DEAD,
    OLDEST_DEAD,
    VALUES,
    Listings,
    dead_key,
    holder_key,
)
from ud_proto.store.store import Store


def children_page(
    store: Store, page: Page, parent_id: str, shows: Callable[[Entry], bool]
) -> Steps[tuple[list[Entry], str | None]]:
    tree = store.tree
    if page.is_small_part_of(len(names := tree.claimed_names(parent_id))):
        order = store.derived(Listings).order((CHILDREN, parent_id))
        if order.keys is None:
            order.keys = yield from sorted_keys(list(names), str)
        # Such a name depends on its siblings' names, so no order keeps it.
        suffixed = sorted(fold(tree.name(loser)) for loser in tree.conflict_losers(parent_id))
        keys = order.after(page.after, suffixed)
        return (yield from page.take(keys, partial(tree.child, parent_id), shows))
    named = dict(tree.children_by_name(parent_id))
    found, cursor = yield from page.cut(list(named), str, lambda name: shows(named[name]))
    return [*map(named.__getitem__, found)], cursor


def holders_page(
    store: Store, page: Page, target: str, shows: Callable[[Holder], bool]
) -> Steps[tuple[list[Holder], str | None]]:
    def key_of(holder: Holder) -> str:
        return holder_key(*holder)

    def find(key: str) -> Holder | None:
        guid, _, attribute = key.partition(" ")
        entry = store.entries.get(guid)
        return (entry, attribute) if entry and (entry, attribute) in holders() else None

    holders: Callable[[], Collection[Holder]] = partial(store.back_references.holders, target)
    if not page.is_small_part_of(len(holders())):
        return (yield from page.cut(list(holders()), key_of, shows))
    order = store.derived(Listings).order((HOLDERS, target))
    if order.keys is None:
        order.keys = yield from sorted_keys(list(holders()), key_of)
    return (yield from page.take(order.after(page.after), find, shows))


def tombstones_page(
    store: Store, page: Page, newest_first: bool, shows: Callable[[Entry], bool]
) -> Steps[tuple[list[Entry], str | None]]:
    def find(key: str) -> Entry | None:
        entry = store.dead.get(key.partition(" ")[2])
        return entry if entry and key_of(entry) == key else None

    listing = NEWEST_DEAD if newest_first else OLDEST_DEAD
    key_of = partial(dead_key, listing)
    if not page.is_small_part_of(len(store.dead)):
        return (yield from page.cut(list(store.dead.values()), key_of, shows))
    order = store.derived(Listings).order(listing)
    if order.keys is None:
        order.keys = yield from sorted_keys(list(store.dead.values()), key_of)
    return (yield from page.take(order.after(page.after), find, shows))


def large_set_page(
    store: Store, page: Page, entry: Entry, attribute: str
) -> Steps[tuple[list[Atom], str | None, int]]:
    """Values and absences together, and how many values the whole set has."""
    order = store.derived(Listings).order((VALUES, entry.id, attribute))
    if order.present_values is None:
        order.present_values = len(entry.values(attribute))
    if order.keys is None:
        keyed = [atom for atom in entry.slots(attribute).values() if atom.key is not None]
        order.keys = yield from sorted_keys(keyed, attrgetter("key"))
    atoms, cursor = yield from page.take(order.after(page.after), partial(entry.atom, attribute))
    return atoms, cursor, order.present_values
