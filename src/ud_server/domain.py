"""Creates a domain's first node in an empty folder."""

import os
import socket
from collections.abc import Sequence

from ud_proto.directory.birth import create_domain, first_store
from ud_proto.directory.node import Node
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.naming import DEFAULT_LDAP_SUFFIX
from ud_proto.wal import snapshot_pieces
from ud_server.runtime.clock import now
from ud_server.storage.boot import initialise
from ud_server.storage.folder import Folder


def default_machine_name() -> str:
    return socket.gethostname().partition(".")[0]


def new_domain(
    folder: Folder,
    *,
    name: str | None = None,
    addresses: Sequence[str] = (),
    ldap_suffix: str = DEFAULT_LDAP_SUFFIX,
    bare: bool = False,
) -> None:
    """Raises ``DirectoryError`` for a bad name or address, before it writes anything."""
    store, key = first_store(os.urandom), KeyPair.generate(os.urandom)
    empty_snapshot = list(snapshot_pieces(store, 1))
    node = Node(store, now(), os.urandom)
    create_domain(
        node,
        now(),
        machine_name=default_machine_name() if name is None else name,
        addresses=addresses,
        machine_key=format_key(key.public),
        ldap_suffix=ldap_suffix,
        bare=bare,
    )
    initialise(
        folder, store.state.node_id, [key], empty_snapshot, node.take_log(), store.frame_count
    )
