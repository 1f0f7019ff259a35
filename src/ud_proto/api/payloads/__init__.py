"""The bodies of the JSON API, shared by server and client.

A field's JSON name is its name in camelCase, without a trailing underscore. A field with a default
is left out while it holds that default; one without is always sent, as null if it is ``None``.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ud_proto.api.payloads.errors import ErrorPayload
from ud_proto.api.payloads.objects import (
    AbsencePayload,
    AttributePayload,
    BackReference,
    Certificate,
    ChildSummary,
    MorgueEntry,
    ObjectPayload,
    StampPayload,
    SubtreeCount,
    ValuePayload,
)
from ud_proto.api.payloads.search import AttributeNames, SearchHit, SearchPage
from ud_proto.api.payloads.writes import (
    CreateRequest,
    EditRequest,
    MinimalReply,
    MoveRequest,
    PutRequest,
    ValueInput,
)

if TYPE_CHECKING:
    from ud_proto.api.payloads.batch import (
        MAX_BATCH_OPERATIONS,
        BatchOperation,
        BatchReply,
        BatchRequest,
        BatchResult,
        CreateOperation,
        DeleteOperation,
        EditOperation,
        EnsureOperation,
        MoveOperation,
        PutOperation,
    )
    from ud_proto.api.payloads.node import (
        GcReply,
        JournalEntry,
        MachineIdentity,
        NodeStatus,
    )
    from ud_proto.api.payloads.schema import (
        AttributeSummary,
        ClassSummary,
        ExtensionSummary,
        FacetMember,
        FacetSummary,
        QuarantinedDefinition,
        SchemaSummary,
    )
else:

    def __getattr__(name: str) -> object:
        # On demand, since making their classes would slow the start of a server.
        if name in __all__:
            for home in "batch", "schema", "node":
                if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "MAX_BATCH_OPERATIONS",
    "AbsencePayload",
    "AttributeNames",
    "AttributePayload",
    "AttributeSummary",
    "BackReference",
    "BatchOperation",
    "BatchReply",
    "BatchRequest",
    "BatchResult",
    "Certificate",
    "ChildSummary",
    "ClassSummary",
    "CreateOperation",
    "CreateRequest",
    "DeleteOperation",
    "EditOperation",
    "EditRequest",
    "EnsureOperation",
    "ErrorPayload",
    "ExtensionSummary",
    "FacetMember",
    "FacetSummary",
    "GcReply",
    "JournalEntry",
    "MachineIdentity",
    "MinimalReply",
    "MorgueEntry",
    "MoveOperation",
    "MoveRequest",
    "NodeStatus",
    "ObjectPayload",
    "PutOperation",
    "PutRequest",
    "QuarantinedDefinition",
    "SchemaSummary",
    "SearchHit",
    "SearchPage",
    "StampPayload",
    "SubtreeCount",
    "ValueInput",
    "ValuePayload",
]
