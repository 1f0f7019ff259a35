"""What is above each container, which every check of a right or of a scope asks."""

from collections.abc import Callable, Iterable, Mapping
from typing import Final

from ud_proto.store.entry import ALIVE, Entry

_MAX_KEPT_GUIDS: Final = 100_000


class Lineages(dict[str | None, tuple[str, ...]]):
    """By a parent's GUID, the GUIDs of its ``Tree.lineage``. Empty if there is no such entry."""

    def __init__(
        self, entries: Mapping[str, Entry], lineage: Callable[[Entry], Iterable[Entry]]
    ) -> None:
        self._entries, self._lineage = entries, lineage
        self._kept_guids = 0

    def __missing__(self, guid: str | None) -> tuple[str, ...]:
        parent = self._entries.get(guid or "")
        steps = [*self._lineage(parent)] if parent else []
        guids = tuple([step.id for step in steps])
        # Any other can change with an arrival or a restore, when nothing leaves its place.
        is_whole = steps[-1].parent is None if steps else guid is None
        if is_whole and all(step.stage is ALIVE for step in steps):
            if not self or self._kept_guids > _MAX_KEPT_GUIDS:
                self.clear()
                self._kept_guids = 0
            self[guid] = guids
            self._kept_guids += len(guids)
        return guids
