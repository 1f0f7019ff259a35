"""Test vectors as plain JSON values, for implementations in other languages."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from ud_proto.errors import DirectoryError
from ud_proto.merge import Atom, Stamp, supersedes
from ud_proto.naming import check_name, escape_dn_value, fold, parse_dn
from ud_proto.syntax import format_timestamp, parse_endpoint, parse_public_key
from ud_proto.testing import edges
from ud_proto.testing.gip_vectors import frame_vectors, handshake_vectors, ticket_vectors
from ud_proto.testing.log_vectors import log_vectors
from ud_proto.testing.replication_vectors import (
    digest_vectors,
    guid_vectors,
    idempotent_guid_vectors,
    message_vectors,
)

VECTORS_VERSION = 1

Case = dict[str, Any]

# Each has a lower case, or a decomposition, only in a later Unicode than 14.
_UNASSIGNED = ("A\ua7cb", "\U00010d50B", "\U000105c9")
_DNS = (
    "",
    "CN=Jack,OU=Sales",
    r"cn=Unit\, Test,ou=Staff",
    r"CN=unit\2C test, OU=staff",
    r"CN=caf\C3\A9\ ,OU=\#1",
    'cn="a, b";dc=example',
    "cn=a+uid=b,dc=example",
    "2.5.4.3=#04024869",
    *("Jack", "CN=a,", "CN=a\\", r"CN=\FF", "CN=a<b", "1st=a", "CN=#zz"),
)
_ORIGINS = ("0a000000-0000-4000-8000-000000000000", "a0000000-0000-4000-8000-000000000000")
_TIMES_US = (1_800_000_000_000_000, 1_800_000_000_000_001)
_REVOCATIONS = (0, 1_800_000_000_000, 1_800_000_000_001)


def all_vectors() -> dict[str, dict[str, Any]]:
    """Each file's content, by name. A case that must be refused has ``error`` and no ``output``."""
    look_alikes = [name for group in edges.LOOK_ALIKES for name in group]
    files = {
        "fold": (
            "NFD(casefold(NFD(input))) under Unicode 14. Unassigned code points stay as they are.",
            _cases(fold, *look_alikes, *_UNASSIGNED),
        ),
        "name": (
            "A bare name, and its spelling as the value of a DN component.",
            _cases(_escaped, *edges.VALID_NAMES, *edges.INVALID_NAMES),
        ),
        "dn": (
            "A DN, and its components leaf first, each a list of [type, value] pairs.",
            _cases(
                lambda dn: [[[r.type, r.value], *map(list, r.others)] for r in parse_dn(dn)], *_DNS
            ),
        ),
        "endpoint": ("The endpoint syntax.", _cases(_endpoint, *_samples("endpoint"))),
        "key": ("The publicKey syntax.", _cases(_key, *_samples("publicKey"))),
        "merge": (
            "Two atoms in one slot, and which is kept. A null value is an absence.",
            _merges(product((0,), (2, 10), _TIMES_US, _ORIGINS)),
        ),
        "merge-revocations": (
            "The same, where some stamps have a revocation. One that is left out is 0.",
            _merges(product(_REVOCATIONS, (2, 10), _TIMES_US, _ORIGINS[:1])),
        ),
        "gip-frames": (
            "A channel's bytes in hex, the whole frames in them, and whether an error follows.",
            frame_vectors(),
        ),
        "gip-handshake": (
            "A whole channel, frame by frame, with every key. Bytes are in hex.",
            handshake_vectors(),
        ),
        "ticket": ("A ticket's text, and its fields. Bytes are in hex.", ticket_vectors()),
        "replication-message": (
            "A message of ud/drs in hex, and all its fields by name, with their defaults.",
            message_vectors(),
        ),
        "digest": ("Every record that a node holds, and its digest.", digest_vectors()),
        "derived-guid": ("A root and a label, and the system object's GUID.", guid_vectors()),
        "idempotent-guid": (
            "A create that has an Idempotency-Key, and its object's GUID.",
            idempotent_guid_vectors(),
        ),
        "log": (
            "The newest log of a folder in hex, and where its snapshot ends. Its frames as arrays,"
            " and the length to which a boot cuts it.",
            log_vectors(),
        ),
    }
    return {
        name: {"version": VECTORS_VERSION, "description": description, "cases": cases}
        for name, (description, cases) in files.items()
    }


def _cases(function: Callable[[str], object], *inputs: str) -> list[Case]:
    cases: list[Case] = []
    for text in inputs:
        try:
            cases.append({"input": text, "output": function(text)})
        except DirectoryError as refusal:
            cases.append({"input": text, "error": refusal.code})
    return cases


def _samples(syntax: str) -> tuple[str, ...]:
    return edges.VALID_VALUES[syntax] + edges.INVALID_VALUES[syntax]


def _escaped(name: str) -> str:
    check_name(name)
    return escape_dn_value(name)


def _endpoint(text: str) -> Case:
    endpoint = parse_endpoint(text)
    return {"host": endpoint.host, "port": endpoint.port}


def _key(text: str) -> Case:
    key = parse_public_key(text)
    return {"algorithm": key.algorithm, "key": key.key.hex()}


def _merges(stamps: Iterable[Stamp]) -> list[Case]:
    atoms = [
        Atom(
            "",
            None,
            None if number % 3 == 0 else f"value {number}",
            None,
            False,
            version,
            at_us,
            origin,
            revocation=revocation,
        )
        for number, (revocation, version, at_us, origin) in enumerate(stamps)
    ]
    return [
        {
            "input": {"held": _atom(held), "incoming": _atom(incoming)},
            "output": "incoming" if supersedes(incoming, held) else "held",
        }
        for held, incoming in product(atoms, atoms)
    ]


def _atom(atom: Atom) -> Case:
    at = format_timestamp(atom.at_us)
    case = {"value": atom.value, "version": atom.version, "at": at, "origin": atom.origin}
    return {**case, "revocation": atom.revocation} if atom.revocation else case
