"""Matching a sync's unchanged users page by page, while the server still renders the rest.

A user is *recognised* if the object at its path holds its values, and no key but those. ``Matcher``
would come to the same: any other entry with one of those keys shares it, and so is not joined by
it. That takes a file whose containers go by their names alone, and whose entries have no GUIDs.
"""

from ud_client.transfer.identity import Key
from ud_client.transfer.likeness import Likeness, Likenesses
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.paged_lookups import PagedLookups
from ud_client.transfer.tree import Entry
from ud_proto.api.payloads import SearchHit


def recognise(
    entries: list[Entry],
    keys: list[Key],
    likenesses: Likenesses,
    lookups: PagedLookups,
    claimed: dict[str, Entry],
) -> dict[Entry, Likeness]:
    """Those whom it returns are matched, and so in ``claimed``. None of them moves."""
    if not _goes_by_names(entries, keys):
        return {}
    parents: dict[Entry | None, str] = {
        one: one.path().rstrip("/") for one in entries if one.children
    }
    by_path = {f"{parents[one.parent]}/{one.name}": one for one in entries[1:]}
    for entry in entries if len(by_path) < len(entries) - 1 else ():
        if entry.namesake_of:
            by_path.pop(entry.path(), None)
    recognised: dict[Entry, Likeness] = {}
    verdicts: dict[Likeness, bool] = {}
    likeness_of = likenesses.of

    def take(page: list[SearchHit]) -> None:
        for found, at_path in zip(page, [by_path.get(one.path) for one in page], strict=True):
            if at_path and found.class_ == "user" and (likeness := likeness_of(at_path, found)):
                if likeness not in verdicts:
                    verdicts[likeness] = _is_sure(at_path, found, likeness, keys, lookups)
                if verdicts[likeness]:
                    recognised[at_path] = likeness
                    at_path.held, at_path.guid, claimed[found.id] = found, found.id, at_path

    lookups.for_each_page(take)
    if lookups.has_exact_rdns or not all(_keeps_its_place(one, lookups) for one in parents if one):
        for entry in recognised:
            del claimed[str(entry.guid)]
            entry.held = entry.guid = None
        return {}
    return recognised


def _goes_by_names(entries: list[Entry], keys: list[Key]) -> bool:
    """A key that was chosen must be checked for a second holder."""
    if any(key.is_chosen for key in keys):
        return False
    ids = [key for key in keys if key.word == "id"]
    others = [one for one in entries[1:] if one.guid or one.children or one.class_ != "user"]
    return not any(
        one.guid or one.class_ == "user" or any(key.given(one) for key in ids) for one in others
    )


def _is_sure(
    entry: Entry, found: SearchHit, likeness: Likeness, keys: list[Key], lookups: Lookups
) -> bool:
    """The answer holds for all who are alike."""
    uncompared = found.attributes.keys() - likeness.layout.copied.values()
    return (
        "machineKey" not in uncompared
        and lookups.may_have(found, entry.rdn)
        and all(
            uncompared.isdisjoint(key.attributes) and key.given(entry) == key.held(found)
            for key in keys
        )
    )


def _keeps_its_place(parent: Entry, lookups: Lookups) -> bool:
    found = lookups.at(parent.path()) if parent.parent else None
    return found is None or (found.class_ == parent.class_ and lookups.may_have(found, parent.rdn))
