"""Finding objects in a given list by what they are called. Tombstones are in no index."""

from collections.abc import Sequence
from typing import Final

from ud_proto.schema.standard import LOGIN
from ud_proto.search.free_text import has_words, words_of
from ud_proto.search.read_view import ReadView, Subject
from ud_proto.steps import PAUSE, Steps, slices

_NAMING: Final = (LOGIN, "displayName", "givenName", "surname", "email")
# About 10 ms.
_TESTED_PER_SLICE: Final = 500


def called(view: ReadView, guids: Sequence[str], text: str) -> Steps[set[str]]:
    """Those that the viewer can read, whose names, login and address hold each word of ``text``."""
    words, found = words_of(text), set()
    naming = [view.ids[name] for name in _NAMING]
    for some in slices(guids, _TESTED_PER_SLICE):
        for entry in filter(None, map(view.store.entries.get, some)):
            if view.can_read(entry):
                values = {guid: entry.values(guid) for guid in naming if view.can_see(guid, entry)}
                if has_words(Subject(entry, True, values), view, words):
                    found.add(entry.id)
        yield PAUSE
    return found
