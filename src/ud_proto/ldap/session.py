"""What the operations of one connection share: who is bound, the time, and the output."""

from contextlib import suppress
from enum import Enum
from typing import Final

from ud_proto.access.caller import Caller
from ud_proto.access.effective_grants import FOREVER_US
from ud_proto.access.rights import Rights
from ud_proto.access.uniqueness import is_withheld
from ud_proto.auth.accounts import Accounts
from ud_proto.auth.last_sign_in import note_last_sign_in
from ud_proto.auth.sign_in import Visitor
from ud_proto.clock import US_PER_DAY, Now
from ud_proto.directory.lookup import check_joined
from ud_proto.directory.transaction import Transaction
from ud_proto.errors import DirectoryError, StorageFailed, Unauthorized
from ud_proto.mapping.results import LdapError, Result
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import AWAIT_DURABLE, Steps
from ud_proto.store.entry import Entry


class Tls(Enum):
    UNAVAILABLE = "unavailable"
    OFFERED = "offered"  # through StartTLS
    ACTIVE = "active"


class SocketStep(Enum):
    """What a connection asks its driver to do with the socket, once the output so far is sent."""

    START_TLS = "run the server's side of a TLS handshake"
    CLOSE = "close the connection"


START_TLS: Final = SocketStep.START_TLS
CLOSE: Final = SocketStep.CLOSE


class LdapReadView(ReadView):
    """A POSIX id that another claimed first is withheld, or a host would take the two for one."""

    __slots__ = ()
    expands_groups = True

    def subject(self, entry: Entry) -> Subject | None:
        subject = ReadView.subject(self, entry)
        if subject is not None:
            for name in POSIX_ID_ATTRIBUTES:
                held = subject.values.get(self.ids[name])
                if held and is_withheld(self.store, entry, name, held[0]):
                    del subject.values[self.ids[name]]
        return subject


class LdapSession:
    def __init__(self, accounts: Accounts, client: str, loopback: bool, tls: Tls) -> None:
        self.accounts = accounts
        self.node = accounts.node
        self.client = client
        self.loopback = loopback
        self.tls = tls
        self.takes_fast_paths = True  # tests turn them off, to compare the answers
        self.caller: Caller | None = None
        # Set by a bind that failed for its password's age alone, and may still change it.
        self.expired_caller: Caller | None = None
        self.bound_us = 0  # the monotonic time of the last bind
        self.next_day_us = FOREVER_US  # from then on, call ``note_use`` before an operation
        self.confirms_last_admin = False  # by a control on the running operation
        self.now = Now(0, 0)  # moves on after each step
        self.output: list[bytes] = []
        # Between the pages of a sorted search: what was asked, and the GUIDs in order.
        self.sorted_search: tuple[object, list[str]] | None = None

    def clock(self) -> Now:
        return self.now

    def visitor(self) -> Visitor:
        return Visitor(self.client, "ldap", self.clock, self.confirms_last_admin)

    def rights(
        self,
        if_anonymous: Result = Result.INSUFFICIENT_ACCESS_RIGHTS,
        *,
        before_password_change: bool = False,
    ) -> Rights:
        """The bound account's, checked again. Ask anew after each step.

        An account that must change its password is refused, unless ``before_password_change``.
        """
        check_joined(self.node.store)
        if self.caller is None:
            raise LdapError(
                if_anonymous, "bind first: anonymous callers see only the root DSE and the schema"
            )
        try:
            rights = self.accounts.rights(self.caller, self.now)
        except Unauthorized:
            raise LdapError(
                Result.INVALID_CREDENTIALS,
                "the bound account has been disabled or deleted, or its credentials have changed: "
                "bind again",
            ) from None
        if rights.unmet == "password-change" and not before_password_change:
            rights.check_met()
        return rights

    def note_use(self) -> None:
        """Once a day, or an application that stays bound would look inactive."""
        if not self.node.writes_held:
            self.count_today()
            with suppress(LdapError, DirectoryError):
                if self.rights().caller.principal:
                    note_last_sign_in(self.node, self.own_entry(), self.now)

    def count_today(self) -> None:
        self.next_day_us = (self.now.wall_us // US_PER_DAY + 1) * US_PER_DAY

    def own_entry(self) -> Entry:
        """Call ``rights`` first."""
        assert self.caller is not None and self.caller.principal is not None
        return self.node.store.entries[self.caller.principal]

    def view(self, rights: Rights) -> ReadView:
        return LdapReadView(rights.store, None if rights.sees_all else rights, self.now.wall_us)

    def transaction(self, rights: Rights, action: str) -> Transaction:
        rights.check_met()
        tx = self.node.transaction(self.now, rights, action)
        tx.provenance.interface = "ldap"
        return tx.keeping_an_admin(self.confirms_last_admin)

    def durable(self) -> Steps[None]:
        if not (yield AWAIT_DURABLE):
            raise StorageFailed(self.node.storage_failure)
