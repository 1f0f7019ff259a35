"""Links between machines, the messages on them, and machines joining and leaving."""

from typing import Literal

from attrs import define


@define
class MachineRef:
    guid: str
    name: str


@define
class QuicStats:
    """A figure that the QUIC library does not give is null."""

    rtt_ms: float | None
    congestion_window: int
    lost_packets: int | None
    mtu: int | None
    bytes_sent: int
    bytes_received: int


@define
class PeerReplication:
    """``behind`` counts the peer's changes that we lack, ``ahead`` ours that it lacks."""

    behind: int
    ahead: int
    clock_skew_ms: float
    refusal: str | None


@define
class PeerStatus:
    """``replication`` is null while no ``ud/drs`` channel is open.

    ``upgrade_needed`` says which machine to upgrade, if the peer last spoke another version.
    ``last_seen_at`` is when the two were last in sync, and null if they never were.
    """

    guid: str
    name: str
    addresses: list[str]
    state: Literal["idle", "dialing", "connected", "viaInbound", "backoff"]
    connection: int | None
    address: str | None
    failures: int
    retry_in_ms: int | None
    last_error: str | None
    cloned: bool
    stats: QuicStats | None
    replication: PeerReplication | None
    upgrade_needed: str | None = None
    last_seen_at: str | None = None


@define
class InboundConnection:
    """``machine`` is null until the caller has identified itself."""

    connection: int
    address: str
    age_ms: int
    machine: MachineRef | None
    stats: QuicStats | None


@define
class LiveChannel:
    connection: int
    peer: MachineRef | None
    service: str
    direction: Literal["in", "out"]
    age_ms: int
    bytes_sent: int
    bytes_received: int


@define
class FinishedChannel:
    connection: int
    peer: MachineRef | None
    service: str
    direction: Literal["in", "out"]
    duration_ms: int
    bytes_sent: int
    bytes_received: int
    outcome: str


@define
class FabricEvent:
    at_ms: int
    kind: str
    peer: MachineRef | None
    detail: str


@define
class FabricConfig:
    backoff_first_ms: int
    backoff_max_ms: int
    dial_timeout_ms: int
    ident_timeout_ms: int
    keepalive_ms: int
    idle_timeout_ms: int
    max_unidentified_links: int


@define
class KeyRotation:
    """The old key goes once every machine in ``waiting_for`` has shown that it has the new one."""

    old_key: str
    waiting_for: list[MachineRef]


@define
class OwnMachine:
    """``rotation`` is null unless one is under way."""

    guid: str
    name: str | None
    machine_key: str
    rotation: KeyRotation | None


@define
class FabricView:
    """A node without a fabric sends only ``enabled``."""

    enabled: bool
    machine: OwnMachine | None = None
    bind: str | None = None
    peers: list[PeerStatus] | None = None
    inbound: list[InboundConnection] | None = None
    channels: list[LiveChannel] | None = None
    recent_channels: list[FinishedChannel] | None = None
    config: FabricConfig | None = None
    events: list[FabricEvent] | None = None


@define
class MessageRecord:
    at_ms: int
    direction: Literal["in", "out"]
    peer_guid: str
    peer_name: str
    text: str
    outcome: Literal["delivered", "failed", "unconfirmed", "received"]
    rtt_ms: float | None = None
    detail: str | None = None


@define
class MessageLog:
    """A node without a fabric sends only ``enabled``."""

    enabled: bool
    records: list[MessageRecord] | None = None


@define
class SendRequest:
    to: str
    text: str


@define
class SyncOutcome:
    """``digests_agree`` is null unless it was asked for and both have seen the same writes."""

    guid: str
    name: str
    outcome: Literal["synced", "unreachable", "refused", "unfinished"]
    detail: str | None
    digests_agree: bool | None


@define
class SyncReply:
    peers: list[SyncOutcome]


@define
class InviteRequest:
    name: str
    expires_in_s: int = 3600


@define
class InviteReply:
    ticket: str
    machine: str
    expires_at: str
    warning: str


@define
class RetireReply:
    """``synced`` says whether its last writes were pulled first."""

    guid: str
    name: str
    synced: bool
