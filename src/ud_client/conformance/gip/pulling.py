"""Checks of what the node gives to a peer that pulls from it."""

from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4, uuid5

from ud_client.conformance import replies
from ud_client.conformance.calls import request_for
from ud_client.conformance.gip import messages
from ud_client.conformance.gip.peer import Peer
from ud_client.conformance.gip.session import Session
from ud_client.conformance.model.text import fold
from ud_client.conformance.scratch import write
from ud_client.conformance.steps import Create, Delete, Put, Shred, Value, values

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CONTAINERS = ("/Configuration", "/Configuration/Schema", "/LostAndFound", "/Domain Controllers")
_EXPIRY = "2099-01-01T00:00:00Z"


def derived(peer: Peer, label: str) -> str:
    return str(uuid5(UUID(peer.ticket.domain), label))


def stamp_of(shown: replies.Stamp) -> tuple[int, int, int, str]:
    at_us = (shown.at - _EPOCH) // timedelta(microseconds=1)
    return shown.revocation, shown.version, at_us, shown.origin


def pulled(peer: Peer) -> messages.Position:
    """The end of a pull of the whole directory, which is made only once."""
    if peer.position is None:
        session = Session(peer)
        session.sync()
        peer.position = session.position
    return peer.position


def resumed(peer: Peer) -> Session:
    position = pulled(peer)  # first, since its link would take the place of the new one
    return Session(peer).resume(position)


def derived_guids(peer: Peer) -> None:
    examiner, rule = peer.examiner, "pull.guids"
    schema = examiner.get("schema.summary", "schema", replies.Schema)
    listed = (*schema.attributes, *schema.facets, *schema.classes, *schema.extensions)
    found = {d.name: d.id for d in listed if "-" not in d.name or d.name == "Std-uid"}
    for path in _CONTAINERS:
        target = f"path{path.replace(' ', '%20')}"
        found[path] = examiner.get("schema.base", target, replies.Identified).id
    for label, guid in found.items():
        peer.expect(rule, f"the GUID of {label}", guid, derived(peer, label))


def first_pull(peer: Peer) -> None:
    examiner, expect = peer.examiner, peer.expect
    held = {"email": values("Straße@invalid", "gone@invalid"), "surname": values("Marsh")}
    user = write(examiner, Create("", peer.ou, "Kit", "user", held)).id
    deleted, shredded = (write(examiner, Create("", peer.ou, name)).id for name in "ds")
    members = [Value(user, {"expiry": [_EXPIRY]}), Value(deleted)]
    group = write(examiner, Create("", peer.ou, "g", "group", {"member": members})).id
    for step in (
        Put(user, "email", values("Straße@invalid")),
        Put(group, "member", members[:1]),
        Put(group, "member", members),  # which leaves a value with a revocation, for the digest
        Delete(deleted),
        Shred(shredded),
    ):
        answer = examiner.send(*request_for(step))
        expect("write.accepted", "whether the write succeeded", answer.succeeded, True)

    session = Session(peer)
    theirs = session.sync(digest=True).digest
    peer.position = session.position
    node = examiner.get("node.status", "node", replies.Node)
    shown = session.first.hello, session.first.invocation
    expected = (peer.ticket.domain, node.node_id), node.invocation_id
    expect("pull.hello", "(hello, invocation)", shown, expected)
    expect("pull.ranges", "the start of a first pull", session.chunks[0].after_usn, 0)
    told = all(chunk.forgotten is not None for chunk in session.chunks)
    expect("pull.shape", "whether each chunk for a joiner has `forgotten`", told, True)
    objects = messages.merged(session.records)
    for guid in (user, group, deleted, shredded):
        expect("pull.atoms", f"whether {guid} was sent", guid in objects, True)
        _compare(peer, *objects[guid])
    expect("pull.digest", "the digest", theirs, messages.digest(session.records))


def _compare(peer: Peer, record: messages.Change, slots: messages.Slots) -> None:
    """With what the JSON API shows of the object."""
    shown = peer.examiner.get("object.shape", f"objects/{record.id}", replies.Object)
    expected: dict[tuple[str, str | None], object] = {
        ("e", None): (shown.stage, None, False, stamp_of(shown.existence)),
        ("p", None): (f"{shown.parent}/{shown.name}", None, False, stamp_of(shown.placement)),
    }
    for attribute in shown.attributes:
        guid, is_reference = derived(peer, attribute.name), attribute.name == "member"
        for held in attribute.values:
            key = None if attribute.name == "surname" else fold(held.value)
            meta = {derived(peer, name): texts for name, texts in held.meta.items()} or None
            expected[guid, key] = held.value, meta, is_reference, stamp_of(held.stamp)
        for gone in attribute.absent:
            expected[guid, gone.key] = None, None, is_reference, stamp_of(gone.stamp)
    found = {slot: (a.value, a.meta, a.is_reference, a.stamp) for slot, a in slots.items()}
    latched = found.pop(("s", None), None) is not None
    header, wanted = (record.class_id, record.system), (shown.class_id, False)
    peer.expect("pull.atoms", "(class_id, system)", header, wanted)
    peer.expect("pull.atoms", "whether there is a latch", latched, shown.stage == "shredded")
    for slot in sorted(found | expected, key=str):
        what = f"(value, meta, is_reference, stamp) in the slot {slot!a}"
        peer.expect("pull.atoms", what, found.get(slot), expected.get(slot))


def small_grants(peer: Peer) -> None:
    """The hello alone takes several grants, and a byte too many is found as it arrives."""
    session = Session(peer, grant=16)
    session.status.waiting = True
    session.send()
    session.until("credit.respected", lambda: session.last)
    peer.examiner.passed.add("credit.respected")


def standing_pull(peer: Peer) -> None:
    session = resumed(peer)
    session.sync()
    guid = write(peer.examiner, Create("", peer.ou, "later")).id
    session.until("pull.standing", lambda: guid in messages.merged(session.records))
    peer.examiner.passed.add("pull.standing")


def resumption(peer: Peer) -> None:
    earlier = pulled(peer)
    guid = write(peer.examiner, Create("", peer.ou, "meanwhile")).id
    by_bookmark = Session(peer)
    by_bookmark.status.bookmark = earlier.bookmark  # as a joiner whose pull broke off
    by_bookmark.sync()
    start = by_bookmark.chunks[0].after_usn
    peer.expect("pull.bookmark", "after_usn", start, earlier.bookmark.watermark)
    by_vector = Session(peer).resume(earlier)
    by_vector.status.bookmark = None  # as a node that has pulled only from others
    by_vector.sync()
    for rule, session in (("pull.bookmark", by_bookmark), ("pull.vector", by_vector)):
        sent = messages.merged(session.records)
        shown = peer.ou in sent, guid in sent
        peer.expect(rule, "whether (an old object, a new one) was sent", shown, (False, True))


def rewinding(peer: Peer) -> None:
    pulled(peer)
    guid = write(peer.examiner, Create("", peer.ou, "dropped")).id
    session = resumed(peer)
    session.sync()
    session.status.rewinds = 1
    session.sync()
    again = [r.id for chunk in session.chunks if chunk.rewinds == 1 for r in chunk.records]
    peer.expect("pull.rewinds", "whether the dropped chunk came again", guid in again, True)


def other_domain(peer: Peer) -> None:
    rule, session = "pull.other-domain", Session(peer)
    session.status.hello, session.status.asks = (str(uuid4()), peer.node_id), 1
    session.send()
    session.until(rule, lambda: session.chunks or (session.last and session.last.refusal))
    refusal = session.last and session.last.refusal
    shown = refusal and refusal[0], len(session.chunks)
    peer.expect(rule, "(the refusal, the number of chunks)", shown, ("other-domain", 0))


def other_version(peer: Peer) -> None:
    """The rest of the message is sound, so a node that skips the first byte sends a chunk."""
    rule, session = "pull.version", Session(peer)
    session.channel.send(bytes([messages.VERSION + 1]) + messages.encode(session.status, False)[1:])
    while (data := session.channel.receive(rule)) != bytes([messages.VERSION, 0]):
        peer.expect(rule, "whether the node told its version", data is not None, True)
        peer.expect(rule, "the chunk", data and messages.decode(data).chunk, None)
    peer.examiner.passed.add(rule)


def lost_message(peer: Peer) -> None:
    rule, session = "pull.sequence", resumed(peer)
    session.sync()
    session.status.sequence += 1
    session.status.asks += 1
    session.send()
    while message := session.receive(rule):
        answered = message.chunk is not None and message.chunk.answers == session.status.asks
        peer.expect(rule, "whether a message after a gap was answered", answered, False)
    peer.examiner.passed.add(rule)
