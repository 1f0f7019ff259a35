"""Counting the failures at each account, whatever address they come from.

Each node counts its own. The lockout that they lead to is a value on the account, and replicates.
"""

from itertools import islice
from typing import Final, NamedTuple

from ud_proto.access.account_status import locked_until
from ud_proto.access.sign_in_policy import SignInPolicy
from ud_proto.access.writes import check_credentials, require
from ud_proto.auth.account_values import write_value
from ud_proto.auth.throttle import Throttled
from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError, NotReady, RollbackQuarantine, StorageFailed
from ud_proto.schema.levels import Level
from ud_proto.schema.sign_in import LOCKED_UNTIL, TOTP
from ud_proto.schema.standard import PASSWORD
from ud_proto.store.entry import Entry
from ud_proto.syntax import format_timestamp

_FORGIVEN_AFTER_US: Final = 3600 * US_PER_SECOND
# Whoever guesses at codes has the password, so this limit holds without any policy. At about a
# hundred guesses a day, a six-digit code lasts some ten years.
FREE_WRONG_CODES: Final = 5
_LONGEST_CODE_WAIT_US: Final = 15 * 60 * US_PER_SECOND
_LOCKS_PER_WRITE: Final = 200  # so that a backlog holds up no reader


class _CodesThrottled(Throttled):
    def __str__(self) -> str:
        return f"throttled after too many wrong codes: try again in {self.retry_after_s} s"


class _Run(NamedTuple):
    """Failures with no success between them."""

    since: object  # the stamps of the values whose change starts a new one
    failures: int = 0
    last_us: int = 0
    of_factors: int = 0  # those of the failures that came after the right password
    locked_until_us: int = 0  # counts only until the node has written it


class Lockout:
    """It holds at most two small records for each account that exists."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._failures: dict[str, _Run] = {}
        self._wrong_codes: dict[str, _Run] = {}
        self._unwritten: dict[str, None] = {}  # the accounts whose lockout is only in memory

    def is_locked(self, entry: Entry, now: Now) -> bool:
        unwritten_us = self._failure_run(entry).locked_until_us
        return max(locked_until(self._node.store, entry), unwritten_us) > now.wall_us

    def failed(self, entry: Entry, policy: SignInPolicy, now: Now, is_of_factor: bool) -> None:
        if policy.lockout_failures is None or self.is_locked(entry, now):
            return
        run = self._failure_run(entry)
        if now.monotonic_us - run.last_us > _FORGIVEN_AFTER_US:
            run = _Run(run.since)
        failures, of_factors = run.failures + 1, run.of_factors + is_of_factor
        self._failures[entry.id] = _Run(run.since, failures, now.monotonic_us, of_factors)
        if failures >= policy.lockout_failures:
            until_us = now.wall_us + policy.lockout_seconds * US_PER_SECOND
            self._failures[entry.id] = _Run(run.since, locked_until_us=until_us)
            self._unwritten[entry.id] = None
            self.write_locks(now)

    def write_locks(self, now: Now) -> None:
        """Call every second or so, for those reached while the node took no writes."""
        if self._node.writes_held:
            return
        for guid in [*islice(self._unwritten, _LOCKS_PER_WRITE)]:
            entry = self._node.store.alive(guid)
            # An unlock or a new password since then has started a new run.
            if entry and (until_us := self._failure_run(entry).locked_until_us) > now.wall_us:
                try:
                    with self._node.transaction(now, action="lock-out") as tx:
                        write_value(tx, entry, LOCKED_UNTIL, format_timestamp(until_us))
                except (StorageFailed, RollbackQuarantine, NotReady):
                    return
                except DirectoryError:
                    pass  # no later try would fare better, so it holds on this node alone
            del self._unwritten[guid]

    def succeeded(self, entry: Entry, *, with_second_factor: bool) -> None:
        """The password alone does not forgive wrong codes, or it would buy more guesses."""
        run = self._failures.pop(entry.id, None)
        if with_second_factor:
            self._wrong_codes.pop(entry.id, None)
        elif run and run.of_factors:
            self._failures[entry.id] = run._replace(failures=run.of_factors)

    def check_code_allowed(self, entry: Entry, now: Now) -> None:
        """Raises ``Throttled``."""
        run = self._code_run(entry)
        if run.failures >= FREE_WRONG_CODES:
            wait_us = US_PER_SECOND << min(run.failures - FREE_WRONG_CODES, 16)
            free_at_us = run.last_us + min(wait_us, _LONGEST_CODE_WAIT_US)
            if free_at_us > now.monotonic_us:
                raise _CodesThrottled(free_at_us - now.monotonic_us)

    def wrong_code(self, entry: Entry, now: Now) -> None:
        run = self._code_run(entry)
        self._wrong_codes[entry.id] = _Run(run.since, run.failures + 1, now.monotonic_us)

    def _failure_run(self, entry: Entry) -> _Run:
        """A new password, a lockout or an unlock, on any node, starts a new one."""
        ids = self._node.store.ids
        password, lock = entry.atom(ids[PASSWORD]), entry.atom(ids[LOCKED_UNTIL])
        since = password and password.version, lock and lock.stamp
        return _run_since(self._failures.get(entry.id), since)

    def _code_run(self, entry: Entry) -> _Run:
        """Only a change of the secret starts a new one. If a new password or an unlock did, the
        right to reset would buy guesses without end, and so get past the second factor too."""
        secret = entry.atom(self._node.store.ids[TOTP])
        return _run_since(self._wrong_codes.get(entry.id), secret and secret.stamp)


def _run_since(run: _Run | None, since: object) -> _Run:
    return run if run and run.since == since else _Run(since)


def unlock(tx: Transaction, entry: Entry) -> None:
    """Ends a lockout, and makes each node forget the failures that lead to one."""
    if tx.limits is not None:
        require(tx.limits, Level.RESET, entry)  # or an open session could guess on at its password
        check_credentials(tx.limits, entry, Level.RESET)
    write_value(tx, entry, LOCKED_UNTIL, None)
