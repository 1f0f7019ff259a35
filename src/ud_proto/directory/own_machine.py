"""A node may not take itself out of the domain.

Its peers would hear of that and drop it, and so would never hear of the undo.
"""

from collections.abc import Callable, Collection
from typing import Final

from ud_proto.errors import BadRequest
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store

_WAY: Final = "To take it out of the domain, run `ud retire` against another node"


class OwnKeys:
    """For ``Store.derived``: the public keys whose private halves this node holds.

    Only a node with a fabric knows them.
    """

    def __init__(self, store: Store) -> None:
        self.read: Callable[[], Collection[str]] = tuple


def is_enrolled(store: Store, computer: Entry) -> bool:
    """Whether it is one of the domain's machines."""
    return computer.stage is Stage.ALIVE and bool(computer.value(store.ids["machineKey"]))


def check_spares_own_machine(store: Store, doomed: Collection[Entry]) -> None:
    own = store.alive(store.state.machine_id)
    if own is not None and own in doomed and is_enrolled(store, own):
        raise BadRequest(f"{own.name!r} is this node itself, so it cannot be deleted here. {_WAY}")


def check_keeps_own_key(store: Store, entry: Entry, attribute: str, held: Collection[str]) -> None:
    """Call after a write to this node's computer. ``held`` is what the attribute had before it."""
    if attribute != store.ids["machineKey"]:
        return
    usable = set(held).intersection(store.derived(OwnKeys).read()) or set(held)
    if usable.isdisjoint(entry.values(attribute)):
        raise BadRequest(
            f"{entry.name!r} is this node itself, which needs its key. `ud rotate-key` changes it. "
            + _WAY
        )
