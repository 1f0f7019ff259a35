"""Starting, saving and reading a node, for programs that hold one in their own process."""

from typing import NamedTuple

from ud_proto.clock import Entropy, Now
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.lookup import by_id_or_path
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.torn_log import report_cut_tail
from ud_proto.naming import new_guid
from ud_proto.store.entry import Entry
from ud_proto.wal import Damaged, load_snapshot, log_header, replay_log, snapshot_pieces


def new_domain(
    now: Now, entropy: Entropy, *, machine_name: str = "dc1", bare: bool = False
) -> Node:
    """The first node of a new domain. ``bare`` leaves out the ``Std`` namespace."""
    node = Node(first_store(entropy), now, entropy)
    create_domain(node, now, machine_name=machine_name, bare=bare)
    return node


def new_replica(domain_id: str, now: Now, entropy: Entropy) -> Node:
    """An empty node of an existing domain. Its first replication session fills it."""
    return Node(empty_store(domain_id, new_guid(entropy(16)), entropy), now, entropy)


class Checkpoint(NamedTuple):
    """One generation of a node's stored state. Append each ``take_log()`` to ``log``."""

    generation: int
    snapshot: bytes
    log: bytes


def checkpoint(node: Node, generation: int) -> Checkpoint:
    """All that the node holds. Once this is durable, earlier generations can be deleted."""
    node.take_log()  # The snapshot has the effect of these frames.
    snapshot = b"".join(snapshot_pieces(node.store, generation))
    return Checkpoint(generation, snapshot, log_header(generation))


def boot(stored: Checkpoint, now: Now, entropy: Entropy, *, durable_bytes: int = 0) -> Node:
    """Raises ``Damaged``. Take a new checkpoint next: the log may be torn, or in an old format.

    ``durable_bytes`` is a length up to which the log is known to have been synced.
    """
    store = load_snapshot(stored.snapshot, stored.generation)
    sound_bytes = replay_log(store, stored.log, stored.generation, newest=True).sound_bytes
    if sound_bytes < durable_bytes:
        raise Damaged(sound_bytes, f"the log ends here, but {durable_bytes:,} bytes were durable")
    node = Node(store, now, entropy)
    if cut_bytes := len(stored.log) - sound_bytes:
        report_cut_tail(node, now, "the log", cut_bytes)
    install_at_boot(node, now)
    return node


def find(node: Node, guid_or_path: str) -> Entry:
    """A GUID also finds a tombstone. Raises ``NoSuchObject``, ``BadObjectId`` or ``NoRoot``."""
    return by_id_or_path(node.store, guid_or_path)


def path_of(node: Node, guid_or_path: str) -> str:
    """Where the object shows, after any repair."""
    return node.store.tree.path(find(node, guid_or_path))


def values_of(node: Node, guid_or_path: str, attribute: str) -> list[str]:
    """Sorted. Raises as ``find`` does, or ``UnknownAttribute``."""
    entry = find(node, guid_or_path)
    return sorted(entry.values(node.store.schema.attribute_named(attribute).id))
