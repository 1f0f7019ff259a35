"""A copy of the directory in memory, as docs/replication-protocol.md gives it.

It lives for one session. It leaves out what a lasting node needs besides: passing on what it has
pulled, erasing what a later shred reaches, ageing, and the repairs of the tree.
"""

import time
import unicodedata
from collections import namedtuple
from hashlib import blake2b
from uuid import uuid4, uuid5

import zstandard
from msgspec import msgpack

Message = namedtuple(
    "Message",
    "sequence wall_us head vector chunk bookmark invocation hello joining waiting rewinds refusal"
    " asks asks_digest",
    defaults=({}, None, None, None, None, False, False, 0, None, 0, False),
)
Chunk = namedtuple(
    "Chunk",
    "after_usn up_to_usn records rewinds forgotten answers digest",
    defaults=([], 0, None, 0, None),
)
Atom = namedtuple(
    "Atom",
    "attribute key value meta is_reference version at_us origin cert_usn recertified_by"
    " written_usn local_usn held_from_us revocation",
    defaults=(0, None, 0, 0, 0, 0),
)
Object = namedtuple("Object", "class_id system atoms")
BIRTH = 18
EXISTENCE, PLACEMENT, LATCH = ("e", None), ("p", None), ("s", None)


def record(shape, array):
    return shape(*array[: len(shape._fields)])


def stamp(atom):
    return atom.revocation, atom.version, atom.at_us, atom.origin


def fold(text):
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).casefold())


def change_of(guid, class_id, at_us, origin, cert_usn, parent, name, attributes, keys, values):
    """The Change that a Birth stands for."""
    slots = [(*EXISTENCE, "alive"), (*PLACEMENT, f"{parent}/{name}")]
    slots += zip(attributes, keys, values, strict=True)
    atoms = [[*slot, None, False, 1, at_us, origin, cert_usn] for slot in slots]
    return [1, guid, class_id, False, at_us, atoms]


class Replica:
    def __init__(self, channel, root):
        self.channel, self.root = channel, root
        self.node_id, self.invocation = str(uuid4()), str(uuid4())
        self.objects, self.vector, self.bookmark = {}, {}, None
        self.head = self.sequence = self.asks = 0
        self.their_vector, self.their_node, self.their_invocation = {}, None, None

    def derived(self, label):
        return str(uuid5(self.root, label))

    def sync(self):
        """Pulls all that the peer holds now, and gives the peer's digest."""
        self.asks += 1
        self.send()
        while True:
            chunk = self.receive()
            if chunk and chunk.answers == self.asks:
                return chunk.digest

    def create_user(self, name, email):
        self.head += 1
        now_us = time.time_ns() // 1000
        facts = [
            (*EXISTENCE, "alive"),
            (*PLACEMENT, f"{self.root}/{name}"),
            (self.derived("email"), fold(email), email),
        ]
        atoms = [Atom(*fact, None, False, 1, now_us, self.invocation, self.head) for fact in facts]
        change = [1, str(uuid4()), self.derived("user"), False, now_us, atoms]
        self.merge(change)
        self.vector[self.invocation] = self.head
        self.send(Chunk(self.head - 1, self.head, [change]))

    def send(self, chunk=None):
        # Repeating the vector, the bookmark and the hello costs bytes, but does no harm.
        message = Message(
            self.sequence,
            time.time_ns() // 1000,
            self.head,
            self.vector,
            chunk,
            self.bookmark,
            self.invocation,
            [str(self.root), self.node_id],
            joining=not self.vector,
            asks=self.asks,
            asks_digest=True,
        )
        self.sequence += 1
        self.channel.send(b"\2\0" + msgpack.encode(message))

    def receive(self):
        data = self.channel.receive()
        if data[0] != 2:
            raise ConnectionError(f"the peer speaks version {data[0]}")
        body = zstandard.decompress(data[2:]) if data[1] else data[2:]
        message = record(Message, msgpack.decode(body))
        if message.refusal:
            raise ConnectionError(f"the peer refuses: {message.refusal}")
        self.their_vector |= message.vector
        self.their_node = message.hello[1] if message.hello else self.their_node
        self.their_invocation = message.invocation or self.their_invocation
        if message.chunk is None:
            return None
        chunk = record(Chunk, message.chunk)
        for change in chunk.records:
            self.merge(change)
        self.bookmark = [self.their_node, self.their_invocation, chunk.up_to_usn, message.head]
        if chunk.up_to_usn == message.head:
            for invocation, usn in self.their_vector.items():
                self.vector[invocation] = max(usn, self.vector.get(invocation, 0))
        return chunk

    def merge(self, change):
        if change[0] == BIRTH:
            change = change_of(*change[1:11])
        _tag, guid, class_id, system, _created_us, atoms = change[:6]
        held = self.objects.setdefault(guid, Object(class_id, system, {})).atoms
        for atom in (record(Atom, array) for array in atoms):
            slot = atom.attribute, atom.key
            if slot not in held or stamp(atom) > stamp(held[slot]):
                held[slot] = atom

    def live(self):
        return {
            guid: item
            for guid, item in self.objects.items()
            if item.atoms.keys() & {EXISTENCE, PLACEMENT, LATCH} == {EXISTENCE, PLACEMENT}
            and item.atoms[EXISTENCE].value == "alive"
        }

    def users(self):
        """Each one's name and mail addresses."""
        user, email = self.derived("user"), self.derived("email")
        for item in self.live().values():
            if item.class_id == user:
                found = [a.value for a in item.atoms.values() if a.attribute == email and a.value]
                yield item.atoms[PLACEMENT].value.partition("/")[2], sorted(found)

    def digest(self):
        total = 0
        for guid, item in self.live().items():
            for a in item.atoms.values():
                if a.value is not None:
                    data = msgpack.encode([guid, item.class_id, item.system])
                    fact = [a.attribute, a.key, a.value, a.meta, a.version, a.at_us, a.origin]
                    data += msgpack.encode(fact, order="sorted")
                    data += msgpack.encode(a.revocation) if a.revocation else b""
                    total ^= int.from_bytes(blake2b(data, digest_size=16).digest())
        return f"{total:032x}"
