"""Links, messages, syncing on request, and machines joining and leaving."""

from collections.abc import Callable
from functools import partial
from typing import Final, Protocol

from attrs import asdict

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads.fabric import (
    FabricView,
    InviteReply,
    InviteRequest,
    MessageLog,
    MessageRecord,
    OwnMachine,
    PeerStatus,
    QuicStats,
    RetireReply,
    SendRequest,
    SyncOutcome,
    SyncReply,
)
from ud_proto.api.rendering.fabric import fabric_view, own_machine, peer_status
from ud_proto.api.routing import Access, Route
from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import BadObjectId, NoFabric, NoSuchObject, StorageFailed
from ud_proto.gip import enrolment
from ud_proto.gip.machines import Machine
from ud_proto.gip.member import Member
from ud_proto.gip.sync import Sync
from ud_proto.gip.tickets import format_ticket
from ud_proto.naming import parse_guid
from ud_proto.steps import AWAIT_DURABLE, Perform, Steps
from ud_proto.syntax import format_timestamp

_REACH_S: Final = 2.0  # for a dial to succeed, before a sync goes on without that peer
_DEFAULT_SYNC_WAIT_S: Final = 60
_MAX_SYNC_WAIT_S: Final = 3600
_RETIRE_WAIT_S: Final = 10


class Attachment(Protocol):
    """What the driver of a node with a fabric provides."""

    @property
    def member(self) -> Member: ...

    @property
    def bind(self) -> str: ...

    @property
    def port_was_taken(self) -> bool:
        """Whether the node only dials out, since it could not bind the port it advertises."""

    def stats(self, link: int) -> QuicStats | None: ...

    def wake(self) -> None:
        """The fabric has been given something to do."""

    async def until(self, condition: Callable[[], object], timeout_s: float | None) -> None:
        """Run the fabric until the condition is true or the time is up."""


class FabricRoutes:
    """With no attachment, these give the answers of a node that talks to no other."""

    def __init__(self, attachment: Attachment | None) -> None:
        self._attachment = attachment

    def routes(self) -> tuple[Route, ...]:
        route = partial(Route, access=Access.ROOT_ADMIN)
        sync_query = {"wait": int, "digest": bool, "dial": bool}
        return (
            route("GET", "/api/fabric", self.get_fabric, response=FabricView),
            route("POST", "/api/fabric/redial/{guid}", self.redial, response=PeerStatus),
            route("GET", "/api/msgs", self.get_messages, response=MessageLog),
            route("POST", "/api/msgs/send", self.send_message, SendRequest, MessageRecord),
            route("POST", "/api/sync", self.sync, response=SyncReply, query=sync_query),
            route("POST", "/api/machines/invite", self.invite, InviteRequest, InviteReply),
            route("POST", "/api/machines/rotate-key", self.rotate_key, response=OwnMachine),
            route("POST", "/api/machines/{id}/retire", self.retire, response=RetireReply),
        )

    def get_fabric(self, call: Call) -> Response:
        """Each peer's link, the channels on them, and recent events."""
        if self._attachment is None:
            return json_reply(FabricView(enabled=False))
        attached = self._attached(call)
        return json_reply(fabric_view(attached.member, attached.bind, attached.stats))

    def redial(self, call: Call) -> Response:
        """Clear a peer's backoff and dial it now."""
        attached = self._attached(call)
        if (guid := parse_guid(call.arguments[0])) is None:
            raise BadObjectId(f"{call.arguments[0][:100]!r} is not a GUID")
        if (peer := attached.member.fabric.peers.get(guid)) is None:
            raise NoSuchObject(f"no other machine has the GUID {guid}")
        attached.member.fabric.redial(guid)
        attached.wake()
        return json_reply(peer_status(attached.member, peer, attached.stats))

    def get_messages(self, call: Call) -> Response:
        """The messages sent and received since the node started, oldest first."""
        if self._attachment is None:
            return json_reply(MessageLog(enabled=False))
        log = self._attachment.member.messages.log
        return json_reply(MessageLog(True, [MessageRecord(**asdict(logged)) for logged in log]))

    def send_message(self, call: Call) -> Steps[Response]:
        """Send one text to another machine, and answer with its outcome."""
        attached = self._attached(call)
        member = attached.member
        delivery = member.messages.send(call.body.to, call.body.text, member.fabric.now_s)
        yield Perform(partial(attached.until, lambda: delivery.record, None))
        assert delivery.record is not None
        return json_reply(MessageRecord(**asdict(delivery.record)))

    def sync(self, call: Call) -> Steps[Response]:
        """Pull from every reachable peer now, and answer when done or after ``wait`` seconds.

        ``digest=true`` also compares digests. ``dial=false`` leaves out peers with no link.
        """
        wait_s = call.number("wait")
        wait_s = _DEFAULT_SYNC_WAIT_S if wait_s is None else min(wait_s, _MAX_SYNC_WAIT_S)
        digest, dial = call.flag("digest"), "dial" not in call.query() or call.flag("dial")
        if self._attachment is None:
            return json_reply(SyncReply([]))
        machines = [peer.machine for peer in self._attachment.member.fabric.peers.values()]
        outcomes = yield from self._pull(call, machines, wait_s, digest, dial)
        # A node that serves reads only has pulled nothing, which its outcomes say.
        if call.node.storage_failure is None and not (yield AWAIT_DURABLE):
            raise StorageFailed(call.node.storage_failure)
        return json_reply(SyncReply(outcomes))

    def invite(self, call: Call) -> Response:
        """Issue a ticket with which one machine can join, once, as a full replica."""
        attached = self._attached(call)
        if attached.port_was_taken:
            raise NoFabric(
                "no machine could join here: this node's UDP port was taken when it started. "
                "Free the port and restart the node, or invite on another node"
            )
        key = attached.member.fabric.identity.keys[0]
        with call.transaction("invite") as tx:
            # A ticket does not outlive the API key that asks for it.
            left_s = max((call.rights.caller.until_us - tx.at_us) // US_PER_SECOND, 1)
            ticket = enrolment.invite(tx, key, call.body.name, min(call.body.expires_in_s, left_s))
        expires_at = format_timestamp(ticket.expires_us)
        reply = InviteReply(format_ticket(ticket), ticket.machine, expires_at, enrolment.WARNING)
        return json_reply(reply)

    def rotate_key(self, call: Call) -> Response:
        """Give this machine a new key. The old one goes when every peer has the new one."""
        member = self._attached(call).member
        with call.transaction("rotate-key") as tx:
            member.rotation.begin(tx)
        return json_reply(own_machine(member))

    def retire(self, call: Call) -> Steps[Response]:
        """Pull a machine's last writes if it can be reached, remove its keys and delete it."""
        machine = call.target()
        enrolment.check_retirable(call.store, machine)
        synced = False
        if self._attachment and (peer := self._attachment.member.fabric.peers.get(machine.id)):
            [outcome] = yield from self._pull(call, [peer.machine], _RETIRE_WAIT_S, False, True)
            synced = outcome.outcome == "synced"
        with call.transaction("retire") as tx:
            enrolment.retire(tx, call.target())
        return json_reply(RetireReply(machine.id, machine.name, synced))

    def _pull(
        self, call: Call, machines: list[Machine], wait_s: float, digest: bool, dial: bool
    ) -> Steps[list[SyncOutcome]]:
        attached = self._attached(call)
        reach_s = min(wait_s, _REACH_S) if dial else 0.0
        sync = Sync(attached.member, machines, digest, dial)
        yield Perform(partial(attached.until, sync.poll, reach_s))
        sync.give_up_on_unreached()
        yield Perform(partial(attached.until, sync.poll, wait_s - reach_s))
        return [SyncOutcome(*result) for result in sync.outcomes()]

    def _attached(self, call: Call) -> Attachment:
        if self._attachment is None:
            raise NoFabric("this node does not talk to other machines")
        self._attachment.member.fabric.now = call.now
        return self._attachment


ROUTES: Final = FabricRoutes(None).routes()
