"""Sparing a sync the work of converting users whose records say what the directory holds.

Most of a daily file is like that. The first of those who have one ``likeness`` is converted as
usual, and what comes of it holds for the rest, but for their references, and for their secrets,
which the server compares. Nothing is remembered between runs, so no edit made here is missed.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache

from ud_client.client import Client
from ud_client.transfer.credentials import have_settled_secrets
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.likeness import Layout, Likeness, Likenesses
from ud_client.transfer.links import Link, Links
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_proto.mapping.ldif import LdifValue


class UnchangedUsers:
    """Convert what ``set_aside``, ``settle`` and ``relinked`` return. The rest is ``users``."""

    def __init__(
        self, likenesses: Likenesses, recognised: Mapping[Entry, Likeness], source: Source
    ) -> None:
        self.users: list[Entry] = []
        self._likenesses, self._recognised, self._source = likenesses, recognised, source
        self._alike: dict[Entry, tuple[Layout, list[Entry]]] = {}  # by the first of them
        self._referring: list[tuple[Layout, list[Entry]]] = []

    def set_aside(
        self, entries: Iterable[Entry], state: Callable[[Entry], Hashable]
    ) -> list[Entry]:
        """``state`` is equal for entries of whose accounts the file says the same."""
        kept: list[Entry] = []
        by_likeness: dict[Hashable, list[Entry]] = {}
        for entry in entries:
            record, found = entry.record, entry.held
            if record and found and entry.parent and not entry.moves:
                likeness = self._recognised.get(entry)
                # Its naming and its account's state have been seen to since.
                if likeness is None or likeness.layout.descriptions != tuple(record.attributes):
                    likeness = self._likenesses.of(entry, found)
                if (others := by_likeness.get(key := (likeness, state(entry)))) is not None:
                    others.append(entry)
                    continue
                if likeness and self._source.has(found):
                    by_likeness[key] = []
                    self._alike[entry] = likeness.layout, by_likeness[key]
            kept.append(entry)
        return kept

    def settle(
        self, desired: Iterable[DesiredEntry], drops_secret: Callable[[Entry], bool], client: Client
    ) -> list[Entry]:
        """Those that are like a user who changes after all, as when the file has lost a column."""
        changing: list[Entry] = []
        with_secrets: list[tuple[Layout, list[Entry]]] = []
        for one in desired:
            if (alike := self._alike.get(one.entry)) and one.entry.held:
                (layout, others), held = alike, one.entry.held.attributes
                compared = one.values.keys() - layout.references.values()
                is_same = all(held.get(name, []) == one.values[name] for name in compared)
                if not is_same or one.passwords == []:
                    changing += others
                elif one.passwords or drops_secret(one.entry):
                    with_secrets.append(alike)
                else:
                    self._take(layout, others)
        users = [user for _, others in with_secrets for user in others]
        verdicts = have_settled_secrets(users, dict(_hashes(with_secrets)), client)
        is_settled = dict(zip(users, verdicts, strict=True))
        for layout, others in with_secrets:
            self._take(layout, [user for user in others if is_settled[user]])
        return changing + [user for user in users if not is_settled[user]]

    def relinked(self, links: Links) -> list[Entry]:
        """Those who refer to someone else now. It takes knowing who ends up with each login."""

        @cache
        def meant(text: LdifValue) -> Link | None:
            link = links.find(text) if text and isinstance(text, str) else None
            return None if link is None or links.is_deleted(link) else link

        changing: list[Entry] = []
        for layout, users in self._referring:
            for user in users:
                assert user.record and user.held
                given, held = user.record.attributes, user.held.attributes
                for description, name in layout.references.items():
                    texts = given[description]
                    if len(texts) != 1 or held[name] != [meant(texts[0])]:
                        changing.append(user)
                        break
                else:
                    self.users.append(user)
        return changing

    def _take(self, layout: Layout, users: list[Entry]) -> None:
        if layout.references:
            self._referring.append((layout, users))
        else:
            self.users += users


def _hashes(groups: list[tuple[Layout, list[Entry]]]) -> Iterator[tuple[Entry, str]]:
    for layout, users in groups:
        for user in users:
            if layout.password and user.record:
                yield user, str(user.record.attributes[layout.password][0])
