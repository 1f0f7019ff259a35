"""Allocating POSIX ids. They are drawn at random, so that cut-off nodes all but never collide."""

from typing import Final

from ud_proto.access.uniqueness import claimants
from ud_proto.directory.attributes import put_values
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import AttributeNotPermitted
from ud_proto.schema.standard import GID_NUMBER, UID_NUMBER
from ud_proto.steps import finish
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.store import Store

POSIX_IDS: Final = range(1_000_000, 2**31)


def allocate_ids(tx: Transaction, entry: Entry) -> None:
    """Fill in what is missing. A user without a primary group gets its own number as one."""
    ids = tx.store.ids
    if entry.class_id not in (ids["user"], ids["group"]):
        raise AttributeNotPermitted("only a user or a group is given POSIX ids")
    uid_number = None
    if entry.class_id == ids["user"]:
        uid_number = entry.value(ids[UID_NUMBER]) or _unused_id(tx)
        put_values(tx, entry, UID_NUMBER, [Value(uid_number)])
    gid_number = entry.value(ids[GID_NUMBER])
    if gid_number is None and uid_number and not claimants(tx.store, GID_NUMBER, uid_number):
        gid_number = uid_number
    put_values(tx, entry, GID_NUMBER, [Value(gid_number or _unused_id(tx))])


def posix_ids_of(store: Store, entry: Entry) -> tuple[str | None, str | None]:
    """Its user id and its group id."""
    return entry.value(store.ids[UID_NUMBER]), entry.value(store.ids[GID_NUMBER])


def _unused_id(tx: Transaction) -> str:
    """A tombstone's id counts as used: its files are still on somebody's disk."""
    store = tx.store
    definitions = map(store.schema.attribute_named, (UID_NUMBER, GID_NUMBER))
    indexes = [store.derived(Indexes).equality(definition) for definition in definitions]
    for index in indexes:
        finish(index.build())
    while True:
        drawn = str(POSIX_IDS[int.from_bytes(tx.entropy(8)) % len(POSIX_IDS)])
        if not any(index.get(drawn) for index in indexes):
            return drawn
