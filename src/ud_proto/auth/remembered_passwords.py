"""Passwords that were verified a moment ago, so that an application's next bind needs no Argon2.

Each is held as a keyed hash, in memory only, and counts only for the network that it came from.
"""

from collections.abc import Sequence
from hashlib import blake2b
from hmac import compare_digest
from typing import Final

from attrs import define

from ud_proto.clock import US_PER_SECOND, Entropy
from ud_proto.merge import Atom
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

# From the verifying, however often it is used. So a busy account costs one hash a minute.
REMEMBERED_FOR_US: Final = 60 * US_PER_SECOND
# More than can be verified in that time.
_MAX_REMEMBERED: Final = 20_000


@define
class _Remembered:
    tag: bytes
    until_us: int  # monotonic
    is_owed_a_hash: bool = False


class RememberedPasswords:
    """Derived from a store. Any change to an account, from any node, forgets its password."""

    def __init__(self, store: Store) -> None:
        self._key = b""
        self._by_account: dict[str, dict[str, _Remembered]] = {}  # and then by network
        store.observers.append(self._observe)

    def __len__(self) -> int:
        return len(self._by_account)

    def judge(self, account: str, network: str, password: bytes, now_us: int) -> bool | None:
        """Whether it is the account's password. None if that is not remembered.

        An answer that does not come at once tells a guesser as much as a refusal. So after a
        wrong password this judges no other until ``note_hash``.
        """
        held = self._by_account.get(account, {}).get(network)
        if held is None or held.until_us <= now_us or held.is_owed_a_hash:
            return None
        held.is_owed_a_hash = not compare_digest(held.tag, self._tag(account, password))
        return not held.is_owed_a_hash

    def note_hash(self, account: str, network: str) -> None:
        """A bind that ``judge`` was asked about has now paid in full."""
        if held := self._by_account.get(account, {}).get(network):
            held.is_owed_a_hash = False

    def remember(
        self, account: str, network: str, password: bytes, now_us: int, entropy: Entropy
    ) -> None:
        self._key = self._key or entropy(32)
        if len(self._by_account) >= _MAX_REMEMBERED:
            self._by_account.clear()
        held = _Remembered(self._tag(account, password), now_us + REMEMBERED_FOR_US)
        self._by_account.setdefault(account, {})[network] = held

    def forget_old(self, now_us: int) -> None:
        """For a driver to call now and then, so that memory holds no hash that is of no use."""
        for account, networks in list(self._by_account.items()):
            for network in [key for key, held in networks.items() if held.until_us <= now_us]:
                del networks[network]
            if not networks:
                del self._by_account[account]

    def _tag(self, account: str, password: bytes) -> bytes:
        return blake2b(account.encode() + password, key=self._key, digest_size=32).digest()

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        self._by_account.pop(entry.id, None)
