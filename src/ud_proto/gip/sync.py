"""Pulling from peers on request, and saying what came of it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ud_proto.gip.machines import Machine
from ud_proto.gip.member import Member
from ud_proto.replication import Session
from ud_proto.replication.wording import with_names


class PullResult(NamedTuple):
    guid: str
    name: str
    outcome: Literal["synced", "unreachable", "refused", "unfinished"]
    detail: str | None
    digests_agree: bool | None


class Sync:
    """Call ``poll`` until it is true, then read ``outcomes``.

    A peer with no link is dialled at once, if ``dial`` is true.
    """

    def __init__(
        self, member: Member, machines: Iterable[Machine], digest: bool, dial: bool
    ) -> None:
        self._member = member
        self._machines = sorted(machines, key=lambda machine: machine.name)
        self._digest = digest
        self._awaiting_links = True
        self._asked: dict[str, tuple[Session, int]] = {}
        self._done: dict[str, PullResult] = {}
        for machine in self._machines:
            if dial and member.fabric.peers[machine.guid].link is None:
                member.fabric.redial(machine.guid)

    def poll(self) -> bool:
        for machine in self._machines:
            if machine.guid not in self._done and (outcome := self._poll_one(machine)):
                self._done[machine.guid] = outcome
        return len(self._done) == len(self._machines)

    def give_up_on_unreached(self) -> None:
        self._awaiting_links = False

    def outcomes(self) -> list[PullResult]:
        return [
            self._done.get(machine.guid)
            or PullResult(machine.guid, machine.name, "unfinished", "the pull goes on", None)
            for machine in self._machines
        ]

    def _poll_one(self, machine: Machine) -> PullResult | None:
        guid, fabric = machine.guid, self._member.fabric
        session, store = self._member.drs.session(guid), self._member.node.store
        if session is None:
            if self._awaiting_links:
                return None
            if refusal := self._member.drs.refusal(guid):
                detail = with_names(store, refusal.reason)
                return PullResult(guid, machine.name, "refused", detail, None)
            peer = fabric.peers.get(guid)
            detail = (peer and peer.last_error) or "there is no link to it"
            return PullResult(guid, machine.name, "unreachable", detail, None)
        if session.refusal:
            detail = with_names(store, session.refusal.reason)
            return PullResult(guid, machine.name, "refused", detail, None)
        if session.peer_disk_failed:
            detail = "its disk refuses writes, so it sends nothing"
            return PullResult(guid, machine.name, "refused", detail, None)
        if guid not in self._asked or self._asked[guid][0] is not session:
            self._asked[guid] = session, session.request_sync(digest=self._digest)
            fabric.request_review()
        if not session.synced(self._asked[guid][1]):
            return None
        agree = session.digests_agree if self._digest else None
        return PullResult(guid, machine.name, "synced", None, agree)
