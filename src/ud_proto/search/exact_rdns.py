"""RDNs that a native name cannot spell: ``cn=/home``, ``cn=ssh+ipServiceProtocol=tcp``, or one
whose value a sibling already has as its name.

Such an entry stores its RDN, and takes one of a few names that follow from it. The stored RDN
counts only while the entry has such a name. So the tree finds it with no index, a native rename
ends it, and a merge that gives two entries one RDN is an ordinary name conflict.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Final

from ud_proto.errors import InvalidName
from ud_proto.naming import MAX_NAME_BYTES, Rdn, check_name, parse_dn
from ud_proto.naming.preparation import caseless_key
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.matching import rdn_key

MAX_RDN_CHARS: Final = 4096


def legal_name(text: str) -> str:
    """The nearest thing to the text that an object can be called."""
    try:
        check_name(text)
    except InvalidName:
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text).replace("/", "-").strip()
        return _shortened(text, MAX_NAME_BYTES) or "unnamed"
    return text


def _shortened(text: str, size: int) -> str:
    return text.encode(errors="ignore")[:size].decode(errors="ignore").strip()


def is_plain(rdn: Rdn) -> bool:
    """Whether a name and a type can say all of it."""
    return not rdn.others and legal_name(rdn.value) == rdn.value


def names_for(rdn: Rdn) -> Iterator[str]:
    """The names that an entry with this RDN may have, the best first."""
    first, *others = sorted((usual_type(type_), value) for type_, value in (rdn[:2], *rdn.others))
    yield (name := legal_name(first[1]))
    stem = _shortened(name, MAX_NAME_BYTES - 55)
    yield f"{stem} ({_shortened(legal_name(others[0][1] if others else first[0]), 40)})"
    yield f"{stem} ({sha256(ascii(rdn_key(rdn)).encode()).hexdigest()[:8]})"


@lru_cache(maxsize=1024)
def exact_rdn(stored: str, name: str) -> Rdn | None:
    """The stored RDN of an entry with this name, if it counts."""
    try:
        rdns = parse_dn(stored) if len(stored) <= MAX_RDN_CHARS else []
    except InvalidName:
        return None
    counts = len(rdns) == 1 and caseless_key(name) in map(caseless_key, names_for(rdns[0]))
    return rdns[0] if counts else None
