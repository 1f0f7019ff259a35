"""Creating an object once, however often and on however many nodes the request is repeated.

Every node derives the same GUID from the request, so two creates merge into one object. The
caller and all that it asked for go into the GUID. So nobody can reach another's object with it,
or merge other values into an object that has since left their control.
"""

from hashlib import sha256
from typing import Final

from msgspec import json

from ud_proto.clock import US_PER_DAY
from ud_proto.directory.creation import Attributes, create
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import BadRequest, NameInUse, NotReady
from ud_proto.naming import new_guid, parse_guid
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.knobs import windows

# How far a key's own time may be from the node's. It allows for a client's clock.
KEY_LIFETIME_US: Final = US_PER_DAY


def check_key(tx: Transaction, text: str) -> str:
    """A key expires before its object can have been purged, or it could bring that GUID back."""
    key = parse_guid(text.strip('"'))
    if key is None or key[14] != "7":
        raise BadRequest("an idempotency key is a version 7 UUID")
    made_us = int(key[:8] + key[9:13], 16) * 1000
    if abs(made_us - tx.at_us) > min(KEY_LIFETIME_US, windows(tx.store).purge_us // 2):
        raise BadRequest("the idempotency key has expired, or the clock that made it is wrong")
    return key


def idempotent_guid(
    root: str, actor: str | None, key: str, parent: str, name: str, class_: str, given: Attributes
) -> str:
    """These bytes are part of the protocol, since every node must arrive at the same GUID."""
    values = {held: [(v.value, v.meta) for v in given[held]] for held in given}
    request = [root, actor, key, parent, name, class_, values]
    return new_guid(sha256(json.encode(request, order="sorted")).digest()[:16])


def create_once(
    tx: Transaction, key: str | None, parent: Entry, name: str, class_name: str, given: Attributes
) -> Entry:
    """With a ``key``, a repeat writes nothing and gives the object as it is now."""
    if key is None:
        return create(tx, parent, name, class_name, given)
    guid = idempotent_guid(
        tx.store.state.domain_id, tx.frame.actor, key, parent.id, name, class_name, given
    )
    if (entry := tx.store.entries.get(guid)) is None:
        return create(tx, parent, name, class_name, given, unused_guid=guid)
    if entry.stage is Stage.INCOMPLETE:
        raise NotReady("what this request created on another node is still arriving")
    if entry.stage is not Stage.ALIVE or (tx.limits and not tx.limits.can_read(entry)):
        raise NameInUse("this request was carried out before, and what it created has gone since")
    return entry
