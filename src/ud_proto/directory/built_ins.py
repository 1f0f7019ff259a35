"""Giving a domain the rows of the ``Std`` table that it lacks.

No node is in charge of this. A row's GUID, values and versions are the same wherever it is
written, so the copies differ only in their stamps, and merge as any equal writes do: silently.
"""

from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.directory.system_objects import ensure_definition
from ud_proto.directory.transaction import Transaction
from ud_proto.schema import standard


def install_at_boot(node: Node, now: Now) -> None:
    with node.bookkeeping(now) as tx:
        install_built_ins(tx)


def install_built_ins(tx: Transaction) -> None:
    """Does nothing on a node that cannot write yet, so call it again when one can."""
    state = tx.store.state
    namespace = tx.store.alive(tx.store.ids[standard.NAMESPACE])
    if not state.joined or state.quarantine is not None:
        return
    if namespace is None or not namespace.system:
        return  # a bare domain
    # Dated at the domain's birth if the clock allows, so no peer sees a stamp from the future.
    at_us = min(namespace.created_us, tx.at_us)
    for definition in standard.STANDARD:
        ensure_definition(tx, definition, standard.NAMESPACE, at_us)
