"""Keeping an admin of the root who can sign in, unless the caller confirms that none is wanted."""

from collections.abc import Container
from heapq import heappop, heappush

from ud_proto.access.account_status import active_from, active_until
from ud_proto.access.effective_grants import FOREVER_US, lasts_until
from ud_proto.access.epoch import Epoch
from ud_proto.access.principals import login_of
from ud_proto.clock import US_PER_SECOND
from ud_proto.errors import LastAdmin
from ud_proto.schema.levels import Level
from ud_proto.schema.policies import GRANT_ATTRIBUTES
from ud_proto.schema.standard import PASSWORD
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp


class LastAdminGuard:
    """Derived from a store. ``arm`` it before a write, and ``check`` before that is final.

    It judges the result and not the operation, so no way of losing an admin has to be listed.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._epoch = store.derived(Epoch)
        self._armed_in = self._armed_s = -1
        self._before: tuple[int, Entry | None] = 0, None

    def arm(self, now_us: int) -> "LastAdminGuard":
        # An account's start date can pass without any write.
        if self._armed_in != self._epoch.number or self._armed_s != now_us // US_PER_SECOND:
            self._armed_in, self._armed_s = self._epoch.number, now_us // US_PER_SECOND
            self._before = _longest_serving(self._store, now_us, ())
        return self

    def check(self, now_us: int, leaving: Container[str] = ()) -> None:
        """``leaving`` are about to go by a write that cannot be undone. Raises ``LastAdmin``."""
        before_us, admin = self._before
        if admin is None:
            return
        if self._armed_in == self._epoch.number and not leaving:
            return
        after_us, _ = _longest_serving(self._store, now_us, leaving)
        if after_us < before_us:
            when = f" after {format_timestamp(after_us)}" if after_us > now_us else ""
            raise LastAdmin(
                f"this takes away the last admin who can sign in, {self._store.tree.path(admin)}: "
                f"nobody could sign in to administer the directory{when}"
            )


def _longest_serving(
    store: Store, now_us: int, without: Container[str]
) -> tuple[int, Entry | None]:
    """Until when some admin of the root can sign in, and which one."""
    ids, root = store.ids, store.alive(store.state.domain_id)
    best: tuple[int, Entry | None] = now_us, None
    # The longest-lived chains first, so the search ends at the first admin that has no end date.
    queue, seen = [(-FOREVER_US, root.id)] if root else [], set[str]()
    while queue and -queue[0][0] > best[0]:
        negated_us, guid = heappop(queue)
        if guid in seen or guid in without or (entry := store.alive(guid)) is None:
            continue
        seen.add(guid)
        if entry is root or entry.class_id == ids["group"]:
            attribute = GRANT_ATTRIBUTES[Level.ADMIN] if entry is root else "member"
            for atom in entry.references(ids[attribute]).values():
                if atom.value:
                    heappush(queue, (max(negated_us, -lasts_until(store, atom)), atom.value))
        elif (
            entry.value(ids[PASSWORD])
            and login_of(store, entry)
            and active_from(store, entry) <= now_us
        ):
            until_us = min(-negated_us, active_until(store, entry))
            best = (until_us, entry) if until_us > best[0] else best
    return best
