"""Makes a folder with a damaged log boot again, from all that comes before the damage."""

import os
from typing import NamedTuple

from ud_proto.directory.node import Node
from ud_proto.store.journal import SALVAGED
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp
from ud_server.runtime.clock import now
from ud_server.storage.folder import Folder
from ud_server.storage.generations import DamagedLog, load, load_whole, replace_generations
from ud_server.storage.mark_file import read_mark
from ud_server.storage.unsent import erase_from_unsent


class Salvage(NamedTuple):
    problem: str
    store: Store  # as of the last sound frame
    last_write_us: int | None  # when an object last changed in it
    lost_frames: int | None  # at least; None if the folder does not say


def plan_salvage(folder: Folder) -> Salvage | None:
    """None if the folder is sound. Changes no file. Raises ``StartupError`` if nothing is left."""
    try:
        load_whole(folder)
    except DamagedLog as damage:
        problem, sound = damage.problem, damage.sound
    else:
        return None
    store = load(folder, sound).store
    durable = read_mark(folder, store.state.node_id) or 0
    arrivals = (entry.arrived_us for entry in store.entries.values())
    lost = durable - store.frame_count
    return Salvage(problem, store, max(arrivals, default=None), lost if lost > 0 else None)


def carry_out_salvage(folder: Folder, salvage: Salvage) -> None:
    """To its peers the node is then one whose folder was put back, so it pulls what it lost."""
    store = salvage.store
    node = Node(store, now(), os.urandom)
    since = f" --since {format_timestamp(salvage.last_write_us)}" if salvage.last_write_us else ""
    with node.bookkeeping(now()) as tx:
        tx.alarm(
            SALVAGED,
            f"{salvage.problem}. The writes from there on were given up. Peers send back those "
            "that reached them; make the others again, above all any that took access away. "
            "Once every peer has been pulled from, the journal lists those as write-unsent. "
            f"`ud audit{since}` lists all that the history has",
        )
    erase_from_unsent(folder, store.latched)
    replace_generations(folder, store, node.take_log())
