"""Working on each page of the directory as it arrives."""

from collections.abc import Callable

from ud_client.transfer.lookups import Lookups
from ud_proto.api.payloads import SearchHit

_Take = Callable[[list[SearchHit]], None]


class PagedLookups(Lookups):
    _take: _Take | None = None

    def for_each_page(self, take: _Take) -> None:
        """Gives it every object once. It must ask nothing else of the directory."""
        take([*self.objects.values()])
        self._take = take
        try:
            self.everything()
        finally:
            self._take = None

    def _add(self, found: list[SearchHit]) -> None:
        objects, known = self.objects, len(self.objects)
        super()._add(found)
        if self._take:
            are_all_new = len(objects) == known + len(found)
            self._take(found if are_all_new else [one for one in found if objects[one.id] is one])
