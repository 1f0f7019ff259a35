"""BER, LDAP messages, and the operations that they ask for, on a connection bound as an admin."""

from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any

from fuzz.inputs import in_pieces
from fuzz.mutation import MutateBytes, mutate_tree
from fuzz.small_directory import NOW, small_directory
from ud_proto.auth.accounts import Accounts
from ud_proto.directory.node import Node
from ud_proto.ldap import ber
from ud_proto.ldap.connection import Connection
from ud_proto.ldap.session import CLOSE, Tls
from ud_proto.steps import Offload
from ud_proto.syntax import password_hashes
from ud_proto.wal import load_snapshot, snapshot_pieces

_SNAPSHOT = b"".join(snapshot_pieces(small_directory().store, 1))
_CONSTRUCTED = 0x20
_NUMBERS = (0x01, 0x02, 0x0A)
_TOP, _KIT = "dc=ud,dc=internal", "cn=kit,ou=Lab,dc=ud,dc=internal"


def check(data: bytes) -> None:
    whole = _check_cut(in_pieces(data))
    assert all(tag == 0x30 and len(ber.split(content)) >= 2 for tag, content in ber.split(whole))


def _check_cut(pieces: list[bytes]) -> bytes:
    """Returns the answer to the whole.

    At each pause a search reads ahead. An abandon, an unbind or a malformed message ends it if
    that has arrived by then, so only what was said before the first such pause has to agree.
    """
    pauses: list[int] = []
    whole, cut = _converse([b"".join(pieces)], pauses), _converse(pieces, pauses)
    certain = min(pauses, default=None)
    assert whole[:certain] == cut[:certain]
    return whole


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    """Change the elements within the messages, and give each its length again."""
    try:
        messages = _parsed(data)
    except (ber.ProtocolError, RecursionError):
        return mutate_bytes(data)
    if random.random() < 0.1:  # so that operations meet what earlier ones have done
        messages += _parsed(random.choice(list(seeds())))
    mutate_tree(messages, random, mutate_bytes)
    return _encoded(messages)


def _parsed(data: bytes) -> list[Any]:
    """Each element as a dictionary of one item, so that it moves with its tag."""
    return [{tag: _content(tag, body)} for tag, body in ber.split(data)]


def _content(tag: int, body: bytes) -> Any:
    """Numbers stay numbers, since a wrong one would end the connection at once."""
    if tag in _NUMBERS and len(body) == 1:
        return body[0]
    return _parsed(body) if tag & _CONSTRUCTED else body


def _encoded(part: Any) -> bytes:
    if isinstance(part, dict):
        return b"".join(ber.element(tag, _encoded(content)) for tag, content in part.items())
    if isinstance(part, int):
        return bytes([part % 128])
    return b"".join(map(_encoded, part)) if isinstance(part, list) else part or b""


def _converse(pieces: list[bytes], pauses: list[int]) -> bytes:
    """Adds to ``pauses`` how much had been said whenever a search paused with input unread."""
    draws = iter(range(1 << 30))
    node = Node(load_snapshot(_SNAPSHOT, 1), NOW, lambda size: next(draws).to_bytes(size))
    connection = Connection(Accounts(node, "token"), "", loopback=True, tls=Tls.UNAVAILABLE)
    answer = b""
    for piece in (_message(0x60, ber.count(3), ber.text(_KIT), ber.text("a", 0x80)), *pieces):
        connection.handle_bytes(piece)
        result: Any = None
        while True:
            data, step = connection.advance(NOW, result)
            answer += data
            if step is None or step is CLOSE:
                break
            if connection._search_id is not None and connection.unread_bytes:
                pauses.append(len(answer))
            result = _without_hashing(step) if isinstance(step, Offload) else True
    assert answer.startswith(b"\x30\x0c\x02\x01\x01\x61\x07\x0a\x01\x00"), "the bind failed"
    return answer


def _without_hashing(step: Offload[object]) -> object:
    """A real hash would leave time for a few inputs a second. Every password is right."""
    if not isinstance(step.work, partial):
        return "{SHA}" + "B" * 27 + "="  # a new one, which has been judged
    return False if step.work.func is password_hashes.verify else (True, None)


def _message(tag: int, *fields: bytes, controls: bytes = b"") -> bytes:
    return ber.sequence(ber.count(1), ber.element(tag, b"".join(fields)), controls)


def _attribute(name: str, *values: str) -> bytes:
    return ber.sequence(ber.text(name), ber.element(0x31, b"".join(map(ber.text, values))))


def seeds() -> Iterator[bytes]:
    text, sequence = ber.text, ber.sequence
    terms = (
        ber.element(0xA3, text("memberOf") + text(f"cn=team,{_TOP}")),
        ber.element(0xA2, text("mail", 0x87)),
        ber.element(0xA4, text("cn") + sequence(text("k", 0x80), text("i", 0x81), text("t", 0x82))),
        ber.element(0xA9, text("2.5.13.5", 0x81) + text("sn", 0x82) + text("x", 0x83)),
    )
    paged = sequence(
        text("1.2.840.113556.1.4.319"), ber.element(4, sequence(ber.count(1), text("")))
    )
    for base in (_TOP, "", "cn=Subschema"):
        options = b"\x0a\x01\x02\x0a\x01\x00\x02\x01\x00\x02\x01\x00\x01\x01\x00"
        fields = (
            text(base),
            options,
            ber.element(0xA1, b"".join(terms)),
            sequence(text("*"), text("+")),
        )
        yield _message(0x63, *fields, controls=ber.element(0xA0, paged))
    attributes = _attribute("objectClass", "posixAccount"), _attribute("userPassword", "secret")
    yield _message(
        0x68, text(f"uid=new,{_TOP}"), sequence(*attributes, _attribute("manager", _KIT))
    )
    for dn, name, value in (
        (_KIT, "cn", "Kit M"),
        (_KIT, "objectClass", "account"),
        (f"cn=team,{_TOP}", "memberUid", "kit"),
    ):
        changes = (sequence(ber.count(kind, 0x0A), _attribute(name, value)) for kind in (0, 1, 2))
        yield _message(0x66, text(dn), sequence(*changes))
    yield _message(0x6C, text(_KIT), text("uid=k"), b"\x01\x01\xff", text(_TOP, 0x80))
    yield _message(0x6E, text(_KIT), sequence(text("uidNumber"), text("7")))
    yield _message(0x4A, _KIT.encode()) + _message(0x77, text("1.3.6.1.4.1.4203.1.11.3", 0x80))
    change = ber.element(0x81, sequence(text("u:kit", 0x80), text("old", 0x81)))
    yield _message(0x77, text("1.3.6.1.4.1.4203.1.11.1", 0x80), change) + _message(0x42)
