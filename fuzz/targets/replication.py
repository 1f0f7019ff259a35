"""A replication message, as the next one on a session that is up to date."""

from collections.abc import Iterator
from random import Random

from msgspec import msgpack

from fuzz.domain import GROUP, JSON, NOW, OU, USER, fresh_api, fresh_store, snapshot_of
from fuzz.mutation import MutateBytes, mutate_tree
from ud_proto.api.dispatch import Api
from ud_proto.api.http import Request
from ud_proto.directory.node import Node
from ud_proto.replication import ProtocolError, Replicator, Session
from ud_proto.replication.messages import decode_message, encode_message
from ud_proto.wal import load_snapshot, log_header, replay_log

_READS = ("digest", "conflicts", "journal", "morgue", "alarms", "node", "schema")
_WRITES = (
    ("PUT", f"objects/{USER}/attributes/surname", '{"values": [{"value": "V"}]}'),
    ("PATCH", f"objects/{GROUP}/attributes/member", f'{{"remove": ["{USER}"]}}'),
    ("PATCH", f"objects/{USER}", f'{{"name": "g2", "parent": "{GROUP}"}}'),
    ("POST", f"objects/{OU}/children", '{"name": "n", "class": "user"}'),
    ("DELETE", f"objects/{OU}", ""),
    ("POST", f"objects/{USER}/shred", ""),
)


def _greeted_pair() -> tuple[Api, Session, Api, Session]:
    ours, store = fresh_api(), fresh_store()
    store.state.node_id = OU
    theirs = Api(Node(store, NOW, Random(3).randbytes), admin_token=None)
    receiving, sending = (Replicator(api.node, NOW).open(OU, NOW) for api in (ours, theirs))
    for source, sink in ((receiving, sending), (sending, receiving)) * 2:
        while message := source.poll_message(NOW):
            sink.handle_message(message, NOW)
    return ours, receiving, theirs, sending


def check(data: bytes) -> None:
    api, session, _, _ = _greeted_pair()
    try:
        session.handle_message(data, NOW)
    except ProtocolError:
        return
    while session.poll_message(NOW):
        pass
    # Whatever was accepted can be read, replayed and saved.
    changed = [f"objects/{guid}" for guid, e in api.node.store.entries.items() if not e.system]
    for target in (*_READS, *changed):
        assert api.answer(Request("GET", f"/api/{target}", {}, b""), NOW).status < 500
    replayed = fresh_store()
    replay_log(replayed, log_header(1) + api.node.take_log(), 1, newest=False)
    assert load_snapshot(snapshot_of(replayed), 1).entries.keys() == api.node.store.entries.keys()


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    """Change the message's fields, and compress it again."""
    try:
        fields = msgpack.decode(msgpack.encode(decode_message(data)))
    except ProtocolError:
        return mutate_bytes(data)
    mutate_tree(fields, random, mutate_bytes)
    return encode_message(fields)


def seeds() -> Iterator[bytes]:
    for method, target, body in _WRITES:
        _, _, api, session = _greeted_pair()
        assert api.answer(Request(method, f"/api/{target}", JSON, body.encode()), NOW).status < 300
        message = session.poll_message(NOW)
        assert message is not None
        yield message
