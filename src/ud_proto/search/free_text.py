"""Searching as a person types: words, in any of an object's values, however they are spelled.

The index keeps the text of the live entries in blocks, by the start of their GUIDs. A search
reads the blocks in order and makes those that are missing, so a page stops when it is full.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Final

from ud_proto.errors import BadRequest
from ud_proto.merge import Atom
from ud_proto.naming.normal_forms import normal_form
from ud_proto.schema.model import AttributeDef, Schema
from ud_proto.schema.standard import EXACT_RDN, OBJECT_CLASS, RDN_TYPE
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Pause
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.indexes import Indexes
from ud_proto.store.sorted_keys import lines_with
from ud_proto.store.store import Store

MAX_WORDS: Final = 16
# Longer values are keys, certificates and documents, in which a short word is found by chance.
MAX_VALUE_CHARS: Final = 256

_NAME: Final = ""  # in place of an attribute's GUID
# Most objects would match "person" or "cn".
_ABOUT_LDAP: Final = (OBJECT_CLASS, RDN_TYPE, EXACT_RDN, "Std-sshPublicKey")
_VALUES_PER_SLICE: Final = 3000
_CHARS_PER_SLICE: Final = 3_000_000
# A block is made again once this fraction of it has changed. Until then those are all tested.
_STALE_FRACTION: Final = 64

_IGNORED: Final = re.compile("[\u0300-\u036f'\u2019\u02bc\xad\u200b-\u200f\u202a-\u202e]")
# Letters that Unicode does not take apart, and dashes.
_PLAIN: Final = {
    **dict(zip("\xf8\u0142\u0111\xf0\u0131\u0127", "olddih", strict=True)),
    **{"\xe6": "ae", "\u0153": "oe", "\xfe": "th"},
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-"),
}
_NOT_PLAIN: Final = re.compile(f"[{''.join(_PLAIN)}]")
_PUNCTUATION: Final = "+-./()"
_BETWEEN_DIGITS: Final = re.compile(r"[-+./() ](?<=[0-9].)[-+./() ]*+(?=[0-9])")
_NUMBER: Final = re.compile(r"(?<!\S)[-+./()]*+[0-9][-+./() 0-9]*(?!\S)")


def words_of(text: str) -> list[str]:
    """What must each be found in a match. A number that is written in groups is one word."""
    text = _NUMBER.sub(lambda number: _BETWEEN_DIGITS.sub("", number[0]), _unaccented(text))
    parts = text.replace("\0", " ").split()
    words = {_BETWEEN_DIGITS.sub("", part.strip(_PUNCTUATION) or part): None for part in parts}
    if len(words) > MAX_WORDS:
        raise BadRequest(f"text should have at most {MAX_WORDS} words")
    return sorted(words, key=len, reverse=True)


def has_words(subject: Subject, view: ReadView, words: Sequence[str]) -> bool:
    searched = view.store.derived(TextIndex).searched()
    lines = [_line(values) for guid, values in subject.values.items() if guid in searched]
    text = _comparable("\n".join((subject.entry.name, *lines)))
    return all(word in text for word in words)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text.lower().replace("'", "")
    text = _IGNORED.sub("", normal_form("NFKD", normal_form("NFKD", text).casefold()))
    return _NOT_PLAIN.sub(lambda letter: _PLAIN[letter[0]], text)


def _comparable(text: str) -> str:
    return _BETWEEN_DIGITS.sub("", _unaccented(text))


def _line(values: Sequence[str]) -> str:
    if len(values) == 1 and len(values[0]) <= MAX_VALUE_CHARS:
        return values[0].replace("\0", "\n")
    short = (value for value in values if len(value) <= MAX_VALUE_CHARS)
    return "\n".join(short).replace("\0", "\n")


def _is_searched(definition: AttributeDef) -> bool:
    is_text = definition.syntax in ("string", "integer") and not definition.binary
    return is_text and not definition.policy.secret and definition.name not in _ABOUT_LDAP


class _Block:
    """Each attribute has a text of its own, so a search never reads one that is hidden from it."""

    def __init__(self, guids: list[str]) -> None:
        self.guids = guids
        self.texts: dict[str, str] = {}  # by attribute: a line for each GUID, as far as it goes
        self.is_whole = False
        self.changed: set[str] = set()  # since it was begun

    def holders(self, words: Sequence[str], hidden: Collection[str]) -> set[str]:
        texts = [text for attribute, text in self.texts.items() if attribute not in hidden]
        lines: set[int] | None = None
        for word in words:
            found = {line for text in texts if word in text for line in lines_with(text, word)}
            if not (lines := found if lines is None else lines & found):
                break
        return self.changed.union(map(self.guids.__getitem__, lines or ()))


class TextIndex:
    """Derived from a store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blocks: dict[str, _Block] = {}
        self._schema: Schema | None = None
        self._searched: frozenset[str] = frozenset()
        store.observers.append(self._observe)

    def searched(self) -> frozenset[str]:
        """The GUIDs of the attributes whose values count."""
        if (schema := self._store.schema) is not self._schema:
            searched = frozenset(d.id for d in schema.attributes.values() if _is_searched(d))
            if searched != self._searched:
                self._blocks.clear()
            self._schema, self._searched = schema, searched
        return self._searched

    def candidates(
        self, view: ReadView, words: Sequence[str], after: str
    ) -> Iterator[Entry | Pause | None]:
        """Every match past a GUID and some others, in order, with pauses among them."""
        order, read = self._store.derived(Indexes).order(), 0
        yield from (PAUSE for _ in order.build())
        for prefix in order.prefixes(after):
            self.searched()
            block = self._blocks.get(prefix)
            if block is None or not block.is_whole:
                block = self._blocks[prefix] = _Block(order.starting_with(prefix))
                yield from self._fill(block)
            viewer = view.viewer
            guids = block.holders(words, viewer.hidden if viewer else ())
            if viewer and viewer.hidden and (viewer.principal or "").startswith(prefix):
                guids.add(viewer.principal or "")  # less is hidden on its own entry
            yield from map(self._store.entries.get, sorted(g for g in guids if g > after))
            read += sum(map(len, block.texts.values())) * len(words)
            if read > _CHARS_PER_SLICE:
                read = 0
                yield PAUSE

    def _fill(self, block: _Block) -> Iterator[Pause]:
        view, searched, work = ReadView(self._store, None, 0), self._searched, 0
        columns: dict[str, list[str]] = {_NAME: []}
        for number, guid in enumerate(block.guids):
            entry = self._store.entries.get(guid)
            subject = view.subject(entry) if entry else None
            if subject is None:
                block.changed.add(guid)  # it may only be behind the curtain
            columns[_NAME].append(subject.entry.name if subject else "")
            for attribute, values in subject.values.items() if subject else ():
                if attribute in searched:
                    lines = columns.setdefault(attribute, [])
                    if len(lines) < number:
                        lines += [""] * (number - len(lines))
                    lines.append(_line(values))
                    work += len(values)
            if (work := work + 1) > _VALUES_PER_SLICE:
                work = 0
                yield PAUSE
        for attribute, lines in columns.items():
            block.texts[attribute] = _comparable("\0".join(lines) + "\0")
            if (work := work + len(lines)) > _VALUES_PER_SLICE:
                work = 0
                yield PAUSE
        block.is_whole = True
        if len(self._store.entries) > _VALUES_PER_SLICE:
            yield PAUSE

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if block := self._blocks.get(prefix := entry.id[:2]):
            block.changed.add(entry.id)
            is_stale = (len(block.changed) - 1) * _STALE_FRACTION > len(block.guids)
            if (is_stale and block.is_whole) or entry.stage is Stage.SHREDDED:
                del self._blocks[prefix]
