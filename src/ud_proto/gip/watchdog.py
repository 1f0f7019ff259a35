"""Follows a node's dealings with each peer, raises alarms, and decides whether it is cut off.

Silence and refusals only raise alarms. A node stops on a verdict, which comes sealed from a machine
that its own directory lists, and which ends as soon as any part of that stops being true.
"""

from math import inf
from typing import Final

from msgspec.structs import replace

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.node import Node
from ud_proto.gip.drs import Drs
from ud_proto.gip.retirement import Enrolment, own_enrolment
from ud_proto.gip.supervisor import Peer
from ud_proto.replication.cut_off import EMBEDDED_REJOIN, cut_off_text, set_cut_off
from ud_proto.replication.session import LeftBehind
from ud_proto.store.knobs import windows
from ud_proto.store.membership import Contact, Contacts, CutOff
from ud_proto.store.peer_troubles import PeerTrouble, PeerTroubles
from ud_proto.syntax import format_timestamp

# Longer than a reboot or an upgrade.
LASTING_PARTITION_US: Final = 600 * US_PER_SECOND
# A node that was itself down gets this long to reach its peers.
_GRACE_US: Final = 60 * US_PER_SECOND
# Each saving is an fsync on an idle node.
_SAVE_SEEN_US: Final = 300 * US_PER_SECOND
_REVIEW_S: Final = 30.0
# A peer refuses a new machine or key until it has heard of it, which takes a moment.
_MAX_REFUSED_DIALS: Final = 5
MAX_FAILED_PULLS: Final = 3


class Watchdog:
    def __init__(self, drs: Drs, node: Node) -> None:
        self._drs = drs
        self._fabric = drs.fabric
        self._node = node
        self.contacts = dict(node.store.state.contacts)
        self._watched_from_us: dict[str, int] = {}  # monotonic; the last sync, or the discovery
        self._retired_s: dict[str, float] = {}  # when each peer last said so

    def last_seen_us(self, guid: str) -> int | None:
        return self.contacts.get(guid, Contact()).seen_us

    def handle_retired(self, guid: str, enrolment: Enrolment) -> None:
        contact = self.contacts.get(guid, Contact())
        self.contacts[guid] = Contact(contact.seen_us, "retired", enrolment)
        self._retired_s[guid] = self._fabric.now_s
        self._fabric.request_review()

    def review(self) -> float:
        fabric, store = self._fabric, self._node.store
        if not store.state.joined:
            return inf
        enrolment = own_enrolment(store, [key.public for key in fabric.identity.keys])
        peers = fabric.peers
        self.contacts = {guid: self._contact(peer, enrolment) for guid, peer in peers.items()}
        self._drs.replicator.note_in_sync_with(
            guid
            for guid, exchange in self._drs.exchanges.items()
            if exchange.session.completed and not exchange.session.refusal
        )
        store.derived(PeerTroubles).by_machine = {
            guid: trouble for guid, peer in peers.items() if (trouble := self._trouble(peer))
        }
        if self._node.takes_frames:
            self._save(self._cut_off(enrolment))
        return fabric.now_s + _REVIEW_S if peers else inf

    def _contact(self, peer: Peer, enrolment: Enrolment) -> Contact:
        guid, now = peer.machine.guid, self._fabric.now
        contact, session = self.contacts.get(guid, Contact()), self._drs.session(guid)
        self._watched_from_us.setdefault(guid, now.monotonic_us)
        if contact.verdict == "retired":
            accepted = peer.link and peer.link.started_s > self._retired_s.get(guid, -inf)
            if accepted or contact.enrolment != enrolment:
                contact = Contact(contact.seen_us)
            elif peer.link:
                # The link and the verdict crossed, so either may be the older. A new dial tells.
                self._fabric.close(peer.link, "it crossed word that this machine was retired")
                self._fabric.request_review()
        if session is None or contact.verdict == "retired":
            return contact
        if session.refusal:
            return self._refused(contact, session.left_behind)
        if not session.completed:
            return contact
        self._watched_from_us[guid] = now.monotonic_us
        return Contact(now.wall_us)

    def _refused(self, contact: Contact, behind: LeftBehind | None) -> Contact:
        """Where each has missed the other's deletions, only a majority outranks this node."""
        if behind is None:
            return Contact(contact.seen_us)
        known = behind.other_side & self._fabric.peers.keys()
        if behind.mutual and not self._is_majority(len(known)):
            return contact
        return Contact(contact.seen_us, "must-rejoin")

    def _is_majority(self, machines: int) -> bool:
        return 2 * machines > len(self._fabric.peers) + 1

    def _cut_off(self, enrolment: Enrolment) -> CutOff | None:
        if not self._fabric.peers:
            return None
        if not enrolment:
            return CutOff("retired", "its own computer is deleted, or lacks its key")
        if names := self._names_saying("retired"):
            evidence = f"{names[0]} has proved that this machine was retired, or its key removed"
            return CutOff("retired", evidence)
        if (names := self._names_saying("must-rejoin")) and self._is_the_stale_side(len(names)):
            return CutOff("must-rejoin", f"it has missed deletions that {names[0]} has purged")
        if self._node.is_backlog_full:
            return CutOff("storage", "its disk refuses writes, and memory holds no more changes")
        return None

    def _names_saying(self, verdict: str) -> list[str]:
        peers = self._fabric.peers
        return sorted(
            peers[g].machine.name for g, c in self.contacts.items() if c.verdict == verdict
        )

    def _is_the_stale_side(self, refusers: int) -> bool:
        """A machine that was alone for months may have purged a deletion of its own.

        It then refuses all the others, and they must not stop for that.
        """
        if self._is_majority(refusers):
            return True
        since_us = self._fabric.now.wall_us - windows(self._node.store).purge_us
        return not any(
            contact.verdict is None and (contact.seen_us or 0) > since_us
            for contact in self.contacts.values()
        )

    def _save(self, cut_off: CutOff | None) -> None:
        state = self._node.store.state
        before, saved = state.cut_off, state.contacts
        if before and cut_off and before.cause == cut_off.cause:
            cut_off = replace(cut_off, released=before.released)
        changed = cut_off != before
        outdated = saved.keys() - self.contacts.keys() or any(
            _is_worth_saving(contact, saved.get(guid, Contact()))
            for guid, contact in self.contacts.items()
        )
        # Saving would finish a large write in one go, which only a verdict is worth.
        if changed or (outdated and self._node.large_write is None):
            with self._node.bookkeeping(self._fabric.now) as tx:
                tx.apply(Contacts(dict(self.contacts)))
                if changed:
                    set_cut_off(tx, cut_off, *(g for g, c in self.contacts.items() if c.verdict))
        if changed and cut_off:
            self._fabric.note("cut-off", None, cut_off_text(cut_off))

    def _trouble(self, peer: Peer) -> PeerTrouble | None:
        guid, name = peer.machine.guid, peer.machine.name
        session, contact = self._drs.session(guid), self.contacts[guid]
        if self._drs.replicator.version_refusal(guid) or contact.verdict == "retired":
            return None  # each has an alarm of its own
        if session and session.refusal:
            # A refusal is worded for both ends, so it knows the machines only by GUID.
            own = self._node.store.state.machine_id
            reason = session.refusal.reason.replace(f"machine {own}", "this node")
            reason = reason.replace(f"machine {guid}", name)
            return PeerTrouble("sync-refused", f"nothing flows with {name}: {reason}")
        if session and session.peer_disk_failed:
            return PeerTrouble("pull-failing", f"{name} sends nothing: its disk refuses writes")
        if (failed := self._drs.failed_pulls.get(guid)) and failed.failures >= MAX_FAILED_PULLS:
            return PeerTrouble("pull-failing", f"sync with {name} keeps failing: {failed.reason}")
        if peer.refused_dials >= _MAX_REFUSED_DIALS:
            return PeerTrouble(
                "peer-refuses",
                f"the address of {name} keeps refusing this node ({peer.last_error}). If either of "
                "the two was restored or retired, it may need `udd rejoin --ticket`. "
                + EMBEDDED_REJOIN,
            )
        if self._has_lasted(guid) and self._could_link(peer):
            seen_us = contact.seen_us
            since = f"since {format_timestamp(seen_us)}" if seen_us else "yet"
            return PeerTrouble(
                "peer-unreachable",
                f"this node has not been in sync with {name} {since}, and may lack its changes. "
                "Bring it back, or `ud retire` it",
            )
        return None

    def _has_lasted(self, guid: str) -> bool:
        now, seen_us = self._fabric.now, self.contacts[guid].seen_us
        watched_us = now.monotonic_us - self._watched_from_us[guid]
        apart_us = max(watched_us, now.wall_us - seen_us if seen_us else 0)
        return watched_us >= _GRACE_US and apart_us >= LASTING_PARTITION_US

    def _could_link(self, peer: Peer) -> bool:
        """Two machines that can only dial out never meet, and replicate through a third."""
        store = self._node.store
        own = store.alive(store.state.machine_id)
        return bool(peer.machine.addresses or (own and own.value(store.ids["networkAddress"])))


def _is_worth_saving(contact: Contact, saved: Contact) -> bool:
    drift_us = abs((contact.seen_us or 0) - (saved.seen_us or 0))
    return drift_us >= _SAVE_SEEN_US or replace(contact, seen_us=saved.seen_us) != saved
