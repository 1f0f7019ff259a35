"""Objects and search hits as the client returns them, which know every attribute's names."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Final, Literal, TypeVar

from attrs import define

from ud_client.calls import decoded, exchange, fetch
from ud_client.client_base import ClientBase
from ud_client.errors import TransportError, UnexpectedReply
from ud_client.steps import Call, Reply, Steps
from ud_proto.api.payloads import AttributeNames, ObjectPayload, SearchHit, SearchPage
from ud_proto.errors import DirectoryError, UnknownAttribute
from ud_proto.plain_values import Native, from_text

N = TypeVar("N", str, int, bool, datetime)

ASK_FOR_NAMES: Final = {"ud-names": "?"}
_TYPES: Final[dict[str, type]] = {"integer": int, "boolean": bool, "timestamp": datetime}


class Vocabulary:
    """The attributes' names, and which of them one result would show if they had values."""

    def __init__(self, names: AttributeNames, covered: Collection[str]) -> None:
        self.syntaxes = names.syntaxes
        self._meanings = names.meanings
        self._covered = covered

    def key(self, name: str, held: Collection[str]) -> str:
        """What a result calls ``name``. Raises ``UnknownAttribute``."""
        if name in held:
            return name
        if (meanings := self._meanings.get(name.lower())) is None:
            raise UnknownAttribute(f"no attribute is named {name[:100]!r}")
        for known in (held, self._covered):
            if found := next((meant for meant in meanings if meant in known), None):
                return found
        raise UnknownAttribute(f"{name!r} was not read: name it in a search's attributes=")


class Attributes(dict[str, list[Native]]):
    """Values as ``str``, ``int``, ``bool`` and ``datetime``, by attribute or by alias."""

    def __init__(self, texts: Mapping[str, Iterable[str]], vocabulary: Vocabulary) -> None:
        super().__init__(
            (name, [from_text(text, vocabulary.syntaxes.get(name)) for text in held])
            for name, held in texts.items()
        )
        self._vocabulary = vocabulary

    def __missing__(self, name: str) -> list[Native]:
        with suppress(UnknownAttribute):
            if (key := self._vocabulary.key(name, self)) in self:
                return self[key]
        raise KeyError(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        try:
            return self[name]
        except KeyError:
            return default

    def all(self, name: str, kind: type[N]) -> list[N]:
        """The values, perhaps none. Raises ``UnknownAttribute``, or ``TypeError`` for ``kind``."""
        key: str = self._vocabulary.key(name, self)
        actual = _TYPES.get(self._vocabulary.syntaxes.get(key, ""), str)
        if actual is not kind:
            raise TypeError(f"{key} holds {actual.__name__}, not {kind.__name__}")
        return [*self.get(key, ())]

    def one(self, name: str, kind: type[N]) -> N | None:
        """The only value, or None. Raises as ``all`` does, or ``ValueError`` for several."""
        if len(values := self.all(name, kind)) > 1:
            raise ValueError(f"{name} has {len(values)} values")
        return values[0] if values else None


class _Result:
    __slots__ = ()
    vocabulary: Vocabulary | None = None  # None from a node that does not tell of the names

    def _texts(self) -> Mapping[str, list[str]]:
        raise NotImplementedError

    def values(self, attribute: str) -> list[str]:
        """One attribute's values as text, by its name or an alias. Raises ``UnknownAttribute``."""
        texts = self._texts()
        if self.vocabulary is None:
            return next((v for name, v in texts.items() if name.lower() == attribute.lower()), [])
        return texts.get(self.vocabulary.key(attribute, texts), [])

    @property
    def native(self) -> Attributes:
        """The values as Python's own types."""
        if self.vocabulary is None:
            raise UnexpectedReply("the node did not give the attributes' syntaxes", 200)
        return Attributes({name: v for name, v in self._texts().items() if v}, self.vocabulary)


class DirectoryObject(_Result, ObjectPayload):
    """An object, with every stored attribute that the caller can see."""

    def _texts(self) -> Mapping[str, list[str]]:
        return {found.name: [held.value for held in found.values] for found in self.attributes}


class Ensured(DirectoryObject):
    """An object, and what ``ensure`` had to do."""

    outcome: Literal["created", "updated", "unchanged"]


class Hit(_Result, SearchHit):
    """One match of a search. ``attributes`` holds text, and ``native`` Python's own types."""

    def _texts(self) -> Mapping[str, list[str]]:
        return self.attributes


@define
class HitPage(SearchPage):
    """``next`` is the cursor of the following page, or None on the last."""

    objects: list[Hit]  # type: ignore[assignment]


Whole = TypeVar("Whole", bound=DirectoryObject)


def read_object(client: ClientBase, call: Call, cls: type[Whole]) -> Steps[tuple[Whole, Reply]]:
    """Make a call whose answer is an object."""
    call.headers = {**call.headers, **ASK_FOR_NAMES}
    reply = yield from exchange(call)
    found = decoded(reply, cls)
    if names := (yield from _names(client, reply)):
        found.vocabulary = Vocabulary(names, names.stored)
    return found, reply


def read_page(client: ClientBase, target: str, asked: str | None, *unread: str) -> Steps[HitPage]:
    """``asked`` is the query's ``attributes``. ``unread`` are those that ``*`` leaves out."""
    reply = yield from exchange(Call("GET", target, ASK_FOR_NAMES))
    page = decoded(reply, HitPage)
    if page.objects and (names := (yield from _names(client, reply))):
        listed = [name.strip().lower() for name in ("*" if asked is None else asked).split(",")]
        covered = {*names.stored}.difference(unread) if "*" in listed else set()
        covered.update(meant for name in listed for meant in names.meanings.get(name, ()))
        vocabulary = Vocabulary(names, covered)
        for hit in page.objects:
            hit.vocabulary = vocabulary
    return page


def _names(client: ClientBase, reply: Reply) -> Steps[AttributeNames | None]:
    """A failure here must not hide that a write succeeded."""
    if (version := reply.headers.get("ud-names")) is None:
        return None
    if (names := client._attribute_names.get(version)) is None:
        with suppress(TransportError, DirectoryError):
            names = yield from fetch(AttributeNames, "GET", "/api/schema/names")
            client._attribute_names.clear()
            client._attribute_names[version] = names
    return names
