"""Login tokens and one-time links. They live in one node's memory, and only as hashes."""

from base64 import urlsafe_b64encode
from collections import OrderedDict
from hashlib import sha256
from typing import Final, NamedTuple

from ud_proto.access.caller import Caller
from ud_proto.clock import US_PER_SECOND, Entropy, Now

LOGIN_LIFETIME_US: Final = 8 * 3600 * US_PER_SECOND
# Long enough to sign in and then do what one came for.
FRESH_LOGIN_US: Final = 15 * 60 * US_PER_SECOND
LINK_LIFETIME_US: Final = 15 * 60 * US_PER_SECOND
# Past this a principal's oldest token ends, so that nobody can crowd out another's.
MAX_TOKENS_PER_PRINCIPAL: Final = 1000


class Login(NamedTuple):
    """It ends by whichever clock gets there first: a wall clock can be set back."""

    caller: Caller
    ends: Now


def later(now: Now, by_us: int) -> Now:
    return Now(now.wall_us + by_us, now.monotonic_us + by_us)


def has_passed(moment: Now, now: Now) -> bool:
    return now.wall_us >= moment.wall_us or now.monotonic_us >= moment.monotonic_us


def digest(secret: str) -> bytes:
    """Secrets that we draw are too long to guess, so they need no slow hash."""
    return sha256(secret.encode(errors="replace")).digest()


class TokenTable:
    """Secrets that each stand for a ``Login``, and are good for at most ``lifetime_us``."""

    def __init__(self, prefix: str, lifetime_us: int) -> None:
        self._prefix = prefix
        self._lifetime_us = lifetime_us
        self._issued: OrderedDict[bytes, tuple[Login, Now]] = OrderedDict()  # oldest first
        self._by_principal: dict[str | None, dict[bytes, None]] = {}

    def __len__(self) -> int:
        return len(self._issued)

    def issue(self, login: Login, now: Now, entropy: Entropy) -> str:
        while self._issued and has_passed(next(iter(self._issued.values()))[1], now):
            self._drop(next(iter(self._issued)))
        secret = self._prefix + urlsafe_b64encode(entropy(33)).decode()
        self._issued[digest(secret)] = login, later(now, self._lifetime_us)
        siblings = self._by_principal.setdefault(login.caller.principal, {})
        siblings[digest(secret)] = None
        if len(siblings) > MAX_TOKENS_PER_PRINCIPAL:
            self._drop(next(iter(siblings)))
        return secret

    def find(self, secret: str, now: Now) -> Login | None:
        found = self._issued.get(digest(secret))
        if found is None or has_passed(found[1], now) or has_passed(found[0].ends, now):
            return None
        return found[0]

    def renew(self, secret: str, caller: Caller) -> None:
        """Make a token that exists stand for this caller, who has the same principal."""
        login, ends = self._issued[digest(secret)]
        self._issued[digest(secret)] = login._replace(caller=caller), ends

    def end(self, secret: str) -> None:
        if digest(secret) in self._issued:
            self._drop(digest(secret))

    def _drop(self, hashed: bytes) -> None:
        principal = self._issued.pop(hashed)[0].caller.principal
        del self._by_principal[principal][hashed]
        if not self._by_principal[principal]:
            del self._by_principal[principal]
