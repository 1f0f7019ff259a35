"""Nodes with one mistake each in GIP, the rule that must catch it, and the check that does.

Each is a function of pytest's ``monkeypatch``, and changes the engine of a running node.
"""

from contextlib import suppress
from types import SimpleNamespace

from attrs import evolve
from msgspec.structs import replace

from tests.conformance.wrong_servers import swap
from ud_client.conformance.gip import channels, joining, pulling, pushing
from ud_proto.gip import credit, enrolment, frames, handshake
from ud_proto.gip.channel import Channel, ChannelState
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.link import Multiplexer
from ud_proto.gip.msgs import Messages
from ud_proto.merge import supersedes
from ud_proto.replication import digest, messages, outbox, sender
from ud_proto.replication.intake import Intake
from ud_proto.replication.session import Session
from ud_proto.store.births import as_change
from ud_proto.store.tree import Tree

WRONG_PEERS = {}


def caught_by(rule, check):
    def register(mistake):
        WRONG_PEERS[mistake.__name__] = mistake, rule, check
        return mistake

    return register


def around(patch, owner, name, wrong):
    """``wrong`` gets the right function, and then its arguments."""
    right = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: wrong(right, *arguments))


def editing_messages(patch, change):
    encode = messages.encode_message
    swap(patch, encode, lambda message: encode(change(message) or message))


def editing_atoms(patch, change):
    def edit(message):
        if message.chunk:
            records = [*map(as_change, message.chunk.records)]
            for record in records:
                record.atoms = [new for atom in record.atoms if (new := change(atom))]
            message.chunk.records = [record for record in records if record.atoms]

    editing_messages(patch, edit)


@caught_by("link.one-way", channels.one_way_stream)
def ignores_a_one_way_stream(patch):
    def wrong(right, self, stream, *rest):
        return None if stream & 2 else right(self, stream, *rest)

    around(patch, Multiplexer, "_unknown_stream", wrong)


@caught_by("handshake.accept", joining.admission)
def leaves_the_root_out_of_the_prologue(patch):
    around(patch, handshake, "prologue", lambda right, *arguments: right(*arguments)[:-16])


@caught_by("handshake.version", channels.refusals)
def reads_any_version_as_its_own(patch):
    around(patch, handshake, "parse_open", lambda right, body: right(b"\1" + body[1:]))


@caught_by("handshake.stranger", joining.stranger)
def lets_any_key_in(patch):
    patch.setattr(Fabric, "_may_use", lambda *_: True)


@caught_by("handshake.replay", channels.replay)
def believes_an_open_frame(patch):
    def wrong(right, self, body):
        right(self, body)
        self.state, self.authenticated = ChannelState.OPEN, True

    around(patch, Channel, "_handle_open", wrong)


@caught_by("handshake.replay", channels.replay)
def keeps_one_ephemeral_key(patch):
    def wrong(right, identity, gate):
        patch.setattr(identity, "entropy", lambda size: b"\7" * size)
        return right(identity, gate)

    around(patch, Channel, "respond", wrong)


@caught_by("handshake.forged", channels.as_initiator)
def does_not_check_the_tag_of_accept(patch):
    def wrong(right, self, kind, body):
        if kind is frames.FrameType.ACCEPT:
            transcript = self._initiator._transcript
            transcript.unseal = lambda sealed: bytes(16)
        right(self, kind, body)

    around(patch, Channel, "_handle_frame", wrong)


@caught_by("handshake.key-removed", joining.key_removal)
def keeps_the_link_of_a_removed_key(patch):
    patch.setattr(Fabric, "set_machines", _only_adding(Fabric.set_machines))


def _only_adding(set_machines):
    def wrong(self, machines, now):
        known = {guid: peer.machine for guid, peer in self.peers.items()}
        set_machines(self, [*(known | {m.guid: m for m in machines if m.keys}).values()], now)

    return wrong


@caught_by("frames.split", channels.pieces)
def expects_whole_frames_in_each_packet(patch):
    def wrong(right, self):
        if (found := right(self)) is None and self._buffer:
            raise frames.ProtocolError("a frame is cut short")
        return found

    around(patch, frames.FrameReader, "poll_frame", wrong)


@caught_by("frames.message", channels.pieces)
def keeps_only_the_last_piece(patch):
    def wrong(right, self, record):
        self._partial.clear()
        right(self, record)

    around(patch, credit.Inbox, "handle_piece", wrong)


@caught_by("frames.type", channels.unknown_types)
def skips_an_unknown_record(patch):
    around(patch, Channel, "_handle_record", lambda right, c, r: r[0] > 4 or right(c, r))


@caught_by("frames.order", channels.frames_out_of_order)
def skips_a_late_handshake_frame(patch):
    def wrong(right, self, kind, body):
        if self.state is not ChannelState.OPEN or kind is frames.FrameType.SEALED:
            right(self, kind, body)

    around(patch, Channel, "_handle_frame", wrong)


@caught_by("frames.length", channels.long_frame)
def waits_for_any_body(patch):
    patch.setitem(frames._MAX_BODY_BYTES, frames.FrameType.OPEN, 65_535)


@caught_by("frames.forged", channels.forgeries)
def skips_a_frame_that_does_not_decrypt(patch):
    def wrong(right, *arguments):
        with suppress(frames.ProtocolError):
            right(*arguments)

    around(patch, Channel, "_handle_frame", wrong)


@caught_by("credit.respected", pulling.small_grants)
def does_not_count_the_type_byte(patch):
    def wrong(right, self):
        self._credit += 1
        record = right(self) if self._credit > 2 else None
        self._credit -= record is None
        return record

    around(patch, credit.Outbox, "poll_record", wrong)


@caught_by("credit.renewed", pushing.long_message)
def grants_only_between_messages(patch):
    around(patch, credit.Inbox, "poll_grant", lambda right, s: None if s._partial else right(s))


@caught_by("credit.window", channels.excess_credit)
def takes_any_amount_of_credit(patch):
    def wrong(right, *arguments):
        with suppress(frames.ProtocolError):
            right(*arguments)

    around(patch, credit.Outbox, "handle_grant", wrong)


@caught_by("credit.message-size", channels.message_size)
def takes_a_byte_too_many(patch):
    patch.setattr(Messages, "max_message_bytes", 16_385)


@caught_by("join.secret", joining.wrong_secret)
def leaves_the_expiry_out_of_the_secret(patch):
    around(patch, enrolment, "_secret", lambda right, *arguments: right(*arguments[:3], 0))


@caught_by("join.admits", joining.admission)
def welcomes_without_writing_the_key(patch):
    swap(patch, enrolment.enrol, lambda *_: None)


@caught_by("join.once", joining.second_use)
def takes_a_ticket_twice(patch):
    patch.setattr(enrolment, "_secret", lambda *_: bytes(32))


@caught_by("join.expiry", joining.expiry)
def lets_no_ticket_expire(patch):
    enrol = enrolment.enrol

    def wrong(tx, *arguments):
        tx.at_us -= 60_000_000
        enrol(tx, *arguments)

    swap(patch, enrol, wrong)


@caught_by("pull.shape", pulling.first_pull)
def sends_a_guid_as_16_bytes(patch):
    editing_atoms(patch, lambda a: replace(a, origin=bytes.fromhex(a.origin.replace("-", ""))))


@caught_by("pull.atoms", pulling.first_pull)
def leaves_absences_out(patch):
    editing_atoms(patch, lambda atom: atom.value is not None and atom)


@caught_by("pull.atoms", pulling.first_pull)
def keys_a_set_by_lower_case(patch):
    editing_atoms(patch, lambda a: replace(a, key=a.value.lower()) if a.key and a.value else a)


@caught_by("pull.digest", pulling.first_pull)
def leaves_revocations_out_of_the_digest(patch):
    def wrong(right, self, entry, atoms):
        right(self, entry, [replace(atom, revocation=0) for atom in atoms])

    around(patch, digest.Digests, "_toggle", wrong)


@caught_by("pull.standing", pulling.standing_pull)
def sends_only_when_asked(patch):
    def wrong(right, self, puller, *rest):
        return right(self, puller, *rest) if puller.asks > self._answered else None

    around(patch, outbox.Outbox, "_next_chunk", wrong)


@caught_by("pull.bookmark", pulling.resumption)
def always_starts_from_the_beginning(patch):
    patch.setattr(outbox, "position_of", lambda *_: 0)


@caught_by("pull.vector", pulling.resumption)
def ignores_the_vector(patch):
    patch.setattr(sender, "covers", lambda *_: False)
    patch.setattr(outbox, "position_of", lambda p, _: p.bookmark.watermark if p.bookmark else 0)


@caught_by("pull.rewinds", pulling.rewinding)
def never_starts_again(patch):
    patch.setattr(outbox.Outbox, "rewind", lambda self: None)


@caught_by("pull.sequence", pulling.lost_message)
def overlooks_a_gap(patch):
    def wrong(right, self, data, now):
        self._received = messages.decode_message(data).sequence
        right(self, data, now)

    around(patch, Session, "handle_message", wrong)


@caught_by("pull.other-domain", pulling.other_domain)
def serves_any_domain(patch):
    def wrong(right, self, message):
        message.hello.domain_id = self._node.domain_id
        return right(self, message)

    around(patch, Session, "_greet", wrong)


@caught_by("pull.version", pulling.other_version)
def skips_the_version_byte(patch):
    around(patch, Session, "handle_message", lambda right, s, d, now: right(s, b"\2" + d[1:], now))


@caught_by("pull.merge", pushing.stamp_order)
def ranks_time_above_version(patch):
    swap(patch, supersedes, lambda new, held: held is None or new.at_us > held.at_us)


@caught_by("pull.revocation", pushing.revocation_order)
def merges_without_revocations(patch):
    swap(patch, supersedes, lambda new, held: held is None or new.stamp[1:] > held.stamp[1:])


def refusing_as(patch, right, wrong):
    def write(writing, self, kind, body):
        is_right = kind is frames.FrameType.REFUSE and body == bytes([right])
        writing(self, kind, bytes([wrong]) if is_right else body)

    around(patch, Channel, "_write", write)


@caught_by("handshake.service", channels.refusals)
def takes_an_unknown_service_for_another_version(patch):
    refusing_as(patch, handshake.RejectReason.SERVICE, handshake.RejectReason.VERSION)


@caught_by("handshake.domain", channels.refusals)
def takes_another_domain_for_a_stranger(patch):
    refusing_as(patch, handshake.RejectReason.HANDSHAKE, handshake.RejectReason.KEY)


@caught_by("handshake.initiates", channels.as_initiator)
def ends_its_text_with_a_zero(patch):
    around(patch, Channel, "send", lambda right, c, data: right(c, data + b"\0" * c.outbound))


@caught_by("frames.sent", channels.pieces)
def ends_a_channel_without_close(patch):
    def wrong(right, self, record):
        if record[0] != credit.RecordType.CLOSE:
            right(self, record)

    around(patch, Channel, "_seal", wrong)


@caught_by("credit.first", joining.admission)
def starts_with_an_empty_piece(patch):
    def wrong(right, self, kind, body):
        right(self, kind, body)
        if kind is frames.FrameType.ACCEPT:
            self._seal(bytes([credit.RecordType.PART]))

    around(patch, Channel, "_write", wrong)


@caught_by("join.ticket", joining.ticket_contents)
def names_its_machine_as_the_root(patch):
    invite = enrolment.invite
    swap(patch, invite, lambda tx, *rest: evolve(t := invite(tx, *rest), domain=t.inviter))


@caught_by("join.resumes", joining.resumption)
def forgets_whom_it_has_admitted(patch):
    def wrong(right, *arguments):
        return SimpleNamespace(keys=(), addresses=right(*arguments).addresses)

    around(patch, enrolment, "read_machine", wrong)


@caught_by("pull.hello", pulling.first_pull)
def says_hello_as_its_invocation(patch):
    def edit(message):
        if message.hello:
            message.hello = replace(message.hello, node_id=message.invocation)

    editing_messages(patch, edit)


@caught_by("pull.ranges", pulling.first_pull)
def starts_a_chunk_at_its_first_usn(patch):
    editing_chunks(patch, lambda chunk: replace(chunk, after_usn=chunk.after_usn + 1))


@caught_by("pull.completes", pulling.first_pull)
def answers_an_ask_that_was_not_made(patch):
    editing_chunks(patch, lambda chunk: replace(chunk, answers=chunk.answers * 2))


def editing_chunks(patch, change):
    editing_messages(patch, lambda m: m.chunk and replace(m, chunk=change(m.chunk)))


@caught_by("pull.guids", pulling.derived_guids)
def shows_another_guid_for_a_container(patch):
    def wrong(right, self, parent, name):
        return right(self, parent, "Configuration" if name == "LostAndFound" else name)

    around(patch, Tree, "child", wrong)


@caught_by("pull.takes", pushing.new_object)
def takes_only_the_last_record_of_an_object(patch):
    def wrong(right, self, record):
        if any(atom.is_structural for atom in as_change(record).atoms):
            right(self, record)

    around(patch, Intake, "take", wrong)
