"""The request that opens a push, resolved against its base into what the push will do."""

from collections.abc import Mapping
from typing import Any

import msgspec
import orjson

from ud_proto.records.canonical import canonical, is_hash
from ud_proto.records.errors import InputError, RecordsError, SchemaError
from ud_proto.records.lines import check_type
from ud_proto.records.scan import parse_strictly
from ud_proto.records.schemas import Schema

MAX_MESSAGE_CHARS = 64 * 1024  # it is repeated in every page of the log and of versions
MAX_TYPES = 1000


class FileDeclarations(msgspec.Struct):
    add: list[Any] | None = None
    remove: list[Any] | None = None


class PushOpening(msgspec.Struct):
    base: str | None = None
    schemas: dict[str, Any] | None = None
    metadata: dict[str, Any] | msgspec.UnsetType | None = msgspec.UNSET
    metadata_patch: dict[str, Any] = {}
    files: FileDeclarations | None = None
    message: str | None = None
    app_id: str | None = None
    strip_unknown_fields: bool | None = None


class PlannedType(msgspec.Struct, array_like=True):
    hash: str
    text: bytes
    private: bool


class PushPlan(msgspec.Struct, array_like=True):
    types: dict[str, PlannedType]
    base_types: list[str]
    metadata: bytes
    message: str | None
    app_id: str | None
    strip_unknown_fields: bool

    def deletable_types(self) -> set[str]:
        """A push may delete records of a type that it drops."""
        return {*self.types, *self.base_types}


def plan_push(
    body: bytes, base_schemas: Mapping[str, bytes], base_metadata: bytes
) -> tuple[str | None, PushPlan, dict[str, bool]]:
    """The expected base, the plan, and whether each named file is to be declared or not."""
    opening = _parse(body)
    documents = opening.schemas
    if documents is None:
        documents = {slug: orjson.loads(text) for slug, text in base_schemas.items()}
    if len(documents) > MAX_TYPES:
        raise RecordsError(413, f"A collection may have at most {MAX_TYPES} types")
    if max(len(opening.message or ""), len(opening.app_id or "")) > MAX_MESSAGE_CHARS:
        raise RecordsError(413, f"A message may have at most {MAX_MESSAGE_CHARS} characters")
    plan = PushPlan(
        {slug: _accept(slug, document) for slug, document in documents.items()},
        sorted(base_schemas),
        _metadata(opening, base_metadata),
        opening.message,
        opening.app_id,
        bool(opening.strip_unknown_fields),
    )
    files = opening.files or FileDeclarations()
    declarations = {
        hash_: declared
        for declared, hashes in ((False, files.remove), (True, files.add))
        for hash_ in hashes or ()
        if isinstance(hash_, str) and is_hash(hash_)
    }
    return opening.base, plan, declarations


def _parse(body: bytes) -> PushOpening:
    try:
        return msgspec.convert(parse_strictly(body.strip() or b"{}"), PushOpening)
    except InputError as error:
        raise RecordsError(400 if error.code == "syntax" else 422, str(error)) from None
    except msgspec.ValidationError as error:
        raise RecordsError(400, f"Invalid body: {error}") from None


def _accept(slug: str, document: Any) -> PlannedType:
    try:
        check_type(slug)
        schema = Schema(document)
    except (InputError, SchemaError) as error:
        raise RecordsError(422, f"Invalid schema for {slug[:200]!r}: {error}") from None
    return PlannedType(schema.hash, schema.text, schema.private)


def _metadata(opening: PushOpening, base: bytes) -> bytes:
    if opening.metadata is not msgspec.UNSET:
        metadata = opening.metadata
    elif opening.metadata_patch:
        metadata = {**(orjson.loads(base) or {}), **opening.metadata_patch}
    else:
        return base
    try:
        canonical([metadata])  # it has to fit one level down, in the root
    except (RecursionError, TypeError):
        raise RecordsError(400, "The metadata is nested too deeply") from None
    return canonical(metadata)
