"""Which user an entry is, by the values that tell people apart. These are called its keys."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.csv_columns import DN, ID, NAME, PATH
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.reading import ImportFile
from ud_client.transfer.report import Findings
from ud_client.transfer.snapshot import name_of
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit
from ud_proto.naming import fold
from ud_proto.naming.folding import fold_each
from ud_proto.schema.import_keys import LOGIN, MAIL, USUAL_KEYS

_ATTRIBUTES = attrgetter("record.attributes")


class Key(NamedTuple):
    word: str  # for messages
    descriptions: Sequence[str]  # under which the file gives it
    attributes: Sequence[str]  # by wire name
    is_chosen: bool = False  # by ``--key``

    def given(self, entry: Entry) -> list[str]:
        attributes = entry.record.attributes if entry.record else {}
        for description in self.descriptions:
            if description in attributes:
                values = attributes[description]
                if len(values) == 1 and type(only := values[0]) is str and only:  # as most are
                    return [only]
                return [value for value in values if value and type(value) is str]
        return [entry.rdn.value] if self.word == LOGIN and entry.rdn.type.lower() == "uid" else []

    def held(self, found: SearchHit) -> list[str]:
        return [value for name in self.attributes for value in found.attributes.get(name, ())]


def keys_of(file: ImportFile, chosen: str | None, catalogue: Catalogue) -> list[Key]:
    """The best first. ``chosen`` is the argument of ``--key``."""
    usual = _usual_keys(catalogue, file.descriptions)
    if chosen is None:
        return usual
    meant = file.meanings(chosen)[0]
    if meant in (DN, PATH, NAME):
        return []
    if meant == ID and "externalId" not in file.descriptions:
        file.named("--key", "entryUUID")  # a GUID counts first in any case
        return usual
    descriptions = sorted(file.named("--key", "externalId" if meant == ID else chosen))
    attributes = {one.name for name in descriptions for one in catalogue.meanings(name)}
    return [Key(chosen, descriptions, sorted(attributes), True), *usual] if descriptions else usual


def _usual_keys(catalogue: Catalogue, descriptions: Collection[str]) -> list[Key]:
    keys = []
    for word, names in USUAL_KEYS:
        given = [
            description
            for name in names
            for description in sorted(descriptions)
            if description.lower() == name.lower()
            or ((meant := catalogue.find(name)) and catalogue.find(description) is meant)
        ]
        if given or word == LOGIN:  # which an RDN can give too
            keys.append(Key(word, given, [one.name for one in catalogue.meanings(names[0])]))
    return keys


class Identity:
    """The first key that both sides have decides. A value that several of the file's entries
    share, such as a team's mailbox, can tell two people apart, but never joins them."""

    def __init__(
        self, keys: list[Key], entries: list[Entry], lookups: Lookups, findings: Findings
    ) -> None:
        self.keys = keys
        self._entries, self._lookups, self._findings = entries, lookups, findings
        self._shared: dict[int, set[str]] = {}  # by the key's ``id``

    def check_chosen_key(self) -> None:
        for key in self.keys[:1] if self.keys and self.keys[0].is_chosen else ():
            for entry in self._users:
                given = key.given(entry)
                if not given:
                    reason = f"it has no {key.word}, which --key needs of every user"
                elif self.shared_values(key).issuperset(map(fold, given)):
                    reason = f"another entry has the {key.word} {given[0]!r} too, so it is no --key"
                else:
                    continue
                self._findings.problems.append(entry.finding(reason))

    def is_given(self, key: Key) -> bool:
        """False if no entry has a value of it, as when a file has no logins."""
        return bool(key.descriptions) or any(
            type_.lower() == "uid" for type_ in {entry.rdn.type for entry in self._entries}
        )

    def find(self, entry: Entry, key: Key, taken: Collection[str]) -> SearchHit | None:
        """The one object that this key makes the entry. ``taken`` are other entries' GUIDs."""
        found: dict[str, SearchHit] = {}
        for value in key.given(entry):
            for name in key.attributes:
                for held in self._lookups.holders(name, value):
                    if held.class_ != entry.class_ or held.id in taken:
                        continue
                    if fold(value) in self.shared_values(key):
                        break
                    if key is self.keys[0] or not self.difference(entry, held):
                        found[held.id] = held
        if len(found) < 2:
            return next(iter(found.values()), None)
        # A later key, or else the name, may tell which.
        if key.is_chosen:
            paths = " and ".join(sorted(held.path for held in found.values())[:2])
            reason = f"{paths} both have its {key.word}, so that is no --key"
            self._findings.problems.append(entry.finding(reason))
        return None

    def difference(self, entry: Entry, held: SearchHit, *, has_dn: bool = False) -> str | None:
        """Why they are two people, if they are. A DN is a better key than a mail address, and
        the two together are better than a login."""
        for key in self.keys:
            is_outweighed = has_dn and not key.is_chosen
            if is_outweighed and key.word == MAIL:
                break
            if not ((theirs := key.given(entry)) and (ours := key.held(held))):
                continue
            agreed = set(map(fold, theirs)).intersection(map(fold, ours))
            if agreed - self.shared_values(key):
                break
            if is_outweighed and key.word == LOGIN and self._agree(entry, held, (MAIL,)):
                break
            if not agreed:
                return f"{held.path} has the {key.word} {ours[0]!r}, not {theirs[0]!r}"
        return None

    def telling_attributes(self, *, has_dn: bool) -> list[str]:
        """An object that has none of these makes no ``difference``."""
        keys = (key for key in self.keys if key.is_chosen or not (has_dn and key.word == MAIL))
        return [name for key in keys for name in key.attributes]

    def is_corroborated(self, entry: Entry, held: SearchHit) -> bool:
        """Two systems may well count from 1, so a number alone is weak evidence."""
        is_named_so = fold(name_of(held)) == fold(entry.name)
        return is_named_so or self._agree(entry, held, (LOGIN, MAIL))

    def tells_apart(self, entry: Entry, other: Entry) -> bool:
        pairs = ((key.given(entry), key.given(other)) for key in self.keys)
        return bool(entry.guid and other.guid) or any(
            one and two and set(map(fold, one)).isdisjoint(map(fold, two)) for one, two in pairs
        )

    def label(self, entry: Entry) -> str:
        """What to put after a namesake's name."""
        keys = sorted(self.keys, key=lambda key: key.word != LOGIN)
        return next((value for key in keys for value in key.given(entry)), (entry.guid or "")[:8])

    def shared_values(self, key: Key) -> set[str]:
        """Those that several of the file's users have, folded."""
        if id(key) not in self._shared:
            self._shared[id(key)] = self._find_shared(key) if self._may_share(key) else set()
        return self._shared[id(key)]

    def _find_shared(self, key: Key) -> set[str]:
        seen: dict[str, Entry] = {}
        return {
            folded
            for one in self._users
            for value in key.given(one)
            if seen.setdefault(folded := fold(value), one) is not one
        }

    def _may_share(self, key: Key) -> bool:
        """A quick test, which is False if every user has one column of distinct texts for it."""
        try:
            column = map(itemgetter(key.descriptions[0]), map(_ATTRIBUTES, self._users))
            values = [*chain.from_iterable(column)]
            return len({*fold_each(values)}) < len(values)
        except (LookupError, TypeError):  # a user lacks it, or has bytes
            return True

    def _agree(self, entry: Entry, held: SearchHit, words: Collection[str]) -> bool:
        return any(
            set(map(fold, key.given(entry))).intersection(map(fold, key.held(held)))
            - self.shared_values(key)
            for key in self.keys
            if key.word in words
        )

    @cached_property
    def _users(self) -> list[Entry]:
        return [entry for entry in self._entries if entry.record and entry.class_ == "user"]
