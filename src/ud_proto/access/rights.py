"""One caller's rights at one moment, and the one check of what it can read."""

from collections.abc import Iterator

from ud_proto.access.caller import SCOPE_LEVELS, Caller
from ud_proto.access.effective_grants import FOREVER_US, Grant, effective_grants
from ud_proto.schema.levels import Level
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store


class Rights:
    """From ``Accounts.rights``. Ask again after every wait, since grants and accounts change."""

    def __init__(self, store: Store, caller: Caller, now_us: int) -> None:
        self.store = store
        self.caller = caller
        self.at_us = now_us
        # The GUID of the entry that the caller can read as its own.
        self.principal = None if caller.records_only else caller.principal
        held = effective_grants(store, [caller.principal] if caller.principal else (), now_us)
        self.memberships = held.memberships  # the principal and its groups, each until when
        self.reached_from = held.reached_from
        self.grants: dict[str, list[Grant]] = {}  # by container
        for grant in held.grants:
            self.grants.setdefault(grant.container.id, []).append(grant)
        # The first moment at which something here expires.
        self.until_us = min(
            (FOREVER_US, *held.memberships.values(), *(grant.until_us for grant in held.grants))
        )
        self._ceiling = Level.NONE if caller.records_only else SCOPE_LEVELS[caller.scope]
        on_root = [grant.level for grant in self.grants.get(store.state.domain_id, ())]
        # Whatever the key's scope, which the two flags below do take into account.
        self.root_level = (
            Level.ADMIN if caller.via == "admin-token" else max(on_root, default=Level.NONE)
        )
        self.reads_all = min(self.root_level, self._ceiling) >= Level.READ
        self.is_root_admin = min(self.root_level, self._ceiling) is Level.ADMIN

    def can_read(self, entry: Entry) -> bool:
        """If not, the entry does not exist for this caller."""
        if self.reads_all or entry.id == self.principal:
            return True
        if self.principal is None:
            return False
        # A search asks this of every entry, so live ones take ``inheritance`` unrolled.
        grants, entries, displaced = self.grants, self.store.entries, self.store.tree.displaced
        step: Entry | None = entry
        while step is not None and step.stage is Stage.ALIVE:
            if step.id in grants:
                return True
            if step.id in displaced:
                return False
            step = entries.get(step.parent or "")
        return step is not None and any(guid in grants for guid in self.inheritance(step))

    def can_name(self, entry: Entry) -> bool:
        """Whether it may show as a reference: all that is readable, and the caller's groups."""
        return self.can_read(entry) or (entry.id in self.memberships and self.principal is not None)

    def holds(self, level: Level, entry: Entry, until_us: int = 0) -> bool:
        """Whether the caller may use this right on the entry, and keeps it until then."""
        return self.is_root_admin or (
            level <= self._ceiling
            and any(g.level >= level and g.until_us >= until_us for g in self.grants_over(entry))
        )

    def granted_on(self, entry: Entry) -> Level:
        """The principal's highest right on the entry, whatever the key's scope."""
        return max((self.root_level, *(grant.level for grant in self.grants_over(entry))))

    def grants_over(self, entry: Entry) -> Iterator[Grant]:
        """The principal's grants that reach the entry, nearest first."""
        for guid in self.inheritance(entry):
            yield from self.grants.get(guid, ())

    def inheritance(self, entry: Entry) -> Iterator[str]:
        """The entry and its ancestors. An orphan skips /LostAndFound and goes to the root."""
        tree, root_id = self.store.tree, self.store.state.domain_id
        for step in tree.lineage(entry):
            if step.id != root_id:
                yield step.id
            if step.id in tree.displaced:
                break
        yield root_id
