"""Slowing down failed logins. All is counted by address, so a stranger slows only itself."""

from collections import OrderedDict
from ipaddress import IPv6Address, ip_network
from typing import Final, TypeVar

from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import RateLimited
from ud_proto.naming import MAX_NAME_BYTES, fold

K = TypeVar("K")
V = TypeVar("V")

# One address, one login: some typing mistakes are free, and then each wait is twice the last.
FREE_FAILURES: Final = 5
# Short, since everyone behind one application shares its address.
LONGEST_WAIT_US: Final = 30 * US_PER_SECOND
FORGIVEN_AFTER_US: Final = 3600 * US_PER_SECOND
# One address, any logins: a burst that an office or an application stays under, then one a second.
ADDRESS_BURST: Final = 100
# Some megabytes for each table.
_MAX_REMEMBERED: Final = 50_000

Source = tuple[str, str]
"""A network and a login."""


class Throttled(RateLimited):
    def __init__(self, wait_us: int) -> None:
        self.retry_after_s = -(-wait_us // US_PER_SECOND)
        super().__init__(f"too many failed logins: try again in {self.retry_after_s} s")


def network_of(address: str) -> str:
    """What a client is counted as. Whoever has one IPv6 address has its /64."""
    if ":" in address:
        try:
            parsed = IPv6Address(address)
            address = str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
        except ValueError:
            pass  # a proxy's own name for the client
    return address


def source(address: str, login: str) -> Source:
    """Whether the login exists plays no part."""
    return network_of(address), " ".join(fold(login[: 4 * MAX_NAME_BYTES]).split())


class Throttle:
    def __init__(self) -> None:
        self._failures: OrderedDict[Source, tuple[int, int]] = OrderedDict()  # count, last time
        self._owed_until: OrderedDict[str, int] = OrderedDict()  # each failure adds a second
        # Spared the address's limit, or a stranger at one application could stop all its users.
        self._familiar: OrderedDict[Source, None] = OrderedDict()

    def check(self, attempt: Source, now_us: int) -> None:
        """Raises ``Throttled``."""
        count, last_us = self._failures.get(attempt, (0, 0))
        free_at_us = now_us
        if count >= FREE_FAILURES:
            wait_us = US_PER_SECOND << min(count - FREE_FAILURES, 16)
            free_at_us = last_us + min(wait_us, LONGEST_WAIT_US)
        if attempt not in self._familiar and attempt[0] in self._owed_until:
            burst_us = (ADDRESS_BURST - 1) * US_PER_SECOND
            free_at_us = max(free_at_us, self._owed_until[attempt[0]] - burst_us)
        if free_at_us > now_us:
            raise Throttled(free_at_us - now_us)

    def failed(self, attempt: Source, now_us: int) -> None:
        count, last_us = self._failures.get(attempt, (0, now_us))
        count = 1 if now_us - last_us > FORGIVEN_AFTER_US else count + 1
        _remember(self._failures, attempt, (count, now_us))
        owed_until_us = max(self._owed_until.get(attempt[0], now_us), now_us) + US_PER_SECOND
        _remember(self._owed_until, attempt[0], owed_until_us)

    def succeeded(self, attempt: Source) -> None:
        self._failures.pop(attempt, None)
        _remember(self._familiar, attempt, None)


def _remember(table: OrderedDict[K, V], key: K, value: V) -> None:
    table[key] = value
    table.move_to_end(key)
    if len(table) > _MAX_REMEMBERED:
        table.popitem(last=False)
