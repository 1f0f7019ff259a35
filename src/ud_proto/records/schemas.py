"""Which schemas are accepted, and which data they accept."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from ud_proto.records.canonical import canonical, sha256_hex
from ud_proto.records.dialect import META_SCHEMA, as_draft7, subschemas
from ud_proto.records.errors import SchemaError
from ud_proto.records.formats import FORMATS
from ud_proto.records.patterns import EcmaScriptPattern, check_pattern

# Imported on first use: a daemon checks schemas in child processes, and so never needs it itself.
if TYPE_CHECKING:
    import jsonschema_rs

MAX_SCHEMA_BYTES = 256 * 1024
MAX_ERRORS_PER_RECORD = 10
MAX_ERROR_CHARS = 300  # messages quote the value, which may be megabytes long

_MULTIPLE_TOLERANCE = 1.1920929e-7
# Most patterns run in linear time; lookaround and backreferences get a bounded search.
# The size leaves room for a counted Unicode class, such as \p{L}{1,1000}.
_PATTERN_LIMITS = {"backtrack_limit": 1_000_000, "size_limit": 64 * 1024 * 1024}


@cache
def _meta_validator() -> "jsonschema_rs.Draft7Validator":
    import jsonschema_rs

    return jsonschema_rs.Draft7Validator(
        {"$ref": f"{META_SCHEMA}#"}, validate_formats=False, offline=True
    )


class Schema:
    """An accepted schema. Raises SchemaError for any other document."""

    def __init__(self, document: Any) -> None:
        import jsonschema_rs

        if not isinstance(document, dict):
            raise SchemaError("a schema must be a JSON object")
        try:
            self.text = canonical(document)
            _check_root(document, len(self.text))
            for subschema, _ in subschemas(document):
                _check_subschema(subschema)
            plain, self._patterns = as_draft7(document)
            self._validator = jsonschema_rs.Draft7Validator(
                plain,
                formats=FORMATS,
                validate_formats=True,
                keywords={"multipleOf": _MultipleOf, EcmaScriptPattern.KEYWORD: EcmaScriptPattern},
                pattern_options=jsonschema_rs.FancyRegexOptions(**_PATTERN_LIMITS),
                offline=True,
            )
        except jsonschema_rs.ValidationError as error:
            raise SchemaError(_describe(error)) from None
        except (RecursionError, TypeError):
            raise SchemaError("the schema is nested too deeply") from None
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise SchemaError(str(error)) from None
        self.hash = sha256_hex(self.text)
        self.private: bool = document.get("private", False)
        self._fields = frozenset(document["properties"]) if "properties" in document else None

    def unknown_fields(self, data: Any) -> list[str]:
        """The members of ``data`` that the root's ``properties``, if it has any, leaves out."""
        if self._fields is None or not isinstance(data, dict) or self._fields.issuperset(data):
            return []
        return sorted(data.keys() - self._fields)

    def errors(self, data: Any) -> list[str]:
        """Why ``data`` is invalid; empty if it is valid."""
        if self._validator.is_valid(data):
            return []
        found = islice(self._validator.iter_errors(data), MAX_ERRORS_PER_RECORD)
        return [_describe(error, self._patterns) for error in found] or [
            "the data does not match the schema"
        ]


class _MultipleOf:
    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: Any) -> None:
        self._step = value

    def validate(self, instance: Any) -> None:
        if isinstance(instance, bool) or not isinstance(instance, int | float):
            return
        remainder = abs(math.fmod(instance, self._step))
        if min(remainder, self._step - remainder) > _MULTIPLE_TOLERANCE:
            raise ValueError(f"{instance} is not a multiple of {self._step}")


def _describe(error: "jsonschema_rs.ValidationError", patterns: Mapping[str, str] = {}) -> str:
    message = error.message
    if (pattern := getattr(error.kind, "pattern", "")) in patterns:
        message = patterns[pattern].join(message.rsplit(pattern, 1))
    if len(message) > MAX_ERROR_CHARS:
        message = f"{message[: MAX_ERROR_CHARS // 2]}…{message[-MAX_ERROR_CHARS // 2 :]}"
    return f"/{'/'.join(map(str, error.instance_path))}: {message}"


def _check_root(document: dict[str, Any], size: int) -> None:
    if size > MAX_SCHEMA_BYTES:
        raise SchemaError(f"{size} bytes is over the limit of {MAX_SCHEMA_BYTES}")
    if not isinstance(document.get("private", False), bool):
        raise SchemaError('"private" must be true or false')
    if document.get("$schema", META_SCHEMA) not in (META_SCHEMA, f"{META_SCHEMA}#"):
        raise SchemaError(f'"$schema" must be {META_SCHEMA}# or absent')
    _meta_validator().validate(document)


def _check_subschema(subschema: dict[str, Any]) -> None:
    if isinstance(properties := subschema.get("properties"), dict):
        for name, member in properties.items():
            if isinstance(member, dict) and member.get("private") is True:
                raise SchemaError(f"the field {name!r} cannot be private, only a record or a type")
    if isinstance(pattern := subschema.get("pattern"), str):
        check_pattern(pattern)
    if isinstance(by_pattern := subschema.get("patternProperties"), dict):
        for pattern in by_pattern:
            check_pattern(pattern)
