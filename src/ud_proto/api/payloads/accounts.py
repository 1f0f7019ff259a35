"""Signing in, credentials and rights."""

from typing import Any, Literal

from attrs import define, field

Scope = Literal["read", "write", "admin"]
Right = Literal["none", "reader", "resetter", "writer", "admin"]
# Until it is done, a login token is good for nothing else.
FirstStep = Literal["password-change", "enrolment"]


@define
class LoginRequest:
    """``code`` comes from the account's TOTP secret, or is one of its recovery codes.

    ``passkey`` is a ``PublicKeyCredential`` as JSON, in answer to ``POST /api/login/passkey``.
    """

    login: str
    password: str = field(repr=False)
    code: str | None = field(default=None, repr=False)
    passkey: dict[str, Any] | None = field(default=None, repr=False)


@define
class LoginReply:
    token: str = field(repr=False)
    expires_at: str
    must_first: FirstStep | None = None


@define
class LinkReply:
    """``path`` is the console's address, with the secret in its fragment."""

    secret: str = field(repr=False)
    path: str = field(repr=False)
    expires_at: str


@define
class LinkLoginRequest:
    secret: str = field(repr=False)


@define
class PasswordRequest:
    """``current`` is needed for your own. With ``mustChange`` it is only for choosing another."""

    password: str = field(repr=False)
    current: str | None = field(default=None, repr=False)
    must_change: bool = False


@define
class KeyRequest:
    """``expiry`` is RFC 3339. ``collections`` confines the key to these collections' records."""

    scope: Scope
    name: str = ""
    expiry: str | None = None
    collections: list[str] | None = None


@define
class KeySummary:
    id: str
    name: str
    scope: Scope
    created_at: str
    expiry: str | None
    collections: list[str] | None


@define
class NewKey(KeySummary):
    """The only time that ``key`` is shown."""

    key: str = field(repr=False)


@define
class PosixIds:
    uid_number: int | None
    gid_number: int


@define
class ObjectRef:
    id: str
    path: str


@define
class GrantPayload:
    """``through`` lists the groups that lead to the grant, from the principal's own outwards.

    ``expiry`` is the earliest of the grant's and those memberships'.
    """

    right: Right
    on: ObjectRef
    through: list[ObjectRef]
    expiry: str | None


@define
class Identity:
    """Who the caller is. ``id``, ``path`` and ``login`` are null for the admin token."""

    via: Literal["admin-token", "password", "key"]
    id: str | None
    path: str | None
    login: str | None
    scope: Scope
    root_admin: bool
    grants: list[GrantPayload]
    must_first: FirstStep | None = None


@define
class Explanation:
    """The right that a principal has on an object, and the grants behind it.

    Unless ``complete``, it leaves out any grant or group that the caller cannot read.
    A grant is listed once for each route to it, and ``more_routes`` says that there were too many.
    """

    principal: ObjectRef
    object: ObjectRef
    right: Right
    active: bool
    complete: bool
    grants: list[GrantPayload]
    more_routes: bool = False
