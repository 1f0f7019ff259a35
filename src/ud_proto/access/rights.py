"""One caller's rights at one moment, and the one check of which entries and attributes it sees."""

from collections.abc import Iterable, Iterator
from typing import Final

from ud_proto.access.caller import SCOPE_LEVELS, Caller, Requirement
from ud_proto.access.effective_grants import FOREVER_US, Grant, effective_grants
from ud_proto.errors import EnrolmentRequired, Forbidden, PasswordChangeRequired
from ud_proto.merge import STRUCTURAL
from ud_proto.schema.levels import Level
from ud_proto.store.attribute_settings import AttributeSettings
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_UNMET: Final = {
    "second-factor": (
        Forbidden,
        "the account has a second factor, so the password alone carries no rights: "
        "use the console, `ud` or an API key",
    ),
    "password-change": (PasswordChangeRequired, "your password must be changed first"),
    "enrolment": (EnrolmentRequired, "a policy requires a second factor: add one first"),
}


class Rights:
    """From ``Accounts.rights``. Ask again after every wait, since grants and accounts change."""

    def __init__(
        self, store: Store, caller: Caller, now_us: int, unmet: Requirement | None = None
    ) -> None:
        self.unmet = unmet  # until it is met, the caller can only read its own entry
        self.store = store
        self.caller = caller
        self.at_us = now_us
        # The GUID of the entry that the caller can read as its own.
        self.principal = None if caller.records_only else caller.principal
        held = effective_grants(store, [caller.principal] if caller.principal else (), now_us)
        if unmet:
            held = held._replace(grants=[], openings={})
        self.memberships = held.memberships  # the principal and its groups, each until when
        self.reached_from = held.reached_from
        self.openings = held.openings
        self.grants: dict[str, list[Grant]] = {}  # by container
        for grant in held.grants:
            self.grants.setdefault(grant.container.id, []).append(grant)
        self._granted = frozenset(self.grants if self.principal else ())
        self._lineages, self._displaced = store.tree.lineages, store.tree.displaced
        # The first moment at which something here expires.
        self.until_us = min(
            (
                FOREVER_US,
                *held.memberships.values(),
                *held.openings.values(),
                *(grant.until_us for grant in held.grants),
            )
        )
        # The most that the credential allows, whatever is granted.
        self.ceiling = Level.NONE if caller.records_only else SCOPE_LEVELS[caller.scope]
        if unmet:
            self.ceiling = Level.READ
        on_root = [grant.level for grant in self.grants.get(store.state.domain_id, ())]
        # Whatever the key's scope, which the two flags below do take into account.
        self.root_level = (
            Level.ADMIN if caller.via == "admin-token" else max(on_root, default=Level.NONE)
        )
        self._level_everywhere = min(self.root_level, self.ceiling)
        self.reads_all = self._level_everywhere >= Level.READ
        self.is_root_admin = self._level_everywhere is Level.ADMIN
        # The GUIDs of the attributes that are hidden from it, on entries other than its own.
        self.hidden: frozenset[str] = frozenset()
        self._hidden_on_own = self.hidden
        if not self.is_root_admin and (settings := store.derived(AttributeSettings)).hidden:
            closed = settings.hidden.difference(self.openings if self.ceiling else ())
            self.hidden = settings.with_carriers(closed)
            self._hidden_on_own = settings.with_carriers(closed - settings.self_service)
        self.sees_all = self.reads_all and not self.hidden

    def check_met(self, unless: Requirement | None = None) -> None:
        """Raises a ``Forbidden`` that says what the caller has to do first."""
        if self.unmet is not None and self.unmet != unless:
            refusal, message = _UNMET[self.unmet]
            raise refusal(message)

    def can_read(self, entry: Entry) -> bool:
        """If not, the entry does not exist for this caller."""
        if self.reads_all:
            return True
        # A search asks this of every entry. Outside /LostAndFound, the lineage is the inheritance.
        above: Iterable[str] = self._lineages[entry.parent]
        if self._displaced and (
            entry.id in self._displaced or self.store.tree.lost_and_found in above
        ):
            return entry.id == self.principal or not self._granted.isdisjoint(
                self.inheritance(entry)
            )
        if not self._granted.isdisjoint(above):
            return True
        return entry.id in self._granted or entry.id == self.principal

    def can_name(self, entry: Entry) -> bool:
        """Whether it may show as a reference: all that is readable, and the caller's groups."""
        return self.can_read(entry) or (entry.id in self.memberships and self.principal is not None)

    def can_see(self, attribute: str, entry: Entry) -> bool:
        """Whether an attribute, by its GUID, exists for this caller on an entry that it can read.

        Whatever shows a value, or that one was written, asks this first. One that the schema
        lacks counts as hidden, since its definition may say so. Secrets are a separate matter:
        ``is_secret_attribute`` keeps their values from everyone.
        """
        if self.is_root_admin:
            return True
        is_known = attribute in self.store.schema.attributes or attribute in STRUCTURAL
        return is_known and attribute not in self.hidden_on(entry)

    def hidden_on(self, entry: Entry) -> frozenset[str]:
        """The schema's attributes that ``can_see`` denies, for taking them all out at once."""
        return self._hidden_on_own if entry.id == self.principal else self.hidden

    def holds(self, level: Level, entry: Entry, until_us: int = 0) -> bool:
        """Whether the caller may use this right on the entry, and keeps it until then."""
        if level <= self._level_everywhere and (self.is_root_admin or not until_us):
            return True
        if level <= self.ceiling:
            for guid in self.inheritance(entry):
                for grant in self.grants.get(guid, ()):
                    if grant.level >= level and grant.until_us >= until_us:
                        return True
        return False

    def granted_on(self, entry: Entry) -> Level:
        """The principal's highest right on the entry, whatever the key's scope."""
        return max((self.root_level, *(grant.level for grant in self.grants_over(entry))))

    def grants_over(self, entry: Entry) -> Iterator[Grant]:
        """The principal's grants that reach the entry, nearest first."""
        for guid in self.inheritance(entry):
            yield from self.grants.get(guid, ())

    def inheritance(self, entry: Entry) -> Iterator[str]:
        return inheritance(self.store, entry)


def inheritance(store: Store, entry: Entry) -> Iterator[str]:
    """The entry and its ancestors. An orphan skips /LostAndFound and goes to the root."""
    tree, root_id = store.tree, store.state.domain_id
    for step in tree.lineage(entry):
        if step.id != root_id:
            yield step.id
        if step.id in tree.displaced:
            break
    yield root_id
