"""Recognising a search request that differs from an earlier one only in its base and its values.

Those, and the message id, are the request's *holes*. If every other byte is the same, lengths
included, then so is all else that the parser would find.
"""

from collections.abc import Iterator
from struct import Struct
from typing import Final, Generic, TypeGuard, TypeVar

from ud_proto.ldap.ber import content_span
from ud_proto.ldap.filter_ber import EXTENSIBLE_VALUE_TAG
from ud_proto.search.filters import And, AtLeast, Equal, Extensible, Filter, Or, Substrings

T = TypeVar("T")
_Span = tuple[int, int]
Hole = Equal | Extensible | AtLeast | Substrings

# sssd's requests are the longest that are common, at some 600 bytes.
MAX_REQUEST_BYTES: Final = 2048
# Each length of each hole takes a template. Those of one total length are tried in turn.
_MAX_OF_ONE_LENGTH: Final = 16
_MAX_TEMPLATES: Final = 2048


def holes_of(filter_: Filter) -> Iterator[Hole]:
    """In the order of their bytes. Classes and what is under a NOT come from an application's
    settings and not from its user, so they are left as constants.
    So are bounds, but for a poll's."""
    if isinstance(filter_, And | Or):
        for term in filter_.terms:
            yield from holes_of(term)
    elif _is_hole(filter_):
        yield filter_


def _is_hole(term: Filter) -> TypeGuard[Hole]:
    if isinstance(term, Equal | Extensible):
        return term.attribute.lower() != "objectclass"
    if isinstance(term, Substrings):
        return not (term.inner or term.final)  # a prefix
    return isinstance(term, AtLeast) and term.attribute.lower() == "modifytimestamp"


def text_name_of(hole: Hole) -> str:
    """The name of the term's field that each request fills."""
    return "initial" if isinstance(hole, Substrings) else "value"


class Templates(Generic[T]):
    def __init__(self) -> None:
        self._by_length: dict[int, list[tuple[Struct, tuple[bytes, ...], T]]] = {}
        self._count = 0

    def match(self, request: bytes) -> tuple[T, tuple[bytes, ...]] | None:
        """What was filed for it, and its holes: the message id, the base and then the values."""
        for cut, constants, filed in self._by_length.get(len(request), ()):
            pieces = cut.unpack(request)
            if pieces[::2] == constants:
                return filed, pieces[1::2]
        return None

    def add(self, request: bytes, filter_: Filter, filed: T) -> None:
        """``request`` is one whole message, read by the parser as a search with this filter."""
        if self._count == _MAX_TEMPLATES:
            self._by_length, self._count = {}, 0
        ((_, message),) = _elements(request, (0, len(request)))
        (_, number), (_, search), *_ = _elements(request, message)
        fields = [span for _, span in _elements(request, search)]
        sizes: list[int] = []
        position = 0
        for start, end in (number, fields[0], *_value_spans(request, fields[6], filter_)):
            sizes += start - position, end - start
            position = end
        cut = Struct("".join(f"{size}s" for size in (*sizes, len(request) - position)))
        alike = self._by_length.setdefault(len(request), [])
        alike.insert(0, (cut, cut.unpack(request)[::2], filed))
        del alike[_MAX_OF_ONE_LENGTH:]
        self._count += 1


def _elements(data: bytes, within: _Span) -> Iterator[tuple[int, _Span]]:
    """The tag of each, and where its content is."""
    position, end = within
    while position < end and (span := content_span(data, position)):
        yield data[position], span
        position = span[1]


def _value_spans(data: bytes, content: _Span, filter_: Filter) -> Iterator[_Span]:
    if isinstance(filter_, And | Or):
        for (_, span), term in zip(_elements(data, content), filter_.terms, strict=True):
            yield from _value_spans(data, span, term)
    elif isinstance(filter_, Substrings) and _is_hole(filter_):
        _, (_, pieces) = _elements(data, content)
        yield next(_elements(data, pieces))[1]  # any other piece is empty
    elif _is_hole(filter_):
        # Of parts with one tag the last is kept, here as in the parser.
        parts = dict(_elements(data, content))
        yield parts[EXTENSIBLE_VALUE_TAG if isinstance(filter_, Extensible) else 0x04]
