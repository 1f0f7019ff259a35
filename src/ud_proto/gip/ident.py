"""``gip/ident``: a channel with no messages, whose handshake says who is on a link."""

from collections.abc import Callable
from itertools import product
from math import inf

from ud_proto.gip.channel import Channel
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import RejectReason
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.link import Conversation, Link
from ud_proto.gip.supervisor import backoff_s

_MAX_KEY_PAIRS = 8  # within what a peer tolerates from a link that it has not identified


class Ident:
    """Greets each link that we dial. During a rotation it also offers our new key on old links.

    ``on_refused`` takes over a link on which every pair of keys was refused, and must close it. It
    is given the key that the peer seems to hold, if any, and the reason.
    """

    name = "gip/ident"
    max_message_bytes = 0
    admits_strangers = False

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self._offers: dict[Link, tuple[int, float]] = {}  # how many so far, and when to repeat
        self.on_refused: Callable[[Link, bytes | None, str], None]
        self.on_refused = lambda link, key, reason: fabric.close(link, reason)
        fabric.register(self)
        fabric.greet = self.greet

    def greet(self, link: Link) -> None:
        self._start(link, list(self.fabric.identity.keys))

    def accept(self, link: Link) -> Conversation:
        return _Attempt(self, link, [])

    def review(self) -> float:
        fabric, now_s = self.fabric, self.fabric.now_s
        newest = fabric.identity.keys[0]
        self._offers = {
            link: self._offers.get(link, (0, now_s))
            for peer in fabric.peers.values()
            # The two differ if the last proof came on a link that lost to this one.
            if (link := peer.link) and {link.local_key, peer.known_key} != {newest.public}
        }
        for link, (offers, due_s) in self._offers.items():
            if due_s <= now_s:
                wait_s = backoff_s(offers + 1, fabric.timing, fabric.identity)
                self._offers[link] = offers + 1, now_s + wait_s
                if fabric.can_open(link):
                    self._start(link, [newest])
        return min((due_s for _, due_s in self._offers.values()), default=inf)

    def _start(self, link: Link, ours: list[KeyPair]) -> None:
        assert link.machine is not None
        theirs = self.fabric.peers[link.machine].machine.keys
        _Attempt(self, link, list(product(ours, theirs))[:_MAX_KEY_PAIRS]).try_next()


class _Attempt:
    """Either end may not yet know the other's newest key, so each pair is tried in turn."""

    def __init__(self, ident: Ident, link: Link, untried: list[tuple[KeyPair, bytes]]) -> None:
        self._ident = ident
        self._link = link
        self._untried = untried
        self._peer_key: bytes | None = None

    def try_next(self) -> None:
        self._ident.fabric.open(self._link, self._ident, self, self._untried.pop(0))

    def advance(self, channel: Channel) -> None:
        self._ident.fabric.adopt_keys(self._link, channel)
        if channel.outbound:
            channel.close()

    def finish(self, channel: Channel) -> None:
        fabric, link = self._ident.fabric, self._link
        if channel.authenticated or link.closed:
            return
        refused = channel.refusal in (RejectReason.HANDSHAKE, RejectReason.KEY)
        if channel.refusal is RejectReason.KEY:
            self._peer_key = self._peer_key or channel.remote_key
        if refused and self._untried:
            self.try_next()
        elif refused and not link.identified:
            assert link.machine is not None
            peer = fabric.peers[link.machine]
            peer.refused_dials += peer.link is None
            self._ident.on_refused(link, self._peer_key, channel.end_reason)
        elif not link.identified:
            fabric.close(link, channel.end_reason)
