"""What a client can ask (RFC 4511 §4), decoded from one message's bytes.

Names and DNs are text. Attribute values stay bytes, since only the schema knows which are binary.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Final, TypeAlias

from attrs import define, field
from msgspec import Struct

from ud_proto.ldap.ber import (
    MAX_ELEMENTS,
    ProtocolError,
    content_span,
    read_count,
    read_flag,
    split,
    split_two,
)
from ud_proto.ldap.filter_ber import decode_filter
from ud_proto.mapping.net_changes import Modification
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.search.filters import Filter

# Decoding cannot pause, so only what carries values may be large. 10,000 DNs fit in a filter.
MAX_QUERY_BYTES: Final = 1 << 20
MAX_ATTRIBUTE_LIST_BYTES: Final = 32 << 10
# A client writes a few attributes, each with some dozens of lengths.
_MAX_KEPT_HEADS: Final = 4096


@define
class Control:
    oid: str
    critical: bool
    value: bytes


@define
class Bind:
    name: str
    password: bytes = field(repr=False)


@define
class Unbind:
    pass


@define
class Search:
    """Aliases do not exist here, so ``derefAliases`` is dropped. A limit of 0 is no limit."""

    base: str
    scope: int
    size_limit: int
    time_limit_s: int
    types_only: bool
    filter: Filter
    attributes: tuple[str, ...]


class Modify(Struct):
    dn: str
    changes: list[Modification]


class Add(Struct):
    dn: str
    attributes: list[tuple[str, list[bytes]]]

    def __repr__(self) -> str:
        return f"<Add of {self.dn!r}>"  # a value may be a password


@define
class Delete:
    dn: str


@define
class ModifyDn:
    dn: str
    new_rdn: str
    delete_old_rdn: bool
    new_superior: str | None


@define
class Compare:
    dn: str
    attribute: str
    value: str = field(repr=False)


@define
class Abandon:
    message_id: int


@define
class Extended:
    oid: str
    value: bytes | None = field(repr=False)


Operation: TypeAlias = (
    Bind | Unbind | Search | Modify | Add | Delete | ModifyDn | Compare | Abandon | Extended
)


class Message(Struct):
    """``operation`` is a ``LdapError`` for a well-formed request that no state could satisfy.

    ``reply_tag`` is the tag of the response that ends the operation, or 0 if it has none.
    """

    id: int
    reply_tag: int
    operation: Operation | LdapError
    controls: Sequence[Control]


def decode_message(content: bytes) -> Message:
    """Decode the content of an ``LDAPMessage``. Raises ``ProtocolError``."""
    controls: Sequence[Control] = ()
    match split_two(content):
        case [(0x02, number), (tag, body)]:
            pass
        case [(0x02, number), (tag, body), (0xA0, encoded_controls)]:
            controls = [_control(*control) for control in split(encoded_controls)]
        case _:
            raise ProtocolError("malformed LDAP message")
    if tag not in _OPERATIONS:
        raise ProtocolError(f"no LDAP request has the tag {tag:#04x}")
    decode, reply_tag = _OPERATIONS[tag]
    operation: Operation | LdapError
    try:
        if len(body) > MAX_QUERY_BYTES and decode not in (_add, _modify):
            raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, "only an add or a modify may pass 1 MiB")
        operation = decode(body)
    except LdapError as refusal:
        operation = refusal
    return Message(read_count(number), reply_tag, operation, controls)


def _control(tag: int, content: bytes) -> Control:
    match split(content):
        case [(0x04, oid), *rest] if tag == 0x30:
            fields = dict(rest)
            return Control(read_text(oid), read_flag(fields.get(1, b"\0")), fields.get(4, b""))
    raise ProtocolError("malformed control")


def _bind(body: bytes) -> Bind:
    match split(body):
        case [(0x02, version), (0x04, name), (method, password)]:
            if read_count(version) != 3:
                raise LdapError(Result.PROTOCOL_ERROR, "only LDAP version 3 is spoken here")
            if method != 0x80:
                raise LdapError(Result.AUTH_METHOD_NOT_SUPPORTED, "only simple bind is supported")
            return Bind(read_text(name), password)
    raise ProtocolError("malformed bind request")


def _search(body: bytes) -> Search:
    parts = split(body)
    if len(parts) != 8:
        raise ProtocolError("malformed search request")
    base, scope, _, size_limit, time_limit, types_only, filter_, (_, names) = parts
    return Search(
        read_text(base[1]),
        read_count(scope[1]),
        read_count(size_limit[1]),
        read_count(time_limit[1]),
        read_flag(types_only[1]),
        decode_filter(*filter_),
        _names(names),
    )


@lru_cache(maxsize=256)  # An application asks for the same attributes in every search.
def _names(content: bytes) -> tuple[str, ...]:
    if len(content) > MAX_ATTRIBUTE_LIST_BYTES:
        raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, "a list of attributes is at most 32 KiB")
    return tuple(map(read_text, _strings(content)))


def _strings(content: bytes) -> list[bytes]:
    parts = split(content)
    strings = [value for tag, value in parts if tag == 0x04]
    if len(strings) != len(parts):
        raise ProtocolError("expected a list of strings")
    return strings


def _attribute(content: bytes) -> tuple[str, list[bytes]]:
    match split(content):
        case [(0x04, name), (0x31, values)]:
            return read_text(name), _strings(values)
    raise ProtocolError("malformed attribute")


def _change(content: bytes) -> Modification:
    match split_two(content):
        case [(0x0A, kind), (0x30, attribute)]:
            return Modification(read_count(kind), *_attribute(attribute))
    raise ProtocolError("malformed change")


def _counted(earlier: int, values: Sequence[bytes]) -> int:
    if (total := earlier + len(values)) > MAX_ELEMENTS:
        raise LdapError(Result.ADMIN_LIMIT_EXCEEDED, f"a write has at most {MAX_ELEMENTS} values")
    return total


def _modify(body: bytes) -> Modify:
    match split_two(body):
        case [(0x04, dn), (0x30, changes)]:
            return Modify(read_text(dn), _lone_change(changes) or _changes(changes))
    raise ProtocolError("malformed modify request")


def _changes(content: bytes) -> list[Modification]:
    decoded, values = [], 0
    for _, one in split(content):
        decoded.append(change := _change(one))
        values = _counted(values, change.values)
    return decoded


def _lone_change(content: bytes) -> list[Modification] | None:
    """A short cut of ``_changes``, for one short change with one value."""
    if 13 <= len(content) < 0x82 and content[8] < 0x80:
        head = content[: content[8] + 13]
        if (known := _change_after(head)) and len(head) + head[-1] == len(content):
            return [Modification(known[0], known[1], [content[len(head) :]])]
    return None


@lru_cache(maxsize=_MAX_KEPT_HEADS)
def _change_after(head: bytes) -> tuple[int, str] | None:
    """The kind and the attribute, if these bytes are all of a change but its only value's own.

    The parser does not look inside a value, so what it finds for one holds for any of that length.
    """
    with suppress(ProtocolError):
        match _changes(head + (value := bytes(head[-1]))):
            case [change] if change.values == [value]:
                return change.kind, change.attribute
    return None


@lru_cache(maxsize=_MAX_KEPT_HEADS)
def _attribute_after(head: bytes) -> str | None:
    """As ``_change_after``, for an attribute of an add."""
    with suppress(ProtocolError):
        match split(head + (value := bytes(head[-1]))):
            case [(_, content)] if (attribute := _attribute(content))[1] == [value]:
                return attribute[0]
    return None


def _add(body: bytes) -> Add:
    match split_two(body):
        case [(0x04, dn), (0x30, attributes)]:
            return Add(read_text(dn), _attributes(attributes))
    raise ProtocolError("malformed add request")


def _attributes(content: bytes) -> list[tuple[str, list[bytes]]]:
    decoded, values, position, end = [], 0, 0, len(content)
    # Most are short and have one value. In so few bytes, they cannot be too many.
    while position + 4 < end <= MAX_ELEMENTS:
        if content[position + 3] < content[position + 1] < 0x80:
            start = position + content[position + 3] + 8
            if start <= end and (name := _attribute_after(content[position:start])):
                if (after := start + content[start - 1]) > end:
                    break
                decoded.append((name, [content[start:after]]))
                position = after
                continue
        if (span := content_span(content, position)) is None or span[1] > end:
            break
        decoded.append(_attribute(content[span[0] : span[1]]))
        position = span[1]
    for _, one in split(content[position:]) if position < end else ():
        decoded.append(attribute := _attribute(one))
        values = _counted(values, attribute[1])
    return decoded


def _modify_dn(body: bytes) -> ModifyDn:
    match split(body):
        case [(0x04, dn), (0x04, rdn), (0x01, delete_old)]:
            return ModifyDn(read_text(dn), read_text(rdn), read_flag(delete_old), None)
        case [(0x04, dn), (0x04, rdn), (0x01, delete_old), (0x80, parent)]:
            return ModifyDn(read_text(dn), read_text(rdn), read_flag(delete_old), read_text(parent))
    raise ProtocolError("malformed modify DN request")


def _compare(body: bytes) -> Compare:
    match split(body):
        case [(0x04, dn), (0x30, assertion)]:
            match _strings(assertion):
                case [attribute, value]:
                    return Compare(read_text(dn), read_text(attribute), read_text(value))
    raise ProtocolError("malformed compare request")


def _extended(body: bytes) -> Extended:
    match split(body):
        case [(0x80, oid)]:
            return Extended(read_text(oid), None)
        case [(0x80, oid), (0x81, value)]:
            return Extended(read_text(oid), value)
    raise ProtocolError("malformed extended request")


_OPERATIONS: dict[int, tuple[Callable[[bytes], Operation], int]] = {
    0x60: (_bind, 0x61),
    0x42: (lambda body: Unbind(), 0),
    0x63: (_search, 0x65),
    0x66: (_modify, 0x67),
    0x68: (_add, 0x69),
    0x4A: (lambda body: Delete(read_text(body)), 0x6B),
    0x6C: (_modify_dn, 0x6D),
    0x6E: (_compare, 0x6F),
    0x50: (lambda body: Abandon(read_count(body)), 0),
    0x77: (_extended, 0x78),
}
