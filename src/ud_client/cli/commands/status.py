"""``ud status``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ud_client.cli.context import Context
from ud_client.cli.output import moment, table_lines
from ud_proto.api.converters import to_json_value
from ud_proto.api.payloads import NodeStatus
from ud_proto.api.payloads.fabric import FabricView, PeerStatus, SyncOutcome

_PEER_HEADINGS = (
    "peer",
    "link",
    "behind",
    "ahead",
    "clock skew",
    "digests",
    "last seen",
    "trouble",
)
_DIGEST_WAIT_S = 5


def status(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_status)


def _status(context: Context, _: Namespace) -> None:
    client = context.client
    node, fabric, alarms = client.node(), client.fabric(), client.alarms()
    peers = fabric.peers or []
    compared = client.sync(digest=True, dial=False, wait=_DIGEST_WAIT_S).peers if peers else []
    outcomes = {outcome.guid: outcome for outcome in compared}

    def lines() -> Iterator[str]:
        raised = f"{len(alarms)}: see `ud alarms`" if alarms else "none"
        own = [*_node_rows(client.url, node), *_own_rows(fabric), ("alarms", raised)]
        yield from table_lines((), own)
        if peers:
            yield ""
            rows = (_peer_row(peer, outcomes.get(peer.guid)) for peer in peers)
            yield from table_lines(_PEER_HEADINGS, rows)

    agreement = {guid: outcome.digests_agree for guid, outcome in outcomes.items()}
    listed = [to_json_value(peer) | {"digestsAgree": agreement.get(peer.guid)} for peer in peers]
    context.show(to_json_value(node) | {"peers": listed, "alarms": alarms}, lines)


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
    if not node.cut_off:
        return _service(node)
    effect = f"released, and {_service(node)}" if node.cut_off.released else "no writes or sign-ins"
    return f"cut off ({node.cut_off.cause}): {effect}; `ud alarms` has the way out"


def _service(node: NodeStatus) -> str:
    if node.storage.get("dead"):
        return "read-only: the disk refused a write"
    if node.rollback_latched:
        return "read-only: rolled back, and waiting for a pull"
    return "serving" if node.has_root else "waiting for its first sync"


def _own_rows(fabric: FabricView) -> Iterator[tuple[str, object]]:
    if fabric.machine is None:
        return
    yield "gip", fabric.bind
    if rotation := fabric.machine.rotation:
        yield "key", f"rotating; waiting for {', '.join(m.name for m in rotation.waiting_for)}"


def _peer_row(peer: PeerStatus, outcome: SyncOutcome | None) -> list[object]:
    trouble = "two running nodes hold its key" if peer.cloned else peer.last_error
    seen = peer.last_seen_at and moment(peer.last_seen_at)
    if (sync := peer.replication) is None:
        return [peer.name, peer.state, None, None, None, None, seen, peer.upgrade_needed or trouble]
    skew = f"{sync.clock_skew_ms / 1000:+.3f} s"
    digests = None
    if outcome and outcome.outcome == "synced":
        digests = {True: "agree", False: "DIFFER", None: "in flux"}[outcome.digests_agree]
    elif outcome and outcome.outcome == "refused":
        trouble = outcome.detail
    trouble = sync.refusal or trouble
    return [peer.name, peer.state, sync.behind, sync.ahead, skew, digests, seen, trouble]
