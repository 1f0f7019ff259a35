"""Payloads to JSON and back, without coercion. Each class's hooks are compiled on first use."""

import re
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import orjson
from cattrs import BaseValidationError, Converter, ForbiddenExtraKeysError, transform_error
from cattrs.cols import list_structure_factory, mapping_structure_factory
from cattrs.errors import IterableValidationError, IterableValidationNote
from cattrs.fns import identity
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from ud_proto.api.json_text import parse_json
from ud_proto.api.payloads import ValueInput, ValuePayload
from ud_proto.errors import BadRequest

T = TypeVar("T")
_Hook = Callable[[Any, Any], Any]
_Attributes = dict[str, list[ValueInput]]

_JSON_KINDS: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
    NoneType: "null",
}


class BadResponse(ValueError):
    """A response body is not the payload that its endpoint promises."""


class _Mismatch(ValueError):
    """A JSON value is not what its field takes."""


class EncodedItems(list[Any]):
    """Stands in for a list of payloads that were encoded ahead, and holds ``orjson.Fragment``s."""


def encode(payload: object) -> bytes:
    """The JSON of a payload, or of plain lists and dicts that hold payloads."""
    return orjson.dumps(payload, default=to_json_value)


def to_json_value(payload: object) -> Any:
    """One payload as plain dicts and lists."""
    cls: type = type(payload)
    return _unstructuring(cls)(payload)


def decode_request(body: bytes, cls: type[T]) -> T:
    """Raises ``BadRequest``, naming the field. Unknown members are refused."""
    return _structure(parse_json(body), cls, BadRequest, refuse_unknown=True)


def decode_response(body: bytes, cls: type[T]) -> T:
    """Raises ``BadResponse``, naming the field. Unknown members are a newer server's: ignored."""
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise BadResponse(f"the body is not JSON: {error}") from None
    return _structure(document, cls, BadResponse, refuse_unknown=False)


def _structure(document: Any, cls: type[T], refusal: type[Exception], refuse_unknown: bool) -> T:
    # Tracking where an error is costs time, so only a document that failed is read that way.
    try:
        return _reader(refuse_unknown, False).structure(document, cls)
    except (ValueError, KeyError, ForbiddenExtraKeysError):
        pass
    try:
        return _reader(refuse_unknown, True).structure(document, cls)
    except (ValueError, BaseValidationError) as error:
        first = transform_error(error, "body", _describe)[0]
    problem, _, where = first.rpartition(" @ body")
    where = re.sub(r"(\[.*?\])|\w+", lambda step: step[1] or camel_case(step[0]), where[:200])
    raise refusal(f"{where.removeprefix('.') or 'the body'}: {problem}")


def _describe(error: BaseException, _: type | None) -> str:
    if isinstance(error, KeyError):
        return "is required"
    if isinstance(error, ForbiddenExtraKeysError):
        return f"has an unknown member {min(error.extra_fields)[:100]!r}"
    return str(error)


def _overrides(cls: type) -> dict[str, Any]:
    """A ``Literal`` field tags its class in a union, so it is sent even at its default."""
    return {
        field.name: override(
            rename=camel_case(field.name), omit_if_default=get_origin(field.type) is not Literal
        )
        for field in attrs.fields(cls)
    }


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@cache
def _writer() -> Converter:
    converter = Converter()
    converter.register_unstructure_hook_factory(
        _is_generic(list), lambda cls: _unstructure_list(cls, converter)
    )
    # orjson walks containers faster than Python does, so plain ones go to it as they are.
    converter.register_unstructure_hook_factory(_is_plain, lambda _: identity)
    converter.register_unstructure_hook_func(
        lambda cls: cls == _Attributes, _unstructure_attributes
    )
    converter.register_unstructure_hook_factory(
        attrs.has, lambda cls: _unstructure_class(cls, converter)
    )
    return converter


@cache
def _unstructuring(cls: type) -> Callable[[Any], Any]:
    return _writer().get_unstructure_hook(cls)


def _is_plain(annotation: Any) -> bool:
    if get_origin(annotation) in (list, dict, Union, UnionType):
        return all(map(_is_plain, get_args(annotation)))
    return annotation in (str, int, float, bool, NoneType)


def _unstructure_list(cls: Any, converter: Converter) -> Callable[[Any], Any]:
    unstructure = converter.get_unstructure_hook(get_args(cls)[0])
    return lambda items: items if type(items) is EncodedItems else [*map(unstructure, items)]


def _unstructure_attributes(attributes: _Attributes) -> Any:
    """With the short cut that ``_structure_values`` takes."""
    return {
        name: [{"value": values[0].value}]
        if len(values) == 1 and values[0].meta is None
        else [*map(to_json_value, values)]
        for name, values in attributes.items()
    }


def _unstructure_class(cls: type, converter: Converter) -> Callable[[Any], Any]:
    unstructure: Callable[[Any], Any] = make_dict_unstructure_fn(cls, converter, **_overrides(cls))
    if cls is not ValuePayload:
        return unstructure

    def with_null_path(value: ValuePayload) -> Any:
        members = unstructure(value)
        if value.ref_state is not None:
            members["refPath"] = value.ref_path
        return members

    return with_null_path


@cache
def _reader(refuse_unknown: bool, detailed: bool) -> Converter:
    converter = Converter(forbid_extra_keys=refuse_unknown, detailed_validation=detailed)
    for scalar in (str, int, bool):
        converter.register_structure_hook(scalar, _structure_scalar)
    converter.register_structure_hook(float, _structure_number)
    factory = converter.register_structure_hook_factory
    if detailed:
        factory(_is_generic(list), lambda cls: _only(list, _find_first_fault(cls, converter)))
        factory(_is_generic(dict), lambda cls: _only(dict, _find_first_fault(cls, converter)))
    else:
        factory(_is_generic(list), lambda cls: _only(list, list_structure_factory(cls, converter)))
        factory(
            _is_generic(dict), lambda cls: _only(dict, mapping_structure_factory(cls, converter))
        )
    factory(
        attrs.has,
        lambda cls: _only(dict, make_dict_structure_fn(cls, converter, **_overrides(cls))),
    )
    factory(_is_generic(Literal), _structure_literal)
    factory(_is_tagged_union, lambda cls: _structure_union(cls, converter))
    if not detailed:
        values = converter.get_structure_hook(list[ValueInput])
        factory(lambda cls: cls == list[ValueInput], lambda _: _structure_values(values))
        factory(lambda cls: cls == dict[str, list[str]], lambda _: _only(dict, _check_texts))
        factory(lambda cls: cls == dict[str, str] | None, lambda _: _check_lone_texts)
    return converter


def _find_first_fault(cls: Any, converter: Converter) -> _Hook:
    """cattrs would collect every fault of a list, and a body can hold a million."""
    item_type = get_args(cls)[-1]
    structure = converter.get_structure_hook(item_type)

    def find(items: Any, _: Any) -> Any:
        for key, item in items.items() if type(items) is dict else enumerate(items):
            try:
                structure(item, item_type)
            except (ValueError, BaseValidationError) as error:
                error.add_note(IterableValidationNote("", key, item_type))
                raise IterableValidationError("", [error], cls) from None
        return items

    return find


def _is_generic(origin: object) -> Callable[[Any], bool]:
    return lambda annotation: get_origin(annotation) is origin


def _wrong_kind(expected: type, value: object) -> _Mismatch:
    return _Mismatch(f"should be {_JSON_KINDS[expected]}, not {_JSON_KINDS[type(value)]}")


def _structure_scalar(value: Any, cls: type) -> Any:
    if type(value) is not cls:
        raise _wrong_kind(cls, value)
    return value


def _structure_number(value: Any, _: type) -> float:
    if type(value) not in (int, float):
        raise _wrong_kind(float, value)
    return float(value)


def _only(kind: type, hook: _Hook) -> _Hook:
    def structure(value: Any, cls: Any) -> Any:
        if type(value) is not kind:
            raise _wrong_kind(kind, value)
        return hook(value, cls)

    return structure


def _structure_values(general: _Hook) -> _Hook:
    """A lone value without metadata is what most writes hold, and is read in one step."""

    def structure(values: Any, _: Any) -> Any:
        if (
            type(values) is list
            and len(values) == 1
            and type(only := values[0]) is dict
            and len(only) == 1
            and type(text := only.get("value")) is str
        ):
            return [ValueInput(text)]
        return general(values, list[ValueInput])

    return structure


def _check_texts(by_name: Any, _: Any) -> Any:
    """Most of a search's page, which needs no converting."""
    for texts in by_name.values():
        if type(texts) is not list:
            raise _wrong_kind(list, texts)
        for text in texts:
            if type(text) is not str:
                raise _wrong_kind(str, text)
    return by_name


def _check_lone_texts(by_name: Any, _: Any) -> Any:
    """Most of a bulk load, likewise."""
    if type(by_name) is dict:
        for text in by_name.values():
            if type(text) is not str:
                raise _wrong_kind(str, text)
    elif by_name is not None:
        raise _wrong_kind(dict, by_name)
    return by_name


def _structure_literal(cls: Any) -> _Hook:
    choices = get_args(cls)

    def structure(value: Any, _: Any) -> Any:
        if value not in choices:
            raise _Mismatch(f"should be one of {', '.join(map(str, choices))}")
        return value

    return structure


def _is_tagged_union(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType) and all(
        map(attrs.has, get_args(annotation))
    )


def _structure_union(union: Any, converter: Converter) -> _Hook:
    """The members share one ``Literal`` field, whose value tells them apart."""
    members = {}
    for member in get_args(union):
        field = next(field for field in attrs.fields(member) if get_origin(field.type) is Literal)
        members[get_args(field.type)[0]] = converter.get_structure_hook(member), member
    name = camel_case(field.name)

    def structure(value: Any, _: Any) -> Any:
        if type(value) is not dict:
            raise _wrong_kind(dict, value)
        tag = value.get(name)
        if type(tag) is not str or tag not in members:
            raise _Mismatch(f"{name!r} should be one of {', '.join(members)}")
        hook, member = members[tag]
        return hook(value, member)

    return structure
