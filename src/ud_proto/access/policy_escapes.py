"""Keeping a delegate from lifting a group's rules for signing in, by who is in the group.

It may take anyone else out, since that is also how access is taken away.
"""

from collections.abc import Iterable, Sequence

from ud_proto.access.effective_grants import effective_grants, lasts_until
from ud_proto.access.refusals import climbing
from ud_proto.access.rights import Rights
from ud_proto.access.sign_in_policy import rules_on
from ud_proto.access.work_meter import charge
from ud_proto.merge import Atom
from ud_proto.schema.levels import Level
from ud_proto.store.entry import Entry


def check_members_leaving(rights: Rights, group: Entry, atoms: Sequence[Atom]) -> None:
    """For values that are about to be written, which may end memberships or shorten them."""
    store, leaving = rights.store, []
    member = store.ids["member"]
    for atom in atoms:
        held = group.atom(member, atom.key) if atom.attribute == member else None
        if held and held.value:
            until_us = lasts_until(store, atom) if atom.value else rights.at_us
            if until_us < lasts_until(store, held):
                leaving.append(held.value)
    if leaving:
        _check_frees(rights, group, leaving)


def check_groups_deleted(rights: Rights, entries: Iterable[Entry]) -> None:
    group = rights.store.ids["group"]
    for entry in entries:
        if entry.class_id == group:
            _check_frees(rights, entry, [entry.id])


def _check_frees(rights: Rights, group: Entry, leaving: list[str]) -> None:
    store = rights.store
    binding = effective_grants(store, [group.id], rights.at_us).memberships
    charge(store, len(binding))
    if not any(rules_on(store, holder) for holder in filter(None, map(store.alive, binding))):
        return
    freed = _with_members(rights, leaving)
    if rights.principal in freed:
        whom = "you"
    elif any(
        grant.level is Level.ADMIN and grant.container.id == store.state.domain_id
        for grant in effective_grants(store, freed, rights.at_us).grants
    ):
        whom = "an admin of the root"
    else:
        return
    raise climbing(rights, f"this change would free {whom} from a group's rules for signing in")


def _with_members(rights: Rights, guids: list[str]) -> set[str]:
    """The live ones among these, and among their members at any depth."""
    store, found, queue = rights.store, set[str](), [*guids]
    for guid in queue:
        if guid not in found and (entry := store.alive(guid)):
            found.add(guid)
            for atom in entry.references(store.ids["member"]).values():
                if atom.value and lasts_until(store, atom) > rights.at_us:
                    queue.append(atom.value)
    charge(store, len(queue))
    return found
