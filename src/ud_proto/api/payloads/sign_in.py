"""Policies for signing in, invitations and second factors."""

from typing import Any, ClassVar, Literal

from attrs import define, field

from ud_proto.api.payloads.accounts import ObjectRef

RuleName = Literal[
    "minLength",
    "refuseGuessable",
    "maxAgeSeconds",
    "passwordsRemembered",
    "requireSecondFactor",
    "requireLdapCode",
    "lockoutFailures",
    "lockoutSeconds",
]


@define
class PolicyRules:
    """A rule that is not set is left out."""

    min_length: int | None = None
    refuse_guessable: bool | None = None
    max_age_seconds: int | None = None
    passwords_remembered: int | None = None
    require_second_factor: bool | None = None
    require_ldap_code: bool | None = None
    lockout_failures: int | None = None
    lockout_seconds: int | None = None


@define
class PolicyChange(PolicyRules):
    """Sets the rules given, takes away those in ``unset``, and leaves the others as they are."""

    unset: list[RuleName] = field(factory=list)


@define
class PolicyPayload:
    """``rules`` are set on the root or the group itself. ``effective`` is what then binds it."""

    on: ObjectRef
    rules: PolicyRules
    effective: PolicyRules


@define
class PasskeySummary:
    """``domain`` is the host name on which, and beneath which, it works."""

    id: str
    name: str
    domain: str
    created_at: str


@define
class SignInStatus:
    """How an account signs in. It holds no secret."""

    policy: PolicyRules
    password_changed_at: str | None  # null if it has no password
    password_expires_at: str | None
    must_change: bool
    locked_until: str | None
    invited_until: str | None
    totp: bool
    passkeys: list[PasskeySummary]
    recovery_codes: int  # how many are left
    disabled: bool = False
    starts_at: str | None = None  # null once it has started
    expires_at: str | None = None


@define
class InvitationRequest:
    """``expiry`` is RFC 3339, and by default three days from now."""

    IS_OPTIONAL: ClassVar[bool] = True
    expiry: str | None = None


@define
class AcceptInvitationRequest:
    secret: str = field(repr=False)
    password: str = field(repr=False)


@define
class Invitee:
    """Whom an invitation is for."""

    login: str | None
    min_length: int


@define
class CurrentPassword:
    """Needed to change your own credentials."""

    IS_OPTIONAL: ClassVar[bool] = True
    current: str | None = field(default=None, repr=False)


@define
class TotpOffer:
    """``qr`` is ``uri`` as a QR code: a string for each row, with a 1 for each dark square."""

    uri: str = field(repr=False)
    qr: list[str] = field(repr=False)


@define
class CodeRequest:
    code: str = field(repr=False)


@define
class PasskeyLoginRequest:
    login: str
    password: str = field(repr=False)


@define
class PasskeyOptions:
    """What ``navigator.credentials`` takes as ``publicKey``, in WebAuthn's JSON form."""

    options: dict[str, Any]


@define
class NewPasskeyRequest:
    """``credential`` is the ``PublicKeyCredential`` that the browser made, as JSON."""

    credential: dict[str, Any]
    name: str = ""


@define
class RecoveryCodes:
    """The only time that they are shown. Empty if the account keeps those that it has."""

    recovery_codes: list[str] = field(repr=False)


@define
class PasswordExportRequest:
    """``base`` is a GUID. Without it, the export is of the whole domain."""

    base: str | None = None


@define
class ExportedAccount:
    """``refusal`` is why a bind with the password alone fails here. ``limits`` are what else holds
    the account back here, which its hash does not say."""

    id: str
    hash: str | None = field(repr=False)
    active: bool
    refusal: str | None
    limits: list[str]
