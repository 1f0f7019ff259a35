"""Starting and saving a node, for programs that hold one in their own process."""

from typing import NamedTuple

from ud_proto.clock import Entropy, Now
from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.built_ins import install_at_boot
from ud_proto.directory.node import Node, empty_store
from ud_proto.directory.torn_log import report_cut_tail
from ud_proto.embedding.arguments import checked_entropy, expect, expect_time
from ud_proto.errors import BadObjectId
from ud_proto.naming import new_guid, parse_guid
from ud_proto.wal import Damaged, load_snapshot, log_header, replay_log, snapshot_pieces
from ud_proto.wal.spare_space import torn_bytes_after


def new_domain(
    now: Now, entropy: Entropy, *, machine_name: str = "dc1", bare: bool = False
) -> Node:
    """The first node of a new domain. ``bare`` leaves out the ``Std`` namespace."""
    expect("machine_name", machine_name, str)
    expect("bare", bare, bool)
    entropy = checked_entropy(entropy)
    node = Node(first_store(entropy), expect_time(now), entropy)
    create_domain(node, now, machine_name=machine_name, bare=bare)
    return node


def new_replica(domain_id: str, now: Now, entropy: Entropy) -> Node:
    """An empty node of an existing domain. Its first replication session fills it."""
    if (domain := parse_guid(expect("domain_id", domain_id, str))) is None:
        raise BadObjectId(f"{domain_id[:100]!r} is not a GUID")
    entropy = checked_entropy(entropy)
    return Node(empty_store(domain, new_guid(entropy(16)), entropy), expect_time(now), entropy)


class Checkpoint(NamedTuple):
    """One generation of a node's stored state. Append each ``take_log()`` to ``log``."""

    generation: int
    snapshot: bytes
    log: bytes


def checkpoint(node: Node, generation: int) -> Checkpoint:
    """All that the node holds. Once this is durable, earlier generations can be deleted."""
    expect("node", node, Node).check_no_transaction("take a checkpoint")
    if not 0 <= expect("generation", generation, int) < 1 << 32:
        raise ValueError(f"a generation counts checkpoints, so it cannot be {generation}")
    snapshot = b"".join(snapshot_pieces(node.store, generation))
    stored = Checkpoint(generation, snapshot, log_header(generation))
    node.take_log()  # The snapshot has the effect of these frames.
    return stored


def boot(stored: Checkpoint, now: Now, entropy: Entropy, *, durable_bytes: int = 0) -> Node:
    """Raises ``Damaged``. Take a new checkpoint next: the log may be torn, or in an old format.

    ``durable_bytes`` is a length up to which the log is known to have been synced.
    """
    generation = expect("generation", expect("stored", stored, Checkpoint).generation, int)
    snapshot, log = _bytes("snapshot", stored.snapshot), _bytes("log", stored.log)
    now, entropy = expect_time(now), checked_entropy(entropy)
    expect("durable_bytes", durable_bytes, int)
    store = load_snapshot(snapshot, generation)
    sound_bytes = replay_log(store, log, generation, newest=True).sound_bytes
    if sound_bytes < durable_bytes:
        raise Damaged(sound_bytes, f"the log ends here, but {durable_bytes:,} bytes were durable")
    node = Node(store, now, entropy)
    if cut_bytes := torn_bytes_after(log, sound_bytes):
        report_cut_tail(node, now, "the log", cut_bytes)
    install_at_boot(node, now)
    return node


def _bytes(name: str, given: object) -> bytes:
    """Database drivers give a blob as any of the three."""
    return bytes(given) if isinstance(given, bytearray | memoryview) else expect(name, given, bytes)
