"""Finding objects in a given list by what they are called. Tombstones are in no index."""

from collections.abc import Sequence
from typing import Final

from ud_proto.schema.standard import LOGIN
from ud_proto.search.free_text import TextIndex, has_words, words_of
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.entry import Entry

_NAMING: Final = (LOGIN, "displayName", "givenName", "surname", "email")
# About 10 ms.
_TESTED_PER_SLICE: Final = 500
# The text index covers the whole directory, so it is built only for a list of this fraction of it.
_INDEXED_FRACTION: Final = 4


def called(view: ReadView, guids: Sequence[str], text: str) -> Steps[set[str]]:
    """Those that the viewer can read, whose names, login and address hold each word of ``text``."""
    words, found = words_of(text), set()
    naming = [view.ids[name] for name in _NAMING]
    if words and len(guids) > _TESTED_PER_SLICE:
        guids = yield from _narrowed(view, guids, words)
    for some in slices(guids, _TESTED_PER_SLICE):
        for entry in filter(None, map(view.store.entries.get, some)):
            if view.can_read(entry):
                values = {guid: entry.values(guid) for guid in naming if view.can_see(guid, entry)}
                if has_words(Subject(entry, True, values), view, words):
                    found.add(entry.id)
        yield PAUSE
    return found


def _narrowed(view: ReadView, guids: Sequence[str], words: Sequence[str]) -> Steps[Sequence[str]]:
    """Without the live objects that the index rules out, where it is worth asking."""
    ruled_out: set[str] = set()
    for some in slices(guids, 20 * _TESTED_PER_SLICE):
        ruled_out.update(filter(view.store.alive, some))
        yield PAUSE
    if len(ruled_out) * _INDEXED_FRACTION < len(view.store.entries):
        return guids
    candidates = view.store.derived(TextIndex).candidates(view, words, "")
    for count, candidate in enumerate(candidates, 1):
        if isinstance(candidate, Entry):
            ruled_out.discard(candidate.id)
        if candidate is PAUSE or count % (4 * _TESTED_PER_SLICE) == 0:
            yield PAUSE
    return [guid for guid in guids if guid not in ruled_out]
