"""One round of the soak's load, with what each write must leave behind.

No write of a round undoes another of that round, so each can be seen at its end. Each round takes
away what the last one added, so the directory does not grow.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import orjson

from benchmarks import data, ldap_wire
from benchmarks.load import Connection, Endpoint, check
from benchmarks.udd import Udd
from ud_client.records import RecordsClient

VISITORS = "/Visitors"
GROUP = "/crowd"
OWNER = "soak"
# Begins each text that only a visitor holds, so that the files can be searched for them.
PRIVATE = "private-"
ATTRIBUTES = ["description", "displayName", "member"]
SCHEMAS = {"Note": {"type": "object"}}
_LDAP_DELETE = 1


class Fact(NamedTuple):
    """A value on an object, or a record in one node's collection."""

    place: str
    attribute: str
    value: str


class Caller:
    """One thread's connections to one node."""

    def __init__(self, node: Udd, ldap: Endpoint) -> None:
        self.json = RecordsClient(node.url, node.token)
        self._endpoint = ldap
        self._ldap: Connection | None = None

    def ldap(self, request: bytes) -> bytearray:
        self._ldap = self._ldap or self._endpoint.connect()
        return self._ldap.ask(request)

    def hang_up_ldap(self) -> None:
        if self._ldap:
            self._ldap.socket.close()
            self._ldap = None


class Operation(NamedTuple):
    kind: str
    send: Callable[[Caller], object]
    makes: Sequence[Fact] = ()
    unmakes: Sequence[Fact] = ()


def directory_operations(
    held: set[Fact], users: int, count: int, random: Random
) -> Iterator[Operation]:
    """About ``count`` operations for any node, given what every node holds."""
    share = max(count // 20, 2)
    facts = sorted(held)
    names = {fact.place: fact for fact in facts if fact.attribute == "displayName"}
    for _ in range(4 * share):
        yield _edit(Fact(_user(random.randrange(users)), "description", _text(random)), 1, random)
    for number in random.sample(range(users), min(2 * share, users)):
        yield _replace(names[_user(number)], _text(random), random)
    for number in random.sample(range(users), min(2 * share, users)):
        yield _toggle_member(Fact(GROUP, "member", data.user_guid(number)), held)
    for _ in range(share):
        yield _arrive(PRIVATE + _text(random), PRIVATE + _text(random), random)
    for fact in facts:
        if fact.place.startswith(f"{VISITORS}/"):
            yield _leave(fact, random)
        elif fact.attribute == "description":
            yield _edit(fact, -1, random)
    for _ in range(6 * share):
        yield _read(random.randrange(users), random)


def push(node: str, collection: str, random: Random) -> Operation:
    """For that node only, and after its earlier pushes: records do not replicate."""
    ids = [_text(random) for _ in range(20)]

    def send(caller: Caller) -> None:
        session = caller.json.open_push(collection, schemas=SCHEMAS)
        notes = ({"id": id_, "type": "Note", "data": {"text": id_ * 20}} for id_ in ids)
        caller.json.send_records(session, map(orjson.dumps, notes))
        caller.json.commit(session)

    return Operation("records push", send, [Fact(node, "record", id_) for id_ in ids])


def _text(random: Random) -> str:
    return random.randbytes(8).hex()


def _user(number: int) -> str:
    return f"/{data.unit_name(number)}/{data.user_name(number)}"


def _dn(path: str) -> str:
    _, unit, name = path.split("/")
    return f"cn={name},ou={unit},{data.SUFFIX}"


def _over_ldap(request: bytes) -> Callable[[Caller], object]:
    return partial(Caller.ldap, request=request)


def _edit(fact: Fact, sign: int, random: Random) -> Operation:
    effect = ([fact], []) if sign > 0 else ([], [fact])
    if random.random() < 0.5:
        return Operation("JSON write", partial(_add if sign > 0 else _remove, fact), *effect)
    change = ldap_wire.ADD if sign > 0 else _LDAP_DELETE
    request = ldap_wire.modify(_dn(fact.place), change, fact.attribute, fact.value)
    return Operation("LDAP write", _over_ldap(request), *effect)


def _add(fact: Fact, caller: Caller) -> None:
    caller.json.add(*fact)


def _remove(fact: Fact, caller: Caller) -> None:
    caller.json.remove(*fact)


def _replace(old: Fact, value: str, random: Random) -> Operation:
    new = old._replace(value=value)
    if random.random() < 0.5:
        return Operation("JSON write", lambda caller: caller.json.set(*new), [new], [old])
    request = ldap_wire.modify(_dn(new.place), ldap_wire.REPLACE, new.attribute, value)
    return Operation("LDAP write", _over_ldap(request), [new], [old])


def _toggle_member(fact: Fact, held: set[Fact]) -> Operation:
    if fact in held:
        return Operation("JSON write", partial(_remove, fact), unmakes=[fact])
    return Operation("JSON write", partial(_add, fact), [fact])


def _arrive(name: str, text: str, random: Random) -> Operation:
    fact = Fact(f"{VISITORS}/{name}", "description", text)
    if random.random() < 0.5:
        values = [("objectClass", "inetOrgPerson"), ("cn", name), ("description", text)]
        return Operation("LDAP write", _over_ldap(ldap_wire.add(_dn(fact.place), values)), [fact])
    return Operation(
        "JSON write",
        lambda caller: caller.json.create(VISITORS, name, "user", {"description": text}),
        [fact],
    )


def _leave(fact: Fact, random: Random) -> Operation:
    if random.random() < 0.5:
        return Operation("JSON write", lambda caller: caller.json.delete(fact.place), (), [fact])
    return Operation("shred", lambda caller: caller.json.shred(fact.place), (), [fact])


def _read(number: int, random: Random) -> Operation:
    mail = data.user_mail(number)
    if random.random() < 0.5:
        query = ldap_wire.search(data.SUFFIX, ldap_wire.SUBTREE, ("mail", mail))
        return Operation("LDAP read", lambda caller: check(caller.ldap(query), mail.encode()))
    target = f"/api/objects/{data.user_guid(number)}"
    return Operation(
        "JSON read", lambda caller: check(caller.json.request("GET", target).body, mail.encode())
    )
