"""A node as a member of the fabric: what its directory says drives its links, and the reverse."""

from collections.abc import Sequence
from functools import partial

from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.gip.drs import Drs
from ud_proto.gip.durability import DurabilityGate
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import BOOT_ID_BYTES, Identity
from ud_proto.gip.ident import Ident
from ud_proto.gip.join import Admission, Applicant
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import Machine, MachineWatch
from ud_proto.gip.msgs import Messages
from ud_proto.gip.rotation import Rotation, StoreKeys
from ud_proto.gip.tickets import Ticket
from ud_proto.replication import Replicator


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
        Ident(self.fabric)
        self._admission = Admission(self.fabric, node, self._gate)
        self.messages = Messages(self.fabric)
        self.drs = Drs(self.fabric, Replicator(node, now), self._gate)
        self.rotation = Rotation(self.fabric, node, store_keys)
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
        )

    def join_from(self, sources: Sequence[Machine]) -> None:
        """Deal only with these until the first pull completes: half a directory is no guide."""
        self.fabric.set_machines(sources, self.fabric.now)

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
        self._gate.release(durable_position)
        if self.node.storage_failure is not None:
            self.drs.stop("a disk has refused a write, so one node cannot replicate")
        self.drs.receive(now)
        self.rotation.advance()
        if self._watch.changed and self.node.store.state.joined:
            # A key counts once it is durable, or a crash could lose one that a peer relies on.
            self._views_waiting += 1
            self._gate.defer(partial(self._adopt, self._watch.take()))
        self.drs.send(now)
        self._gate.release(durable_position)
        return self.drs.deadline_s()

    def _adopt(self, machines: list[Machine]) -> None:
        if self.applicant:
            self.applicant.withdraw()
        self.fabric.set_machines(machines, self.fabric.now)
        self._views_waiting -= 1
        if not self._views_waiting and not self._watch.changed:
            for machine in machines:
                if machine.guid == self.fabric.identity.machine:
                    self.rotation.keep_only(machine.keys)
