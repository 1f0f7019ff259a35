"""The shapes in which the base and standard definitions are written down."""

from collections.abc import Callable
from enum import Enum
from typing import Final

from msgspec import Struct

from ud_proto.schema.levels import Level


class Unique(Enum):
    """Among which live objects no two may hold the same value: all, or those of one class."""

    EVERYWHERE = None
    AMONG_USERS = "user"
    AMONG_GROUPS = "group"


class RevokedBy(Enum):
    """Which writes to an attribute take access away, and so beat those made meanwhile."""

    REMOVAL = "removal"
    TRUE = "true"
    FALSE = "false"
    EARLIER_TIME = "earlier-time"  # setting an end date, unless that extends it
    LATER_TIME = "later-time"  # setting a start date, unless that brings it forward
    SOMEONE_ELSE = "someone-else"  # any write but the account's own


class Policy(Struct, frozen=True, kw_only=True):
    """What is special about a built-in attribute. It is part of the code, and is never stored."""

    # Values
    check: Callable[[str], object] | None = None  # raises SyntaxViolation for a new value
    unique: Unique | None = None
    # Write-only, and set through an endpoint of its own. The history keeps the keys of a set of
    # secrets, so each must be an id that says nothing of its value.
    secret: bool = False
    takes_hash: bool = False  # a secret that can also be written as a ready-made hash
    takes_secret: bool = False  # a secret that can also be written as it is, past ``check``
    latest_wins: bool = False  # versions follow the clock, so the later of two changes wins
    revoked_by: RevokedBy | None = None
    # Signing in writes it, which counts as no change to the object: not in the audit, the feed,
    # ``usnChanged`` or ``modifyTimestamp``.
    unaudited: bool = False
    # An import's notes to the next one. No file gives it, and no export or LDAP ``*`` has it.
    bookkeeping: bool = False

    # Rights
    root_admin_only: bool = False
    identity: bool = False  # whoever sets it can act as the principal, or decides who can
    names_source: bool = False  # it marks or describes an import's source: see ``import_marks``
    ties_to_source: bool = False  # a sync goes by it to tell which of its rows an object is
    grants: Level | None = None  # the right that it gives to the principals that it names
    bears_on_rights: bool = False  # implied by ``secret``, ``grants`` and ``ends_sign_ins``
    # Whether this value, at this time in microseconds, signs the account out everywhere.
    ends_sign_ins: Callable[[str, int], bool] | None = None
    loss_ends_sign_ins: bool = False  # as does removing or replacing any value of this one

    hidden: bool = False  # until an admin says otherwise
    self_service: bool = False  # likewise
    always_shown: bool = False  # the directory works by it, so it cannot be hidden
    is_setting: bool = False  # says who sees or sets an attribute; changes on its definition

    # LDAP
    adds_class: tuple[str, str] | None = None  # on objects of our class, it adds this LDAP class
    posix_id: bool = False  # of two holders, only one that had it earlier shows it
    shows_with_name: bool = False  # to a caller that knows the object by its name alone
    changes_dn: bool = False

    @property
    def may_be_hidden(self) -> bool:
        """Not where its values would show anyway, in what the directory does with them."""
        return not (
            self.always_shown
            or self.shows_with_name
            or self.secret
            or self.unique
            or self.grants
            or self.bears_on_rights
            or self.ends_sign_ins
            or self.is_setting
        )

    @property
    def may_be_self_service(self) -> bool:
        return self.may_be_hidden and not self.root_admin_only

    def claims(self, class_: str) -> bool:
        """Whether an object of this class must be a value's only holder."""
        return self.unique is not None and self.unique.value in (None, class_)


ORDINARY: Final = Policy()
# For a built-in that a later release installed. Its row is not here to say who may see or set it.
UNKNOWN_BUILT_IN: Final = Policy(secret=True, root_admin_only=True)


class Attribute(Struct, frozen=True):
    """``aliases`` are its LDAP names. ``facets`` lists the standard facets that provide it."""

    name: str
    syntax: str = "string"
    multi: bool = False
    caseless: bool = False
    aliases: tuple[str, ...] = ()
    legal_meta: tuple[str, ...] = ()
    facets: tuple[str, ...] = ()
    policy: Policy = ORDINARY


class Facet(Struct, frozen=True):
    name: str
    optional: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


class Class(Struct, frozen=True):
    name: str
    dn_prefix: str | None
    facets: tuple[str, ...]
    instantiable: bool = True


class Extension(Struct, frozen=True):
    name: str
    target_class: str
    facets: tuple[str, ...]


Definition = Attribute | Facet | Class | Extension
