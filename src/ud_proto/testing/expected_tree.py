"""The effective tree worked out from nothing, the slow and obvious way, to check the fast one."""

from collections import defaultdict
from itertools import count

from ud_proto.merge import PLACEMENT
from ud_proto.naming import fold
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

Seats = dict[str, tuple[str | None, str]]
"""Each live object's effective parent and name."""


def shown_seats(store: Store) -> Seats:
    tree = store.tree
    return {e.id: (tree.parent_id(e), tree.name(e)) for e in tree.subtree(_root(store))}


def expected_seats(store: Store) -> Seats:
    live = {guid: entry for guid, entry in store.entries.items() if entry.stage is Stage.ALIVE}
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in live.values():
        if entry.parent is not None:
            lost = entry.parent not in live or _is_newest_of_a_loop(entry, live)
            families[store.ids["/LostAndFound"] if lost else entry.parent].append(entry)
    seats: Seats = {_root(store).id: (None, "")}
    for parent, children in families.items():
        names = [fold(child.name) for child in children]
        for child, folded in zip(children, names, strict=True):
            rivals = [c for c, name in zip(children, names, strict=True) if name == folded]
            first = len(rivals) == 1 or min(rivals, key=_claim) is child
            seats[child.id] = parent, child.name if first else _conflict_name(child, names)
    return seats


def _root(store: Store) -> Entry:
    return store.entries[store.state.domain_id]


def _claim(entry: Entry) -> tuple[int, str, str]:
    placement = entry.structural(PLACEMENT)
    return placement.at_us, placement.origin, entry.id


def _is_newest_of_a_loop(entry: Entry, live: dict[str, Entry]) -> bool:
    walked = [entry]
    while (parent := live.get(walked[-1].parent or "")) and parent not in walked:
        walked.append(parent)
    return parent is entry and max(walked, key=_claim) is entry


def _conflict_name(entry: Entry, taken: list[str]) -> str:
    ladder = (f"{entry.name} CNF:{entry.id}{f' ({n})' if n > 1 else ''}" for n in count(1))
    return next(name for name in ladder if fold(name) not in taken)
