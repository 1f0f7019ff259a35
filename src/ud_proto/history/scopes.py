"""Which objects each question about the past needs, so that it costs only what it touches."""

from collections.abc import Iterable
from typing import Final

from ud_proto.history import keys
from ud_proto.history.past import Past, PastStore
from ud_proto.naming import fold, split_path
from ud_proto.steps import Steps, slices

_PER_SLICE: Final = 200
_FIXED_PLACES: Final = ("/LostAndFound", "/Configuration")


def assembled(past: Past) -> Steps[PastStore]:
    """A store of all that has been gathered."""
    present = past.present
    yield from past.gather([present.state.domain_id, *(present.ids[p] for p in _FIXED_PLACES)])
    store = PastStore(present)
    yield from past.build(store, past.objects)
    return store


def everything(past: Past) -> Steps[PastStore]:
    purged = yield from past.history.read(lambda archive: archive.hardened_since(past.at_us))
    store = PastStore(past.present)
    for some in slices([*dict.fromkeys((*past.present.entries, *purged))], _PER_SLICE):
        yield from past.build(store, (yield from past.look_up(some)))
    return store


def at_path(past: Past, path: str) -> Steps[str | None]:
    """The object that had this path, with any rival for each of its names."""
    guid: str | None = past.present.state.domain_id
    for name in split_path(path):
        if guid is None:
            break
        guid = yield from _child(past, guid, name)
    return guid


def one_object(past: Past, guid: str) -> Steps[None]:
    """The object, those that it names and those that name it, and a child if it had any."""
    for found in (yield from past.gather([guid], members=None)).values():
        yield from past.gather((yield from _holders(past, [guid])), members={guid})
        yield from past.gather(found.targets())
        for some in slices((yield from _possible_children(past, guid)), _PER_SLICE):
            gathered = (yield from past.gather(some)).values()
            if any(child.is_alive and child.place[0] == guid for child in gathered):
                break


def children(past: Past, guid: str) -> Steps[None]:
    for child in (yield from past.gather([guid, *(yield from _possible_children(past, guid))])):
        if past.present.tree.stored_children(child):
            yield from one_object(past, child)


def groups_and_grants(past: Past, guid: str) -> Steps[None]:
    """All that refers to a principal, or to a group that it is in."""
    group = past.present.ids["group"]
    yield from past.gather([guid])
    seen, newest = {guid}, [guid]
    while newest:
        found = yield from past.gather((yield from _holders(past, newest)), members={*newest})
        newest = [g for g, held in found.items() if held.heading[0] == group and g not in seen]
        seen.update(newest)


def members(past: Past, guid: str) -> Steps[None]:
    member = (past.present.ids["member"],)
    seen, newest = {guid}, [guid]
    while newest:
        found = (yield from past.gather(newest, members=None)).values()
        newest = [*{target for held in found for target in held.targets(member)} - seen]
        seen.update(newest)


def _holders(past: Past, guids: list[str]) -> Steps[list[str]]:
    """The objects that refer to any of these now, or have done since."""
    references = past.present.back_references
    found = [holder.id for guid in guids for holder, _ in references.holders(guid)]
    for some in slices(guids, _PER_SLICE):
        found += [event.object for event in (yield from past.since(keys.mentions_of, some))]
    return found


def _possible_children(past: Past, guid: str) -> Steps[list[str]]:
    stored = [child.id for child in past.present.tree.stored_children(guid)]
    return stored + [event.object for event in (yield from past.since(keys.mentions_of, [guid]))]


def _child(past: Past, parent: str, name: str) -> Steps[str | None]:
    present, folded = past.present, fold(name)
    left = yield from past.since(lambda guid: keys.departures_from(guid, name), [parent])
    holder = present.tree.child(parent, name)
    candidates = [*([holder.id] if holder else ()), *(event.object for event in left)]
    if found := (yield from _named(past, candidates, parent, folded)):
        return found
    dead = present.dead.values()
    candidates = [e.id for e in dead if e.parent == parent and fold(e.name) == folded]
    # A name that a repair gave is known only to the tree.
    return (yield from _named(past, candidates, parent, folded)) or (holder.id if holder else None)


def _named(past: Past, guids: Iterable[str], parent: str, folded: str) -> Steps[str | None]:
    for guid, held in (yield from past.gather(guids)).items():
        if held.is_alive and held.place[0] == parent and fold(held.place[1]) == folded:
            return guid
    return None
