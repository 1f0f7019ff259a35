"""Result codes (RFC 4511 §4.1.9), and which one each of the directory's refusals becomes."""

from enum import IntEnum

from ud_proto import errors


class Result(IntEnum):
    SUCCESS = 0
    OPERATIONS_ERROR = 1
    PROTOCOL_ERROR = 2
    TIME_LIMIT_EXCEEDED = 3
    SIZE_LIMIT_EXCEEDED = 4
    COMPARE_FALSE = 5
    COMPARE_TRUE = 6
    AUTH_METHOD_NOT_SUPPORTED = 7
    ADMIN_LIMIT_EXCEEDED = 11
    UNAVAILABLE_CRITICAL_EXTENSION = 12
    CONFIDENTIALITY_REQUIRED = 13
    NO_SUCH_ATTRIBUTE = 16
    UNDEFINED_ATTRIBUTE_TYPE = 17
    INAPPROPRIATE_MATCHING = 18
    CONSTRAINT_VIOLATION = 19
    ATTRIBUTE_OR_VALUE_EXISTS = 20
    INVALID_ATTRIBUTE_SYNTAX = 21
    NO_SUCH_OBJECT = 32
    INVALID_DN_SYNTAX = 34
    INVALID_CREDENTIALS = 49
    INSUFFICIENT_ACCESS_RIGHTS = 50
    BUSY = 51
    UNAVAILABLE = 52
    UNWILLING_TO_PERFORM = 53
    NAMING_VIOLATION = 64
    OBJECT_CLASS_VIOLATION = 65
    NOT_ALLOWED_ON_NON_LEAF = 66
    NOT_ALLOWED_ON_RDN = 67
    ENTRY_ALREADY_EXISTS = 68
    OBJECT_CLASS_MODS_PROHIBITED = 69
    OTHER = 80


class LdapError(Exception):
    """One operation fails, and the connection goes on."""

    def __init__(self, result: Result, message: str, matched_dn: str = "") -> None:
        super().__init__(message)
        self.result = result
        self.matched_dn = matched_dn


_RESULT_OF: dict[type[errors.DirectoryError], Result] = {
    errors.Unauthorized: Result.INVALID_CREDENTIALS,
    errors.WrongPassword: Result.INVALID_CREDENTIALS,
    errors.PasswordRefused: Result.CONSTRAINT_VIOLATION,
    errors.Forbidden: Result.INSUFFICIENT_ACCESS_RIGHTS,
    errors.NoSuchObject: Result.NO_SUCH_OBJECT,
    errors.AlreadyDeleted: Result.NO_SUCH_OBJECT,
    errors.NameInUse: Result.ENTRY_ALREADY_EXISTS,
    errors.DuplicateValue: Result.ATTRIBUTE_OR_VALUE_EXISTS,
    errors.InvalidName: Result.NAMING_VIOLATION,
    errors.InvalidSchemaPlacement: Result.NAMING_VIOLATION,
    errors.UnknownClass: Result.OBJECT_CLASS_VIOLATION,
    errors.UnknownFacet: Result.OBJECT_CLASS_VIOLATION,
    errors.ClassNotInstantiable: Result.OBJECT_CLASS_VIOLATION,
    errors.AttributeNotPermitted: Result.OBJECT_CLASS_VIOLATION,
    errors.FacetHasValues: Result.OBJECT_CLASS_VIOLATION,
    errors.UnknownAttribute: Result.UNDEFINED_ATTRIBUTE_TYPE,
    errors.SingleValued: Result.CONSTRAINT_VIOLATION,
    errors.SyntaxViolation: Result.INVALID_ATTRIBUTE_SYNTAX,
    errors.TooLarge: Result.ADMIN_LIMIT_EXCEEDED,
    errors.RateLimited: Result.BUSY,
    errors.NoRoot: Result.UNAVAILABLE,
    errors.NotReady: Result.UNAVAILABLE,
    errors.RollbackQuarantine: Result.UNAVAILABLE,
    errors.StorageFailed: Result.UNAVAILABLE,
}


def ldap_error_for(error: errors.DirectoryError) -> LdapError:
    results = (_RESULT_OF[kind] for kind in type(error).__mro__ if kind in _RESULT_OF)
    return LdapError(next(results, Result.UNWILLING_TO_PERFORM), str(error))
