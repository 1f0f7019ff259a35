"""Underlay's protocol, version 2: versioned, content-addressed collections of records."""

from ud_proto.records.canonical import canonical, hash_of, sha256_hex
from ud_proto.records.errors import InputError, RecordsError, SchemaError, VerificationError
from ud_proto.records.limits import LIMITS
from ud_proto.records.lines import Record, file_references, ndjson_lines, parse_record
from ud_proto.records.log import Signer, verify_log
from ud_proto.records.packs import Pack
from ud_proto.records.schemas import Schema
from ud_proto.records.versions import AccessSet, next_semver, root_document, version_hash
from ud_proto.records.visibility import Organisation, RecordsAccess, RecordsCaller

__all__ = [
    "LIMITS",
    "AccessSet",
    "InputError",
    "Organisation",
    "Pack",
    "Record",
    "RecordsAccess",
    "RecordsCaller",
    "RecordsError",
    "Schema",
    "SchemaError",
    "Signer",
    "VerificationError",
    "canonical",
    "file_references",
    "hash_of",
    "ndjson_lines",
    "next_semver",
    "parse_record",
    "root_document",
    "sha256_hex",
    "verify_log",
    "version_hash",
]
