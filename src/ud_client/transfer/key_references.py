"""The users whom a spreadsheet's cell means by a key, as when it gives a manager's number."""

from functools import cached_property

from ud_client.transfer.identity import Key
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.naming import fold
from ud_proto.schema.import_keys import LOGIN, MAIL


class KeyReferences:
    """Only users of the file and of its source count, as two systems may use the same numbers."""

    def __init__(
        self, keys: list[Key], entries: list[Entry], source: Source, lookups: Lookups
    ) -> None:
        self._keys = [key for key in keys if key.is_chosen or key.word not in (LOGIN, MAIL)]
        self._entries, self._source, self._lookups = entries, source, lookups

    def users(self, text: str) -> set[Link]:
        """The value of ``--key`` goes before any other."""
        found: set[Link] = set()
        for index, key in enumerate(self._keys):
            if given := self._given[index].get(fold(text)):
                found.update(given)
            else:
                held = (one for name in key.attributes for one in self._lookups.holders(name, text))
                ours = (one.id for one in held if one.class_ == "user" and self._source.has(one))
                found.update(guid for guid in ours if guid not in self._users)
            if found and key.is_chosen:
                break
        return found

    @cached_property
    def _users(self) -> dict[Link, Entry]:
        return {link_to(one): one for one in self._entries if one.record and one.class_ == "user"}

    @cached_property
    def _given(self) -> list[dict[str, list[Link]]]:
        """For each key, the file's users by folded value."""
        indexes: list[dict[str, list[Link]]] = [{} for _ in self._keys]
        for key, index in zip(self._keys, indexes, strict=True):
            for link, entry in self._users.items():
                for value in key.given(entry):
                    index.setdefault(fold(value), []).append(link)
        return indexes
