"""API keys: ``ul_``, the holder's GUID, the key's id and a secret, all in hex.

Each is one value of ``Std-apiKey`` under its random id, so it replicates and is revoked alone.
"""

import re
from collections.abc import Collection
from hmac import compare_digest
from typing import Final

from msgspec import Struct, json

from ud_proto.access.caller import SCOPE_LEVELS, Caller, Scope
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.principals import is_organisation
from ud_proto.access.rights import Rights
from ud_proto.access.writes import check_credentials, require
from ud_proto.auth.tokens import digest
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.repeats import repeat_removals
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import (
    AttributeNotPermitted,
    Forbidden,
    NoSuchObject,
    SyntaxViolation,
    TooLarge,
)
from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.schema.standard import API_KEY
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp

KEY_PREFIX: Final = "ul_"
MAX_KEYS_PER_HOLDER: Final = 1000
MAX_KEY_NAME_CHARS: Final = 200
MAX_KEY_COLLECTIONS: Final = 1000
# Anyone may make keys for itself, and every node stores them. So these bound one holder's: the
# text of those in force, and their number with the revoked ones that are still remembered.
MAX_KEY_BYTES_PER_HOLDER: Final = 1 << 20
MAX_REMEMBERED_KEYS: Final = 20_000

_HEX: Final = "([0-9a-f]{%d})"
_KEY_ID: Final = re.compile(_HEX % 16)
_KEY: Final = re.compile(KEY_PREFIX + "".join(_HEX % n for n in (8, 4, 4, 4, 12, 16, 48)))


class StoredKey(Struct, tag=1, tag_field="version"):
    hash: str
    scope: Scope
    name: str
    until_us: int
    collections: list[str] | None


_decode = json.Decoder(StoredKey).decode


def create_key(
    tx: Transaction,
    holder: Entry,
    scope: Scope,
    name: str = "",
    until_us: int = FOREVER_US,
    collections: Collection[str] | None = None,
) -> tuple[str, str]:
    """The key's id, and the key itself, which nothing can show again."""
    store = tx.store
    if tx.limits is not None:
        check_credentials(tx.limits, holder, Level.WRITE)
        if SCOPE_LEVELS[scope] > SCOPE_LEVELS[tx.limits.caller.scope]:
            raise Forbidden("a key cannot make one of a wider scope")
    surface = writable_class(store, holder).surface
    definition = store.schema.attribute_named(API_KEY)
    if definition.id not in surface and not is_organisation(store, holder):
        raise AttributeNotPermitted("only a user, or a group with a Std-handle, can hold keys")
    if until_us <= tx.at_us:
        raise SyntaxViolation("the key's expiry has already passed")
    if any(len(text) > MAX_KEY_NAME_CHARS for text in (name, *(collections or ()))):
        raise SyntaxViolation(f"a name or an id has at most {MAX_KEY_NAME_CHARS} characters")
    if len(collections or ()) > MAX_KEY_COLLECTIONS:
        raise TooLarge(f"a key is confined to at most {MAX_KEY_COLLECTIONS} collections")
    if len(holder.values(definition.id)) >= MAX_KEYS_PER_HOLDER:
        raise TooLarge(f"an account holds at most {MAX_KEYS_PER_HOLDER} keys: revoke one")
    key_id = tx.entropy(8).hex()
    key = KEY_PREFIX + holder.id.replace("-", "") + key_id + tx.entropy(24).hex()
    confined = None if collections is None else sorted(set(collections))
    stored = json.encode(StoredKey(digest(key).hex(), scope, name, until_us, confined)).decode()
    _check_room(tx, holder.slots(definition.id).values(), stored)
    tx.write(holder, [tx.value_atom(definition, key_id, stored, None, None)])
    return key_id, key


def _check_room(tx: Transaction, held: Collection[Atom], stored: str) -> None:
    texts = [stored, *(atom.value for atom in held if atom.value)]
    if sum(len(text.encode()) for text in texts) > MAX_KEY_BYTES_PER_HOLDER:
        raise TooLarge(
            f"an account's keys take at most {MAX_KEY_BYTES_PER_HOLDER >> 20} MiB with the "
            "collections that they name: revoke one, or name fewer"
        )
    if tx.limits is not None and len(held) >= MAX_REMEMBERED_KEYS:
        raise TooLarge(
            f"this account has had {MAX_REMEMBERED_KEYS:,} keys lately. Until the revoked ones are "
            "forgotten, only an admin of the root can make it another"
        )


def new_keys_expiry(maker: Caller, asked_us: int | None) -> int:
    """A key cannot make one that outlives it. Unless asked otherwise, the two end together."""
    if asked_us is None:
        return maker.until_us
    if asked_us > maker.until_us:
        raise Forbidden(
            f"your key expires at {format_timestamp(maker.until_us)}, and cannot make one that "
            "outlives it: give an earlier expiry, or sign in with a password"
        )
    return asked_us


def revoke_key(tx: Transaction, holder: Entry, key_id: str) -> None:
    """Any key may revoke itself."""
    if tx.limits is not None:
        caller = tx.limits.caller
        if (caller.principal, caller.key_id) != (holder.id, key_id):
            check_credentials(tx.limits, holder, Level.WRITE)
    writable_class(tx.store, holder)
    definition = tx.store.schema.attribute_named(API_KEY)
    previous = holder.atom(definition.id, key_id)
    if previous is None or previous.value is None:
        slots = [key_id] if _KEY_ID.fullmatch(key_id) else []
        tx.record_and_refuse(
            lambda: tx.write(holder, repeat_removals(tx, holder, definition, slots)),
            NoSuchObject(f"{holder.id} has no key with this id. One that arrives stays revoked"),
        )
    tx.write(holder, [tx.value_atom(definition, key_id, None, None, previous)])


def list_keys(rights: Rights, holder: Entry) -> list[tuple[int, str, StoredKey]]:
    """Each key's time of creation, id and terms, the oldest first."""
    if holder.id != rights.caller.principal and not rights.is_root_admin:
        require(rights, Level.WRITE, holder)
    atoms = holder.slots(rights.store.ids[API_KEY]).values()
    return sorted((a.at_us, a.key or "", _decode(a.value)) for a in atoms if a.value)


def stored_key(store: Store, holder: Entry, key_id: str) -> StoredKey | None:
    atom = holder.atom(store.ids[API_KEY], key_id)
    return _decode(atom.value) if atom and atom.value else None


def key_caller(store: Store, key: str) -> Caller | None:
    """Who the key stands for, if it is one that was made and not revoked."""
    if (match := _KEY.fullmatch(key)) is None:
        return None
    holder, key_id = store.alive("-".join(match.group(1, 2, 3, 4, 5))), match[6]
    stored = stored_key(store, holder, key_id) if holder else None
    if holder is None or stored is None or not compare_digest(stored.hash, digest(key).hex()):
        return None
    collections = None if stored.collections is None else frozenset(stored.collections)
    by_organisation = holder.class_id == store.ids["group"]
    return Caller(
        "key",
        holder.id,
        stored.scope,
        key_id,
        by_organisation,
        collections,
        until_us=stored.until_us,
    )
