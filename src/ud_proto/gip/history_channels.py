"""``ud/history``: one standing channel to each peer. What crosses it is ``history.copying``."""

from collections.abc import Callable
from math import inf
from typing import Final

from ud_proto.gip.channel import Channel
from ud_proto.gip.credit import MAX_MESSAGE_BYTES
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import RejectReason
from ud_proto.gip.link import Conversation, Link

# A peer that keeps no history refuses the channel, and will go on refusing it.
_REFUSED_RETRY_S: Final = 300.0
_RETRY_S: Final = 1.0


class HistoryChannels:
    """``opened`` is given each channel, and returns what to call when that has input or ends."""

    name = "ud/history"
    max_message_bytes = MAX_MESSAGE_BYTES
    admits_strangers = False

    def __init__(self, fabric: Fabric, opened: Callable[[Channel], Callable[[], None]]) -> None:
        self.fabric = fabric
        self.opened = opened
        self._dialled: dict[Link, _Exchange] = {}
        fabric.register(self)

    def accept(self, link: Link) -> Conversation:
        return _Exchange(self)

    def review(self) -> float:
        fabric = self.fabric
        self._dialled = {link: last for link, last in self._dialled.items() if not link.closed}
        deadline_s = inf
        for peer in fabric.peers.values():
            if (link := peer.link) is None or not link.outbound:
                continue
            if (last := self._dialled.get(link)) and last.reopen_s > fabric.now_s:
                deadline_s = min(deadline_s, last.reopen_s)
            elif fabric.can_open(link):
                self._dialled[link] = _Exchange(self)
                fabric.open(link, self, self._dialled[link])
        return deadline_s


class _Exchange:
    def __init__(self, service: HistoryChannels) -> None:
        self.reopen_s = inf
        self._service = service
        self._notify: Callable[[], None] | None = None

    def advance(self, channel: Channel) -> None:
        self._notify = self._notify or self._service.opened(channel)
        self._notify()

    def finish(self, channel: Channel) -> None:
        unknown = channel.refusal is RejectReason.SERVICE
        self.reopen_s = self._service.fabric.now_s + (_REFUSED_RETRY_S if unknown else _RETRY_S)
        if self._notify:
            self._notify()
