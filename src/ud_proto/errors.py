"""One exception class for each error code, raised alike by the core and the client."""

from typing import Any, ClassVar


class DirectoryError(Exception):
    """A refusal. ``code`` is stable; ``str(error)`` names the cause for a person."""

    code: ClassVar[str] = "internal-error"
    status: ClassVar[int] = 500
    operation_index: int | None = None  # which of a batch's operations was refused


class RecordsError(Exception):
    """A refusal by the records API, whose contract has a status and a message but no code.

    ``details`` are the members that go beside ``error`` and ``statusCode``.
    """

    retry_after_s: ClassVar[int] = 60  # of a 429: the window in which requests are counted

    def __init__(self, status: int, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(status, message, details)
        self.status = status
        self.message = message
        self.details = details or {}

    def __str__(self) -> str:
        return self.message

    def payload(self) -> dict[str, Any]:
        return {"error": self.message, "statusCode": self.status, **self.details}


class BadRequest(DirectoryError):
    """The request is malformed."""

    code, status = "bad-request", 400


class BadObjectId(DirectoryError):
    """What should be a GUID is not one."""

    code, status = "bad-object-id", 400


class Unauthorized(DirectoryError):
    """The token is missing, wrong or no longer good."""

    code, status = "unauthorized", 401


class SecondFactorRequired(Unauthorized):
    """The password is right, and the account needs a code or a passkey too."""

    code = "second-factor-required"


class PasswordExpired(Unauthorized):
    """An LDAP bind gave a password that is past its maximum age."""

    code = "password-expired"


class Forbidden(DirectoryError):
    """The caller lacks the right to do this."""

    code, status = "forbidden", 403


class CurrentPasswordRequired(Forbidden):
    """A change to the caller's own credentials lacks the current password."""

    code = "current-password-required"


class WrongPassword(Forbidden):
    """What was given as the current password is not."""

    code = "wrong-password"


class WrongCode(Forbidden):
    """A new second factor was not confirmed, since its code or signature is wrong."""

    code = "wrong-code"


class PasswordChangeRequired(Forbidden):
    """The caller can do nothing else until it has changed its password."""

    code = "password-change-required"


class EnrolmentRequired(Forbidden):
    """The caller can do nothing else until it has added a second factor."""

    code = "enrolment-required"


class NotFound(DirectoryError):
    """There is no such route."""

    code, status = "not-found", 404


class NoSuchObject(DirectoryError):
    """The object or path does not exist."""

    code, status = "no-such-object", 404


class MethodNotAllowed(DirectoryError):
    """The route does not take this method."""

    code, status = "method-not-allowed", 405


class NameInUse(DirectoryError):
    """A sibling has this name, compared caselessly."""

    code, status = "name-in-use", 409


class DuplicateValue(DirectoryError):
    """Two values are equal under the attribute's matching rule."""

    code, status = "duplicate-value", 409


class FacetHasValues(DirectoryError):
    """Attributes that only this facet provides still hold values."""

    code, status = "facet-has-values", 409


class AlreadyDeleted(DirectoryError):
    """The write is aimed at a tombstone."""

    code, status = "already-deleted", 409


class GhostObject(DirectoryError):
    """The object's class has not reached this node yet."""

    code, status = "ghost-object", 409


class RollbackQuarantine(DirectoryError):
    """The node is running rolled-back state and must pull before it writes."""

    code, status = "rollback-quarantine", 409


class NotRestorable(DirectoryError):
    """The stage is wrong, the window has passed or the parent is not alive."""

    code, status = "not-restorable", 409


class RootIsProtected(DirectoryError):
    """The root cannot be deleted, renamed or moved."""

    code, status = "root-is-protected", 409


class SystemObjectProtected(DirectoryError):
    """System objects cannot be deleted, renamed or moved."""

    code, status = "system-object-protected", 409


class SchemaDefinitionImmutable(DirectoryError):
    """Definitions can only be added and deleted."""

    code, status = "schema-definition-immutable", 409


class DefinitionInUse(DirectoryError):
    """Something still uses the definition."""

    code, status = "definition-in-use", 409


class WouldCreateCycle(DirectoryError):
    """The move would put an object under itself."""

    code, status = "would-create-cycle", 409


class LastAdmin(DirectoryError):
    """No admin of the root could sign in after this write, so it has to be confirmed."""

    code, status = "last-admin", 409


class CursorExpired(DirectoryError):
    """The change feed, or the morgue, cannot go on from this cursor without a gap."""

    code, status = "cursor-expired", 410


class BeforeHistory(DirectoryError):
    """The time that was asked for is earlier than the history reaches."""

    code, status = "before-history", 410


class HistoryIncomplete(DirectoryError):
    """This node lacks the account of a write that was made since the time asked for."""

    code, status = "history-incomplete", 409


class PreconditionFailed(DirectoryError):
    """The object changed since the version in ``If-Match``."""

    code, status = "precondition-failed", 412


class TooLarge(DirectoryError):
    """The request is past a stated limit."""

    code, status = "too-large", 413


class UnsupportedMediaType(DirectoryError):
    """The body is not JSON."""

    code, status = "unsupported-media-type", 415


class InvalidName(DirectoryError):
    """The name breaks the naming rules."""

    code, status = "invalid-name", 422


class UnknownClass(DirectoryError):
    """No class has this name."""

    code, status = "unknown-class", 422


class ClassNotInstantiable(DirectoryError):
    """Only the engine creates objects of this class."""

    code, status = "class-not-instantiable", 422


class UnknownAttribute(DirectoryError):
    """No attribute has this name."""

    code, status = "unknown-attribute", 422


class AttributeNotPermitted(DirectoryError):
    """The attribute is outside the object's surface."""

    code, status = "attribute-not-permitted", 422


class SingleValued(DirectoryError):
    """A single-valued attribute or meta key was given several values."""

    code, status = "single-valued", 422


class SyntaxViolation(DirectoryError):
    """A value does not fit its syntax."""

    code, status = "syntax-violation", 422


class PasswordRefused(SyntaxViolation):
    """A new password breaks the policy."""

    code = "password-refused"


class PasswordTooShort(PasswordRefused):
    """It has fewer characters than the policy asks for."""

    code = "password-too-short"


class PasswordGuessable(PasswordRefused):
    """It is common, follows a pattern, or is made from the account's own names."""

    code = "password-guessable"


class PasswordReused(PasswordRefused):
    """The account has had it before."""

    code = "password-reused"


class IllegalMetaKey(DirectoryError):
    """The attribute does not allow this meta key."""

    code, status = "illegal-meta-key", 422


class UnknownFacet(DirectoryError):
    """An attached facet is not a facet definition."""

    code, status = "unknown-facet", 422


class InvalidSchemaPlacement(DirectoryError):
    """The class does not belong under this parent."""

    code, status = "invalid-schema-placement", 422


class SchemaViolation(DirectoryError):
    """The schema would not compile, so the write was rolled back."""

    code, status = "schema-violation", 422


class UnknownRecipient(DirectoryError):
    """No machine has this name or GUID."""

    code, status = "unknown-recipient", 422


class BadText(DirectoryError):
    """A message is empty or too long."""

    code, status = "bad-text", 422


class RateLimited(DirectoryError):
    """There were too many attempts; wait and try again."""

    code, status = "rate-limited", 429
    retry_after: int = 1  # seconds


class NoRoot(DirectoryError):
    """This node has not received its first sync."""

    code, status = "no-root", 503


class NotReady(DirectoryError):
    """The node is up, but should get no traffic yet."""

    code, status = "not-ready", 503


class NoFabric(DirectoryError):
    """This node does not talk to other machines."""

    code, status = "no-fabric", 503


class StorageFailed(DirectoryError):
    """The disk refused a write, so the node serves reads only."""

    code, status = "storage-failed", 503


class ShuttingDown(DirectoryError):
    """The node is stopping, and ends the requests that only wait."""

    code, status = "shutting-down", 503


def _family(error: type[DirectoryError]) -> list[type[DirectoryError]]:
    return [one for child in error.__subclasses__() for one in (child, *_family(child))]


BY_CODE: dict[str, type[DirectoryError]] = {error.code: error for error in _family(DirectoryError)}
