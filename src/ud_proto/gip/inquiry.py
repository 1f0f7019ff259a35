"""``gip/inquiry``: a machine whose handshake was refused asks why.

A refusal proves nothing, since anyone can send one. This channel admits strangers, so the answer
comes sealed under the peer's key. The two also exchange endorsements, in case either has changed
its key since the other's backup was made.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Annotated, Final

from msgspec import DecodeError, Meta, Struct, msgpack

from ud_proto.directory.node import Node
from ud_proto.gip.channel import Channel
from ud_proto.gip.durability import DurabilityGate
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import INQUIRY_SERVICE, anonymous_key
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.link import Conversation, Link
from ud_proto.gip.retirement import (
    Enrolment,
    EnrolmentStamps,
    has_retired,
    own_enrolment,
    own_enrolment_stamps,
)
from ud_proto.gip.succession import MAX_ROTATIONS, chain_for
from ud_proto.store.membership import Endorsement

_Chain = Annotated[list[Endorsement], Meta(max_length=MAX_ROTATIONS)]


class Question(Struct, array_like=True):
    machine: str
    keys: list[bytes]
    enrolment: Enrolment
    endorsements: _Chain
    stamps: EnrolmentStamps


class Answer(Struct, array_like=True):
    retired: bool
    endorsements: _Chain


_MALFORMED: Final = (DecodeError, UnicodeDecodeError, RecursionError)


class Inquiry:
    """``on_retired`` hears which peer proved it, and ``on_endorsed`` each chain that arrives."""

    name = INQUIRY_SERVICE
    max_message_bytes = 8192
    admits_strangers = True

    def __init__(
        self,
        fabric: Fabric,
        node: Node,
        gate: DurabilityGate,
        on_retired: Callable[[str, Enrolment], None],
        on_endorsed: Callable[[KeyPair, Sequence[Endorsement]], None],
    ) -> None:
        self.fabric = fabric
        self._node = node
        self._gate = gate
        self._on_retired = on_retired
        self._on_endorsed = on_endorsed
        fabric.register(self)

    def accept(self, link: Link) -> Conversation:
        return _Answering(self)

    def review(self) -> float:
        return inf

    def ask(self, link: Link, peer_key: bytes | None, reason: str) -> None:
        """Then closes the link with ``reason``. ``peer_key`` is one that it seems to hold."""
        identity, store = self.fabric.identity, self._node.store
        held = [key.public for key in identity.keys]
        question = Question(
            identity.machine,
            held,
            own_enrolment(store, held) if store.state.joined else (),
            chain_for(store, held[-1], peer_key) if peer_key else [],
            own_enrolment_stamps(store, held) if store.state.joined else (),
        )
        keys = identity.keys[-1], peer_key or anonymous_key(identity.domain).public
        self.fabric.open(link, self, _Asking(self, link, question, reason), keys)

    def answer(self, channel: Channel, question: Question) -> None:
        store = self._node.store
        self._take_endorsements(channel, question.endorsements)
        answer = Answer(
            channel.remote_key in question.keys
            and has_retired(
                store, question.machine, question.keys, question.enrolment, question.stamps
            ),
            chain_for(store, self.fabric.identity.keys[-1].public, channel.remote_key),
        )
        self._gate.defer(partial(channel.send_and_close, msgpack.encode(answer)))

    def hear(self, link: Link, channel: Channel, question: Question, answer: Answer) -> None:
        assert link.machine is not None
        # Anyone can answer under the anonymous key.
        if answer.retired and channel.remote_key in self.fabric.peers[link.machine].machine.keys:
            self._on_retired(link.machine, question.enrolment)
        self._take_endorsements(channel, answer.endorsements)

    def _take_endorsements(self, channel: Channel, chain: Sequence[Endorsement]) -> None:
        for key in self.fabric.identity.keys:
            if chain and key.public == channel.local_key:
                self._on_endorsed(key, chain)


class _Answering:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._asked = False

    def advance(self, channel: Channel) -> None:
        if not self._asked and (message := channel.poll_message()) is not None:
            self._asked = True
            try:
                question = msgpack.decode(message, type=Question)
            except _MALFORMED:
                channel.close("the question is malformed")
            else:
                self._inquiry.answer(channel, question)

    def finish(self, channel: Channel) -> None:
        """A caller that missed its answer asks again."""


class _Asking:
    def __init__(self, inquiry: Inquiry, link: Link, question: Question, reason: str) -> None:
        self._inquiry = inquiry
        self._link = link
        self._question = question
        self._reason = reason
        self._sent = False

    def advance(self, channel: Channel) -> None:
        if not self._sent:
            self._sent = True
            channel.send(msgpack.encode(self._question))
        if (message := channel.poll_message()) is not None:
            channel.close()
            try:
                answer = msgpack.decode(message, type=Answer)
            except _MALFORMED:
                return
            self._inquiry.hear(self._link, channel, self._question, answer)

    def finish(self, channel: Channel) -> None:
        if not self._link.identified:
            self._inquiry.fabric.close(self._link, self._reason)
