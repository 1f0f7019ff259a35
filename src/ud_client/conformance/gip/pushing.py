"""Checks of what the node does with the chunks that it pulls from the kit.

Here the kit chooses both stamps of a conflict, so no check has to win a race.
"""

from uuid import uuid4

from msgspec.structs import replace

from ud_client.conformance import replies
from ud_client.conformance.gip.channel import MAX_WINDOW_BYTES
from ud_client.conformance.gip.messages import Atom, Birth, Change
from ud_client.conformance.gip.peer import Peer
from ud_client.conformance.gip.pulling import derived, resumed, stamp_of
from ud_client.conformance.gip.session import Session
from ud_client.conformance.scratch import write
from ud_client.conformance.steps import Create, Put, Value, values

_SECOND_US = 1_000_000


def new_object(peer: Peer) -> None:
    session, guid = _session(peer), str(uuid4())
    at_us = stamp_of(_read(peer, peer.ou).existence)[2]
    facts = ("e", "alive"), ("p", f"{peer.ou}/pushed"), (derived(peer, "surname"), "Marsh")
    existence, placement, surname = (_atom(peer, a, None, value, 1, at_us) for a, value in facts)
    record = Change(guid, derived(peer, "user"), False, at_us, [surname])
    # In two records, with the value before the object exists.
    session.give(record, replace(record, atoms=[existence, placement]), compressed=True)
    heading = str(uuid4()), record.class_id, at_us, peer.invocation, peer.head + 1
    birth = Birth(*heading, peer.ou, "born", [surname.attribute], [None], ["Marsh"])
    session.give(birth)
    for given, name in (guid, "pushed"), (birth.id, "born"):
        shown = peer.examiner.get("pull.takes", f"objects/{given}", replies.Object)
        stamp = stamp_of(shown.existence)
        found = shown.parent, shown.name, shown.class_, shown.texts("surname"), stamp
        expected = peer.ou, name, "user", ["Marsh"], existence.stamp
        peer.expect("pull.takes", "(parent, name, class, surname, stamp)", found, expected)


def long_message(peer: Peer) -> None:
    """No first grant can be this large."""
    session, user = _session(peer), write(peer.examiner, Create("", peer.ou, "long"))
    at_us, text = stamp_of(user.existence)[2], "a" * (MAX_WINDOW_BYTES // 2)
    atoms = [_atom(peer, derived(peer, name), None, text, 1, at_us) for name in ("sid", "surname")]
    session.give(Change(user.id, user.class_id, False, at_us, atoms))
    lengths = [
        len(text) for name in ("sid", "surname") for text in _read(peer, user.id).texts(name)
    ]
    peer.expect("credit.renewed", "the lengths of the values", lengths, [len(text)] * 2)


def stamp_order(peer: Peer) -> None:
    session = _session(peer)
    for name, more_versions, later_us, wins in (
        ("a higher version, made earlier", 1, -_SECOND_US, True),
        ("a lower version, made later", -1, _SECOND_US, False),
        ("an equal version, made later", 0, 1, True),
        ("an equal version, made earlier", 0, -1, False),
        ("an equal version and time", 0, 0, None),
    ):
        user = write(peer.examiner, Create("", peer.ou, name, "user", {"sid": values("first")}))
        user = write(peer.examiner, Put(user.id, "sid", values("held")))
        _, version, at_us, origin = _only_stamp(peer, user)
        atom = _atom(peer, derived(peer, "sid"), None, "sent", version + more_versions, at_us)
        atom.at_us += later_us
        session.give(Change(user.id, user.class_id, False, stamp_of(user.existence)[2], [atom]))
        winner = "sent" if (peer.invocation > origin if wins is None else wins) else "held"
        found = _read(peer, user.id).texts("sid")
        peer.expect("pull.merge", f"the value after {name}", found, [winner])


def revocation_order(peer: Peer) -> None:
    """In both directions the removal wins, so the node has no alarm to raise."""
    examiner, session, member = peer.examiner, _session(peer), derived(peer, "member")
    user = write(examiner, Create("", peer.ou, "member")).id
    for removed_here in (True, False):
        group = write(examiner, Create("", peer.ou, f"group {removed_here}", "group"))
        write(examiner, Put(group.id, "member", values(user)))
        changed = [] if removed_here else [Value(user, {"expiry": ["2099-01-01T00:00:00Z"]})]
        group = write(examiner, Put(group.id, "member", changed))
        revocation, version, at_us, _ = _only_stamp(peer, group)
        if removed_here and not revocation:
            return  # a bare domain; in any other, revocation.raised has failed
        if removed_here:
            atom = _atom(peer, member, user, user, version + 5, at_us + _SECOND_US)
        else:
            atom = _atom(peer, member, user, None, version, at_us - _SECOND_US)
            atom.revocation, atom.restricts = revocation + 1, True
        atom.is_reference = True
        session.give(Change(group.id, group.class_id, False, stamp_of(group.existence)[2], [atom]))
        what = f"member, after a removal by {'the node' if removed_here else 'the kit'}"
        peer.expect("pull.revocation", what, _read(peer, group.id).texts("member"), [])


def _session(peer: Peer) -> Session:
    """The kit's vector stays as it is, so its writes are concurrent with the node's later ones."""
    session = resumed(peer)
    session.sync()
    return session


def _atom(
    peer: Peer, attribute: str, key: str | None, value: str | None, version: int, at_us: int
) -> Atom:
    """For the kit's next USN."""
    return Atom(attribute, key, value, None, False, version, at_us, peer.invocation, peer.head + 1)


def _only_stamp(peer: Peer, shown: replies.Object) -> tuple[int, int, int, str]:
    stamps = [value.stamp for a in shown.attributes for value in a.values]
    stamps += [absence.stamp for a in shown.attributes for absence in a.absent]
    peer.expect("attribute.values", "the number of values and absences", len(stamps), 1)
    return stamp_of(stamps[0])


def _read(peer: Peer, guid: str) -> replies.Object:
    return peer.examiner.get("object.shape", f"objects/{guid}", replies.Object)
