"""The fabric as ``GET /api/fabric`` and ``/metrics`` show it."""

from collections.abc import Callable, Iterator
from typing import Literal

from ud_proto.api.payloads.fabric import (
    FabricConfig,
    FabricEvent,
    FabricView,
    FinishedChannel,
    InboundConnection,
    KeyRotation,
    LiveChannel,
    MachineRef,
    OwnMachine,
    PeerReplication,
    PeerStatus,
    QuicStats,
)
from ud_proto.api.routes.monitoring import Sample
from ud_proto.clock import US_PER_SECOND
from ud_proto.gip.fabric import ChannelTrace, Fabric
from ud_proto.gip.keys import format_key
from ud_proto.gip.member import Member
from ud_proto.gip.supervisor import Peer, Timing
from ud_proto.replication import Session
from ud_proto.replication.wording import with_names
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp

Stats = Callable[[int], QuicStats | None]


def fabric_view(member: Member, bind: str, stats: Stats) -> FabricView:
    fabric = member.fabric
    peers = sorted(fabric.peers.values(), key=lambda peer: peer.machine.name)
    return FabricView(
        enabled=True,
        machine=own_machine(member),
        bind=bind,
        peers=[peer_status(member, peer, stats) for peer in peers],
        inbound=[
            InboundConnection(
                link.id,
                link.address,
                _ms(fabric.now_s - link.started_s),
                _machine(fabric, link.machine),
                stats(link.id),
            )
            for link in fabric.links.values()
            if not link.outbound
        ],
        channels=[LiveChannel(*_channel(fabric, trace)) for trace in fabric.live_channels()],
        recent_channels=[
            FinishedChannel(*_channel(fabric, trace), trace.outcome)
            for trace in fabric.recent_channels
        ],
        config=_config(fabric.timing),
        events=[
            FabricEvent(
                event.at_us // 1000,
                event.kind,
                MachineRef(event.machine, event.name or "") if event.machine else None,
                event.detail,
            )
            for event in fabric.events
        ],
    )


def own_machine(member: Member) -> OwnMachine:
    identity, rotation = member.fabric.identity, None
    if member.rotation.under_way:
        waiting = [MachineRef(m.guid, m.name) for m in member.rotation.waiting_for()]
        rotation = KeyRotation(format_key(identity.keys[-1].public), waiting)
    entry = member.node.store.alive(identity.machine)
    key = format_key(identity.keys[0].public)
    return OwnMachine(identity.machine, entry.name if entry else None, key, rotation)


def peer_status(member: Member, peer: Peer, stats: Stats) -> PeerStatus:
    machine, link = peer.machine, peer.link
    session = member.drs.session(machine.guid)
    other_version = member.drs.replicator.version_refusal(machine.guid)
    retry_s = max(0.0, peer.next_dial_s - member.fabric.now_s)
    seen_us = member.watchdog.last_seen_us(machine.guid)
    return PeerStatus(
        guid=machine.guid,
        name=machine.name,
        addresses=list(machine.addresses),
        state=peer.state,
        connection=link.id if link else None,
        address=link.address if link else None,
        failures=peer.failures,
        retry_in_ms=_ms(retry_s) if peer.state == "backoff" else None,
        last_error=peer.last_error,
        cloned=peer.cloned,
        stats=stats(link.id) if link else None,
        replication=_replication(member.node.store, session)
        if session and session.greeted
        else None,
        upgrade_needed=other_version.reason if other_version else None,
        last_seen_at=format_timestamp(seen_us) if seen_us else None,
    )


def peer_samples(member: Member, stats: Stats) -> Iterator[Sample]:
    for peer in member.fabric.peers.values():
        labels = {"peer": peer.machine.name, "guid": peer.machine.guid}
        sync = peer_status(member, peer, stats).replication
        up = sync is not None and sync.refusal is None
        yield Sample("ud_peer_up", "1 while changes can flow to and from the peer.", up, labels)
        if seen_us := member.watchdog.last_seen_us(peer.machine.guid):
            name, seen_s = "ud_peer_last_seen_timestamp_seconds", seen_us // US_PER_SECOND
            yield Sample(name, "When the two were last in sync.", seen_s, labels)
        if sync is not None:
            yield Sample("ud_peer_behind", "The peer's changes not yet seen.", sync.behind, labels)
            yield Sample("ud_peer_ahead", "Our changes not yet confirmed.", sync.ahead, labels)
            skew_s = sync.clock_skew_ms / 1000
            yield Sample("ud_peer_clock_skew_seconds", "Its clock less ours.", skew_s, labels)


def _replication(store: Store, session: Session) -> PeerReplication:
    lag = session.lag
    return PeerReplication(
        behind=lag.behind,
        ahead=lag.ahead,
        clock_skew_ms=(session.clock_skew_us or 0) / 1000,
        refusal=with_names(store, session.refusal.reason) if session.refusal else None,
    )


def _channel(
    fabric: Fabric, trace: ChannelTrace
) -> tuple[int, MachineRef | None, str, Literal["in", "out"], int, int, int]:
    return (
        trace.link,
        _machine(fabric, trace.machine),
        trace.service,
        "out" if trace.outbound else "in",
        _ms(trace.age_s),
        trace.bytes_sent,
        trace.bytes_received,
    )


def _machine(fabric: Fabric, guid: str | None) -> MachineRef | None:
    if guid is None:
        return None
    peer = fabric.peers.get(guid)
    return MachineRef(guid, peer.machine.name if peer else "")


def _config(timing: Timing) -> FabricConfig:
    return FabricConfig(
        backoff_first_ms=_ms(timing.backoff_first_s),
        backoff_max_ms=_ms(timing.backoff_max_s),
        dial_timeout_ms=_ms(timing.dial_s),
        ident_timeout_ms=_ms(timing.identify_s),
        keepalive_ms=_ms(timing.keepalive_s),
        idle_timeout_ms=_ms(timing.idle_s),
        max_unidentified_links=timing.max_unidentified_links,
    )


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
