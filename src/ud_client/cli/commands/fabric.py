"""``ud fabric``, ``ud redial``, ``ud sync``, ``ud send`` and ``ud msgs``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from datetime import UTC, datetime

from ud_client.cli.arguments import positive, text
from ud_client.cli.commands.machines import add_machine, find_machine
from ud_client.cli.context import Context
from ud_client.cli.output import table_lines
from ud_proto.api.payloads.fabric import FabricView, PeerStatus

_EVENTS_SHOWN = 10


def fabric(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_fabric)


def _fabric(context: Context, _: Namespace) -> None:
    view = context.client.fabric()
    context.show(view, lambda: _fabric_lines(view))


def _fabric_lines(view: FabricView) -> Iterator[str]:
    if view.machine is None:
        yield "This node does not talk to other machines."
        return
    yield f"{view.machine.name or view.machine.guid} on UDP {view.bind}"
    events = (view.events or [])[-_EVENTS_SHOWN:]
    tables = (
        table_lines(
            ("peer", "link", "address", "rtt ms", "lost", "sent", "received"),
            map(_link_row, view.peers or []),
        ),
        table_lines(
            ("channel", "peer", "direction", "age s", "sent", "received"),
            (
                (
                    *(each.service, each.peer and each.peer.name, each.direction),
                    *(each.age_ms // 1000, each.bytes_sent, each.bytes_received),
                )
                for each in view.channels or []
            ),
        ),
        table_lines(
            ("when", "event", "peer", "detail"),
            ((_moment(e.at_ms), e.kind, e.peer and e.peer.name, e.detail) for e in events),
        ),
    )
    for table in tables:
        if lines := list(table):
            yield from ("", *lines)


def _link_row(peer: PeerStatus) -> list[object]:
    stats = peer.stats
    if stats is None:
        return [peer.name, peer.state, peer.addresses, None, None, None, None]
    figures = stats.rtt_ms, stats.lost_packets, stats.bytes_sent, stats.bytes_received
    return [peer.name, peer.state, peer.address, *figures]


def redial(parser: ArgumentParser) -> None:
    add_machine(parser)
    parser.set_defaults(run=_redial)


def _redial(context: Context, arguments: Namespace) -> None:
    peer = context.client.redial(find_machine(context, arguments.machine))
    context.show(peer, f"{peer.name}: {peer.state}")


def sync(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 unless every peer was pulled from."
    parser.add_argument(
        "--wait", type=positive, default=60, metavar="S", help="at most this long (default 60)"
    )
    parser.set_defaults(run=_sync)


def _sync(context: Context, arguments: Namespace) -> int:
    reply = context.client.sync(wait=arguments.wait)
    rows = [(peer.name, peer.outcome, peer.detail) for peer in reply.peers]
    context.show(reply, lambda: table_lines((), rows) if rows else ["There are no peers."])
    return int(any(peer.outcome != "synced" for peer in reply.peers))


def send(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 unless the machine acknowledged it."
    parser.add_argument("machine", metavar="MACHINE", type=text, help="a name or a GUID")
    parser.add_argument("text", metavar="TEXT", type=text)
    parser.set_defaults(run=_send)


def _send(context: Context, arguments: Namespace) -> int:
    record = context.client.send_message(arguments.machine, arguments.text)
    context.show(record, f"{record.outcome}: {record.detail or f'{record.rtt_ms} ms'}")
    return int(record.outcome != "delivered")


def msgs(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_msgs)


def _msgs(context: Context, _: Namespace) -> None:
    log = context.client.messages()
    rows = ((_moment(r.at_ms), r.peer_name, r.outcome, r.text) for r in log.records or [])
    context.show_table(log, ("when", "peer", "outcome", "text"), rows)


def _moment(at_ms: int) -> str:
    return f"{datetime.fromtimestamp(at_ms // 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
