"""Checking and storing an attribute's values."""

from collections.abc import Collection

from ud_client.conformance.model import revocations, text
from ud_client.conformance.model.state import ATTRIBUTE, FACET, Definition, Directory, Object, Slot
from ud_client.conformance.model.text import Unspecified
from ud_client.conformance.model.verdict import Verdict
from ud_client.conformance.steps import Value

_GRAMMARS = {
    "integer": text.is_integer,
    "boolean": text.is_boolean,
    "endpoint": text.is_endpoint,
    "publicKey": text.is_public_key,
    "reference": text.is_guid,
}


def checked(
    model: Directory, verdict: Verdict, item: Object, name: str, given: list[Value]
) -> tuple[Definition, list[Value]] | None:
    """The attribute and its values as they would be stored."""
    attribute = model.find(ATTRIBUTE, name)
    verdict.require("attribute.unknown", attribute)
    if attribute is None:
        return None
    permitted = attribute.id in model.surface(item.class_, model.attached(item))
    if not permitted and not given:
        raise Unspecified
    verdict.require("attribute.surface", permitted)
    stored = [_value(model, verdict, item, attribute, value) for value in given]
    _check_set(verdict, attribute, [value.text for value in stored])
    if attribute.name == "attachedFacets":
        _check_facets(model, verdict, item, {value.text for value in stored})
    return attribute, stored


def replace(
    model: Directory,
    item: Object,
    attribute: Definition,
    stored: list[Value],
    named: Collection[Slot] | None = None,
) -> None:
    """What takes access away is written even if it changes nothing, in the slots that the request
    has ``named``. None stands for all of them."""
    wanted: dict[Slot, Value | None] = {
        slot: None for slot in (*item.values, *(named or ())) if slot[0] == attribute.id
    }
    wanted |= {attribute.slot(value.text): value for value in stored}
    for slot, value in wanted.items():
        revokes = revocations.revokes(model, attribute, value)
        if item.values.get(slot) != value or (revokes and (named is None or slot in named)):
            item.values[slot] = value
            item.count_write(slot, revokes)


def _check_set(verdict: Verdict, attribute: Definition, texts: list[str]) -> None:
    verdict.require("attribute.single", len(texts) <= 1 or not attribute.single)
    verdict.require("attribute.duplicate", len(set(map(attribute.key, texts))) == len(texts))


def _check_facets(model: Directory, verdict: Verdict, item: Object, attached: set[str]) -> None:
    facets = {facet.id for facet in model.live(FACET)}
    verdict.require("facet.unknown", attached <= facets)
    surface = model.surface(item.class_, attached & facets)
    verdict.require("facet.has-values", item.attributes() <= surface)


def _value(
    model: Directory, verdict: Verdict, item: Object, attribute: Definition, value: Value
) -> Value:
    if attribute.syntax == "reference" and not model.is_alive(value.text):
        if value in item.held(attribute.id):
            verdict.rely_on("reference.dangling")
            return value
        if any(value.text == held.text for held in item.held(attribute.id)):
            raise Unspecified  # new metadata on a dangling reference
    meta = {}
    for name, texts in value.meta.items():
        key = model.find(ATTRIBUTE, name)
        if verdict.require("meta.legal", key and key.id in attribute.members) and key:
            meta[key.name] = [_text(model, verdict, key, each) for each in texts]
            _check_set(verdict, key, meta[key.name])
            if key.syntax == "reference" or (len(texts) != 1 and not key.single):
                raise Unspecified
    return Value(_text(model, verdict, attribute, value.text), meta)


def _text(model: Directory, verdict: Verdict, attribute: Definition, given: str) -> str:
    syntax = attribute.syntax
    if len(given.encode()) > text.MAX_VALUE_BYTES:
        verdict.require("syntax.size", False)
    elif syntax == "string":
        if not given:
            raise Unspecified
        verdict.rely_on("syntax.string")
    elif syntax == "timestamp":
        stored = text.in_utc(given)
        # The reference page shows one spelling. That the others are RFC 3339's is our decision.
        plain = given.endswith("Z") or not given[:4].isdigit()
        verdict.require("syntax.timestamp" if plain else "syntax.utc", stored)
        return stored or given
    elif verdict.require(f"syntax.{syntax}", _GRAMMARS[syntax](given)) and syntax == "reference":
        verdict.require("reference.target", model.is_alive(given))
    return given
