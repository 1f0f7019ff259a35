"""Membership, direct and through nesting. Expired values and deleted objects are no links."""

from collections.abc import Iterator

from ud_proto.access.effective_grants import lasts_until
from ud_proto.merge import Atom
from ud_proto.store.entry import ALIVE, Entry
from ud_proto.store.store import Store


def in_force(store: Store, atom: Atom, now_us: int) -> bool:
    """Whether a value is present and its ``expiry``, if it has one, is still ahead."""
    return atom.value is not None and (not atom.meta or now_us < lasts_until(store, atom))


def linking_to(
    store: Store, guid: str, attribute: str, now_us: int, class_id: str | None = None
) -> list[Entry]:
    """The live entries whose multi-valued attribute names the object, in force."""
    references, found = store.back_references, []
    for holder, held_in in references.present.get(guid):
        if (
            held_in == attribute
            and holder.stage is ALIVE
            and (class_id is None or holder.class_id == class_id)
            and (
                holder not in references.with_metadata
                or in_force(store, holder.references(attribute)[guid], now_us)
            )
        ):
            found.append(holder)
    return found


def direct_groups(store: Store, guid: str, now_us: int) -> list[Entry]:
    return linking_to(store, guid, store.ids["member"], now_us, store.ids["group"])


def effective_groups(store: Store, guid: str, now_us: int) -> dict[str, Entry]:
    """Every group that holds the object, nearest first. In a loop a group holds itself."""
    found: dict[str, Entry] = {}
    queue = [guid]
    for member in queue:
        for group in direct_groups(store, member, now_us):
            if group.id not in found:
                found[group.id] = group
                queue.append(group.id)
    return found


def direct_subgroups(store: Store, guid: str, now_us: int) -> Iterator[Entry]:
    """A huge group's members are not read: the smaller of them and the domain's groups is."""
    groups = store.instances.get(store.ids["group"], {})
    links = groups[guid].references(store.ids["member"]) if guid in groups else {}
    for member in groups.keys() & links.keys():
        if groups[member].stage is ALIVE and in_force(store, links[member], now_us):
            yield groups[member]
