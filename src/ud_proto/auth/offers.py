"""What a node has offered to a caller and expects back soon: a TOTP secret, or a challenge."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Final

from ud_proto.auth.tokens import has_passed, later
from ud_proto.clock import US_PER_SECOND, Now

OFFER_LIFETIME_US: Final = 15 * 60 * US_PER_SECOND
# Each costs its caller a password hash, so a node can hardly make more within a lifetime.
_MAX_OFFERS: Final = 50_000


class Offers:
    def __init__(self) -> None:
        self._open: OrderedDict[Hashable, tuple[str, Now]] = OrderedDict()  # the oldest first

    def put(self, key: Hashable, offer: str, now: Now) -> None:
        self.drop(key)
        self._open[key] = offer, later(now, OFFER_LIFETIME_US)
        while len(self._open) > _MAX_OFFERS or has_passed(next(iter(self._open.values()))[1], now):
            self._open.popitem(last=False)

    def get(self, key: Hashable, now: Now) -> str | None:
        found = self._open.get(key)
        return None if found is None or has_passed(found[1], now) else found[0]

    def drop(self, key: Hashable) -> None:
        self._open.pop(key, None)
