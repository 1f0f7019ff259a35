"""A node as a member of the fabric: what its directory says drives its links, and the reverse."""

from collections.abc import Sequence
from functools import partial
from math import inf

from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.directory.own_machine import OwnKeys
from ud_proto.gip.drs import Drs
from ud_proto.gip.durability import DurabilityGate
from ud_proto.gip.fabric import Fabric, seconds
from ud_proto.gip.handshake import BOOT_ID_BYTES, Identity
from ud_proto.gip.ident import Ident
from ud_proto.gip.inquiry import Inquiry
from ud_proto.gip.join import Admission, Applicant
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.gip.machines import Machine, MachineWatch
from ud_proto.gip.msgs import Messages
from ud_proto.gip.rotation import Rotation, StoreKeys
from ud_proto.gip.succession import Successors
from ud_proto.gip.tickets import Ticket
from ud_proto.gip.watchdog import Watchdog
from ud_proto.replication import Replicator
from ud_proto.store.membership import Endorsement

_LARGE_WRITE_CHECK_S = 0.1


class Member:
    """Call ``advance`` before each ``fabric.poll_commands``, and after each fsync."""

    def __init__(
        self, node: Node, keys: Sequence[KeyPair], store_keys: StoreKeys, now: Now
    ) -> None:
        state, boot_id = node.store.state, node.entropy(BOOT_ID_BYTES)
        self.node = node
        self.fabric = Fabric(
            Identity(state.domain_id, state.machine_id, keys, boot_id, node.entropy), now
        )
        self._gate = DurabilityGate(node)
        self._watch = MachineWatch(node.store)
        self._views_waiting = 0
        self.applicant: Applicant | None = None
        self._listed: Sequence[Machine] = ()  # the last view adopted, without successors
        self._successors = Successors()
        self._had_backlog = False
        self._admission = Admission(self.fabric, node, self._gate)
        self.messages = Messages(self.fabric)
        self.drs = Drs(self.fabric, Replicator(node, now), self._gate)
        self.rotation = Rotation(self.fabric, node, store_keys)
        self.watchdog = Watchdog(self.drs, node)
        self.fabric.reviewers += [self._review_successors, self.watchdog.review]
        inquiry = Inquiry(
            self.fabric, node, self._gate, self.watchdog.handle_retired, self._handle_endorsed
        )
        Ident(self.fabric).on_refused = inquiry.ask
        node.store.derived(OwnKeys).read = self._own_keys
        node.on_reload.append(self._handle_reload)
        if state.joined:
            self._views_waiting = 1
            self._adopt(self._watch.take())

    @property
    def is_idle(self) -> bool:
        """Whether a write could give the fabric nothing to do."""
        return not (
            self.fabric.peers
            or self._watch.changed
            or self._views_waiting
            or self.rotation.under_way
            or self.node.store.state.cut_off
        )

    def join_from(self, sources: Sequence[Machine]) -> None:
        """Deal only with these until the first pull completes: half a directory is no guide."""
        self._set_machines(sources)

    def join_with(self, ticket: Ticket, addresses: Sequence[str]) -> None:
        self.applicant = Applicant(self._admission, ticket, addresses)
        self.join_from([self.applicant.inviter])

    def is_probing(self, now: Now) -> bool:
        """Whether writes should still wait to hear if a peer knows more of us than we do."""
        awaited = [
            guid
            for guid, peer in self.fabric.peers.items()
            if peer.link or (peer.machine.addresses and not peer.failures)
        ]
        return self.drs.replicator.probing(awaited, now)

    def advance(self, durable_position: int, now: Now) -> float:
        """Does a bounded amount of work. Gives the monotonic second at which more is due."""
        self.fabric.now = now
        if self.node.large_write is not None:
            return seconds(now) + _LARGE_WRITE_CHECK_S  # a peer must not be sent a part of it
        self._follow_storage()
        self._gate.release(durable_position)
        self.drs.receive(now)
        self.rotation.advance()
        if self._watch.changed and self.node.store.state.joined:
            # A key counts once it is durable, or a crash could lose one that a peer relies on.
            self._views_waiting += 1
            self._gate.defer(partial(self._adopt, self._watch.take()))
        self.drs.send(now)
        self._gate.release(durable_position)
        return self.drs.deadline_s()

    def _own_keys(self) -> list[str]:
        return [format_key(key.public) for key in self.fabric.identity.keys]

    def _follow_storage(self) -> None:
        node = self.node
        if not node.takes_frames or node.is_backlog_full:
            self.drs.stop("a disk has refused a write, so one node cannot replicate")
        has_backlog = node.backlog_from is not None
        if self._had_backlog and not has_backlog:
            self._watch.changed = True  # a private key that is unlisted can go now
            self.drs.stop("the disk takes writes again")
        self._had_backlog = has_backlog

    def _handle_reload(self) -> None:
        """What was not durable is gone, and nothing that rested on it may be said."""
        self._gate.clear()
        self._watch, self._views_waiting = MachineWatch(self.node.store), 0
        self.node.store.derived(OwnKeys).read = self._own_keys
        self.drs.stop("a disk has refused a write")

    def _handle_endorsed(self, own: KeyPair, chain: Sequence[Endorsement]) -> None:
        if guid := self._successors.learn(self.node.store, self._listed, own, chain):
            self.fabric.note("key-endorsed", guid, "its old key vouches for a newer one")
            self.fabric.request_review()

    def _review_successors(self) -> float:
        if self._successors.by_machine:
            machines = self._trusted_machines()
            peers = {guid: peer.machine for guid, peer in self.fabric.peers.items()}
            if peers != {m.guid: m for m in machines if m.guid != self.fabric.identity.machine}:
                self.fabric.set_machines(machines, self.fabric.now)
        return inf

    def _trusted_machines(self) -> list[Machine]:
        source = None
        if len(self.drs.exchanges) == 1:
            [(guid, exchange)] = self.drs.exchanges.items()
            # The view that a completed pull brings has yet to pass the disk.
            pulling = not exchange.session.completed or self._views_waiting or self._watch.changed
            if pulling and self.node.store.alive(guid):
                source = self.fabric.peers[guid].machine
        return self._successors.added_to(self._listed, source)

    def _set_machines(self, machines: Sequence[Machine]) -> None:
        self._listed = machines
        self.fabric.set_machines(self._trusted_machines(), self.fabric.now)

    def _adopt(self, machines: list[Machine]) -> None:
        if self.applicant:
            self.applicant.withdraw()
        self._views_waiting -= 1
        self._set_machines(machines)
        if not (self._views_waiting or self._watch.changed or self.node.storage_failure):
            for machine in machines:
                if machine.guid == self.fabric.identity.machine:
                    self.rotation.keep_only(machine.keys)
