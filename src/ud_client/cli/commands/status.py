"""``ud status``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ud_client.cli.context import Context
from ud_proto.api.payloads import NodeStatus


def status(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_status)


def _status(context: Context, _: Namespace) -> None:
    node = context.client.node()
    context.show_table(node, (), _node_rows(context.client.url, node))


def _node_rows(url: str, node: NodeStatus) -> Iterator[tuple[str, object]]:
    yield "server", url
    yield "state", _state(node)
    yield "node", node.node_id
    yield "invocation", node.invocation_id
    if node.machine:
        yield "machine", node.machine.object
    yield "usn", node.usn
    yield "tombstones", node.morgue_size
    yield "erasure", "pending" if node.erasure_debt else "nothing pending"


def _state(node: NodeStatus) -> str:
    if node.storage.get("dead"):
        return "read-only: the disk refused a write"
    if node.rollback_latched:
        return "read-only: rolled back, and waiting for a pull"
    return "serving" if node.has_root else "waiting for its first sync"
