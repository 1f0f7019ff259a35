"""The keys by which a sync finds its users, which a delegate must not be able to steer.

A sync stores them in its source, and the server guards them from then on: see ``import_marks``.
"""

from collections.abc import Iterable, Iterator

from ud_client.calls import api_target, fetch
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.identity import Identity, Key
from ud_client.transfer.links import Link, link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.source import Source
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Edit, Write
from ud_proto.access.import_marks import PATH_KEY
from ud_proto.api.payloads import ObjectPayload, SearchHit
from ud_proto.naming import fold
from ud_proto.schema.import_keys import LOGIN, MAIL
from ud_proto.schema.policies import attributes_where
from ud_proto.schema.standard import IMPORTED_FROM
from ud_proto.syntax import parse_timestamp

_BY_PATH = Key("path", (), (PATH_KEY,))
_ALWAYS_GUARDED = attributes_where(lambda policy: policy.ties_to_source)


class SourceKeys:
    """Make it before matching, while an entry's GUID is still the file's."""

    def __init__(
        self, identity: Identity, entries: Iterable[Entry], has_dns: bool, catalogue: Catalogue
    ) -> None:
        self._identity, self._keys = identity, identity.keys
        self._has_dns, self._catalogue = has_dns, catalogue
        self._users: list[Entry] = []
        self._samples: dict[tuple[str, ...], Entry] = {}  # one for each list of descriptions
        for entry in entries:
            if entry.class_ == "user" and entry.record and not entry.guid:
                self._users.append(entry)
                self._samples[entry.rdn.type, *entry.record.attributes] = entry

    def guard(
        self, source: Source, absent: Iterable[Entry], writes: Iterable[Write], lookups: Lookups
    ) -> list[str]:
        """Notes in the source what this file goes by.

        Returns the users whose key was set here while anyone could, of those whom the writes touch
        and those who are absent. A later joiner could take over one of the latter.
        """
        touched, suspects = set(_touched(writes)), []
        samples = [*self._samples.values()]
        leavers = [one for one in absent if one.class_ == "user"] if samples else []
        staying = samples + [one for one in leavers if not one.deleted_at]
        remembered = set(source.new_ids.values())
        if all(link_to(one) in remembered for one in self._users):
            staying = []  # later files go by their UUIDs
        guarded, source.keys = source.keys, self._attributes(self._deciding(staying))
        changing = [one for one in self._users if one.guid in touched] if touched else []
        for entry in (*changing, *leavers):
            if (held := entry.held) and source.has(held):
                common = [key for key in self._keys if key.held(held) and self._has(entry, key)]
                if names := self._attributes(common[:1] or [_BY_PATH]) - guarded:
                    suspects += _set_since_import(held, names, lookups)
        return suspects

    def _deciding(self, users: list[Entry]) -> Iterator[Key]:
        """The first key of each."""
        for index, key in enumerate(self._keys):
            if any(_values(one, key) for one in users):
                yield key
                if self._shared(key):  # a sample does not tell who has those
                    users = users + self._lacking(self._users, self._keys[:index])
            users = self._lacking(users, [key])
        if users:
            yield _BY_PATH

    def _lacking(self, users: list[Entry], keys: list[Key]) -> list[Entry]:
        return [one for one in users if not any(self._has(one, key) for key in keys)]

    def _has(self, entry: Entry, key: Key) -> bool:
        """A value that several users share, such as ``n/a``, leaves it to the next key."""
        values = _values(entry, key)
        return bool(values) and not self._shared(key).issuperset(map(fold, values))

    def _shared(self, key: Key) -> set[str]:
        is_unique = key.is_chosen or key.word == LOGIN  # or the file has been refused
        return set() if is_unique else self._identity.shared_values(key)

    def _attributes(self, keys: Iterable[Key]) -> set[str]:
        """Theirs, less those that the server guards whatever the source."""
        catalogue, keys = self._catalogue, [*keys]
        outweighed = {key.word for key in keys if self._has_dns and not key.is_chosen}
        if MAIL in outweighed:  # by the DN
            keys.append(_BY_PATH)
        if LOGIN in outweighed:  # by the DN and the mail address together
            keys += [key for key in self._keys if key.word == MAIL]
        names: set[str] = set()
        for key in keys:
            meant = (one.name for given in key.descriptions for one in catalogue.meanings(given))
            names.update(key.attributes or meant)  # which this import may have defined
        return names.difference(_ALWAYS_GUARDED)


def _values(entry: Entry, key: Key) -> list[str]:
    """As the file gives them, or as one who is absent holds them."""
    return key.held(entry.held) if entry.held and not entry.record else key.given(entry)


def _touched(writes: Iterable[Write]) -> Iterator[Link]:
    for write in writes:
        yield link_to(write.entry)
        if isinstance(write, Edit):
            yield from write.add  # such as a group's new members


def _set_since_import(held: SearchHit, names: set[str], lookups: Lookups) -> list[str]:
    found = lookups.client.run(fetch(ObjectPayload, "GET", api_target("objects", held.id)))
    stamps = [(one.name, value.stamp) for one in found.attributes for value in one.values]
    times = [(name, parse_timestamp(stamp.at)) for name, stamp in stamps]
    times.append((PATH_KEY, parse_timestamp(found.placement.at)))
    imported_us = dict(times).get(IMPORTED_FROM, 0)
    changed = names.intersection(name for name, at_us in times if at_us > imported_us)
    return [f"{held.path} ({name})" for name in sorted(changed)]
