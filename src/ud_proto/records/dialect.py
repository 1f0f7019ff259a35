"""The protocol's dialect of JSON Schema, rewritten as plain draft-07.

Every reference is resolved here, so the validator is never shown a URL that it might fetch.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urljoin

from ud_proto.records.errors import SchemaError
from ud_proto.records.formats import FORMATS
from ud_proto.records.patterns import EcmaScriptPattern, check_pattern, needs_ecmascript, respelled

META_SCHEMA = "http://json-schema.org/draft-07/schema"
_DEFAULT_BASE = "https://schema.underlay.invalid/"

_DATA = {"const", "enum", "default", "examples"}
_ASSERTIONS = {
    *("type", "const", "enum", "required", "uniqueItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
}
_APPLICATORS = {
    *("items", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_NAMED_APPLICATORS = {"properties", "patternProperties", "dependencies"}
_NAMED = _NAMED_APPLICATORS | {"definitions", "$defs"}


def subschemas(value: Any, base: str = _DEFAULT_BASE) -> Iterator[tuple[dict[str, Any], str]]:
    """Every object that is not data or a map of names, with the base URI in force there."""
    if isinstance(value, list):
        for item in value:
            yield from subschemas(item, base)
    elif isinstance(value, dict):
        if isinstance(value.get("$id"), str):
            base, _ = _join(base, value["$id"])
        yield value, base
        for keyword, member in value.items():
            if keyword in _NAMED and isinstance(member, dict):
                yield from subschemas(list(member.values()), base)
            elif keyword not in _DATA:
                yield from subschemas(member, base)


def as_draft7(schema: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The plain schema, and each of its patterns with the spelling that it had.

    Raises SchemaError for a reference that leads nowhere, or outside.
    """
    rewriter = _Rewriter(schema)
    return rewriter.rewrite(), rewriter.patterns


def _join(base: str, reference: str) -> tuple[str, str]:
    address, _, fragment = reference.partition("#")
    return urljoin(base, address), unquote(fragment)


class _Rewriter:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.patterns: dict[str, str] = {}
        self._schemas = list(subschemas(schema))
        self._bases = {id(node): base for node, base in self._schemas}
        self._named: dict[tuple[str, str], Any] = {(_DEFAULT_BASE, ""): schema}
        for node, base in self._schemas:
            self._named.setdefault((base, ""), node)
            if isinstance(node.get("$id"), str):
                self._named.setdefault((base, _join(base, node["$id"])[1]), node)
            if isinstance(node.get("$anchor"), str):
                self._named.setdefault((base, node["$anchor"]), node)
        self._targets: list[Any] = [schema]
        self._numbers = {id(schema): 0}

    def rewrite(self) -> dict[str, Any]:
        for node, base in self._schemas:
            if isinstance(node.get("$ref"), str):
                self._reference(node["$ref"], base)  # unused ones must resolve too
        # Rewriting one target may append more.
        rewritten = {str(n): self._plain(target) for n, target in enumerate(self._targets)}
        return {"$ref": "#/definitions/0", "definitions": rewritten}

    def _plain(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        plain = {}
        for keyword, member in node.items():
            if keyword in _ASSERTIONS or (keyword == "format" and str(member) in FORMATS):
                plain[keyword] = member
            elif keyword == "pattern" and isinstance(member, str):
                plain |= self._pattern(member)
            elif keyword == "patternProperties" and isinstance(member, dict):
                plain[keyword] = {self._respelled(p): self._plain(s) for p, s in member.items()}
            elif keyword in _APPLICATORS:
                plain[keyword] = self._plain(member)
            elif keyword in _NAMED_APPLICATORS and isinstance(member, dict):
                plain[keyword] = {name: self._plain(item) for name, item in member.items()}
        if isinstance(node.get("$ref"), str):
            target = self._reference(node["$ref"], self._bases.get(id(node), _DEFAULT_BASE))
            # Draft-07 would ignore the keywords beside a reference.
            return {"allOf": [{"$ref": target}, plain]}
        return plain

    def _pattern(self, pattern: str) -> dict[str, str]:
        if not needs_ecmascript(pattern):
            return {"pattern": self._respelled(pattern)}
        check_pattern(pattern)
        return {EcmaScriptPattern.KEYWORD: pattern}

    def _respelled(self, pattern: str) -> str:
        check_pattern(pattern)  # a reference can lead into what is otherwise data
        text = respelled(pattern)
        while self.patterns.setdefault(text, pattern) != pattern:
            text += "(?:)"  # two keys of one object must stay two
        return text

    def _reference(self, reference: str, base: str) -> str:
        address, fragment = _join(base, reference)
        if address == META_SCHEMA and (address, "") not in self._named:
            return f"{META_SCHEMA}#{fragment}"
        try:
            target = self._find(address, fragment)
        except (LookupError, TypeError, ValueError):
            target = None
        if not isinstance(target, dict | bool):
            raise SchemaError(f"$ref {reference!r} does not resolve inside the schema")
        if id(target) not in self._numbers:
            self._numbers[id(target)] = len(self._targets)
            self._targets.append(target)
        return f"#/definitions/{self._numbers[id(target)]}"

    def _find(self, address: str, fragment: str) -> Any:
        if not fragment.startswith("/"):
            return self._named[address, fragment]
        node = self._named[address, ""]
        for step in fragment.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            node = node[int(name) if isinstance(node, list) and name.isdigit() else name]
        return node
