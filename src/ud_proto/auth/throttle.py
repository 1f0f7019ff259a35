"""Slowing down failed logins. All is counted by address, so a stranger slows only itself.

An application is one address for all its users. So an attempt is never refused only for what was
tried under other logins.
"""

from collections import OrderedDict
from collections.abc import Callable
from ipaddress import IPv6Address, ip_network
from typing import Final, TypeVar

from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import RateLimited
from ud_proto.naming import MAX_NAME_BYTES
from ud_proto.naming.preparation import caseless_key

K = TypeVar("K")
V = TypeVar("V")

# One address, one login: some typing mistakes are free, and then each wait is twice the last.
FREE_FAILURES: Final = 5
# Short, since everyone behind one application shares its address.
LONGEST_WAIT_US: Final = 30 * US_PER_SECOND
FORGIVEN_AFTER_US: Final = 3600 * US_PER_SECOND
# One address, any logins: a burst that an office or an application stays under, then one a second.
ADDRESS_BURST: Final = 100
# The failures that each login is allowed even so. Spraying gets this many an hour for each account.
SPARED_FAILURES: Final = 2
# A flood must not fill the log: one line a minute for an address, and a few addresses a second.
REPORT_EVERY_US: Final = 60 * US_PER_SECOND
_BETWEEN_REPORTS_US: Final = US_PER_SECOND // 5
# Some megabytes for each table.
_MAX_REMEMBERED: Final = 50_000

Source = tuple[str, str]
"""A network and a login."""


class Throttled(RateLimited):
    def __init__(self, wait_us: int) -> None:
        self.retry_after = self.retry_after_s = -(-wait_us // US_PER_SECOND)
        super().__init__(
            "throttled after too many failed logins under this name from this address, so this "
            f"attempt was not judged: try again in {self.retry_after_s} s"
        )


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
    """One for all the spellings that would find a login. Whether it exists plays no part."""
    return network_of(address), caseless_key(login)[: 4 * MAX_NAME_BYTES]


class Throttle:
    def __init__(self) -> None:
        self.refusals = 0
        # Given a line for the driver's log. It holds no login, since that is often a password.
        self.on_report: Callable[[str], None] = lambda line: None
        self._failures: OrderedDict[Source, tuple[int, int]] = OrderedDict()  # count, last time
        self._owed_until: OrderedDict[str, int] = OrderedDict()  # each failure adds a second
        # Those that have succeeded, which the address's limit never applies to.
        self._familiar: OrderedDict[Source, None] = OrderedDict()
        self._reported: OrderedDict[tuple[str, str], int] = OrderedDict()  # by network and text
        self._quiet_until_us = 0

    def check(self, attempt: Source, now_us: int) -> None:
        """Raises ``Throttled``."""
        count, last_us = self._recent_failures(attempt, now_us)
        free_at_us = now_us
        if count >= FREE_FAILURES:
            wait_us = US_PER_SECOND << min(count - FREE_FAILURES, 16)
            free_at_us = last_us + min(wait_us, LONGEST_WAIT_US)
        if count >= SPARED_FAILURES and attempt not in self._familiar:
            free_at_us = max(free_at_us, self._address_free_at(attempt[0], now_us))
        if free_at_us > now_us:
            self.refusals += 1
            self._report(attempt[0], "a login that keeps failing is being throttled", now_us)
            raise Throttled(free_at_us - now_us)

    def failed(self, attempt: Source, now_us: int) -> None:
        network = attempt[0]
        _remember(self._failures, attempt, (self._recent_failures(attempt, now_us)[0] + 1, now_us))
        owed_us = max(self._owed_until.get(network, now_us) - now_us, 0) + US_PER_SECOND
        # Capped, so that the limit lifts as soon as a flood ends.
        _remember(self._owed_until, network, now_us + min(owed_us, ADDRESS_BURST * US_PER_SECOND))
        if self._address_free_at(network, now_us) > now_us:
            text = f"over {ADDRESS_BURST} logins have failed, so repeated ones are being throttled"
            self._report(network, text, now_us)

    def succeeded(self, attempt: Source) -> None:
        self._failures.pop(attempt, None)
        _remember(self._familiar, attempt, None)

    def _recent_failures(self, attempt: Source, now_us: int) -> tuple[int, int]:
        count, last_us = self._failures.get(attempt, (0, now_us))
        return 0 if now_us - last_us > FORGIVEN_AFTER_US else count, last_us

    def _address_free_at(self, network: str, now_us: int) -> int:
        return self._owed_until.get(network, now_us) - (ADDRESS_BURST - 1) * US_PER_SECOND

    def _report(self, network: str, text: str, now_us: int) -> None:
        if now_us >= max(self._quiet_until_us, self._reported.get((network, text), 0)):
            _remember(self._reported, (network, text), now_us + REPORT_EVERY_US)
            self._quiet_until_us = now_us + _BETWEEN_REPORTS_US
            self.on_report(f"sign-ins from {network!r}: {text}")


def _remember(table: OrderedDict[K, V], key: K, value: V) -> None:
    table[key] = value
    table.move_to_end(key)
    if len(table) > _MAX_REMEMBERED:
        table.popitem(last=False)
