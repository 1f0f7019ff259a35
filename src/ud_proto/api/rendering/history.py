"""Events as payloads, with only what the caller may see today."""

from collections.abc import Iterable, Sequence
from typing import Final

from ud_proto.access.rights import Rights
from ud_proto.api.payloads.history import (
    AuditedChange,
    AuditedLink,
    AuditedValue,
    ChangeKind,
    Named,
)
from ud_proto.api.rendering.objects import attribute_name
from ud_proto.history.events import Edit, Written
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom, split_placement
from ud_proto.store.store import Store

STAGE_KINDS: Final[dict[str, ChangeKind]] = {
    "alive": "restored",
    "deleted": "deleted",
    "shredded": "shredded",
}


def named(rights: Rights, guid: str) -> Named:
    store = rights.store
    entry = store.entries.get(guid)
    if entry is None or not (entry.name or guid == store.state.domain_id):
        return Named(guid, None)
    return Named(guid, store.tree.path(entry) if rights.can_name(entry) else None)


def can_read(rights: Rights, guid: str) -> bool:
    """Nothing says where a purged object was, so its history is for admins of the root."""
    entry = rights.store.entries.get(guid)
    return rights.is_root_admin if entry is None else rights.can_read(entry)


def visible_edits(rights: Rights, event: Written) -> list[Edit]:
    if rights.is_root_admin:
        return event.edits
    entry = rights.store.entries.get(event.object)
    if entry is None or not rights.can_read(entry):
        return []
    return [edit for edit in event.edits if rights.can_see(edit.new.attribute, entry)]


def visible_groups(rights: Rights, guids: Iterable[str]) -> list[str]:
    member, entries = rights.store.ids["member"], rights.store.entries
    return [
        guid
        for guid in guids
        if can_read(rights, guid) and (guid not in entries or rights.can_see(member, entries[guid]))
    ]


def audited_change(
    rights: Rights, guid: str, edits: Sequence[Edit], creates: bool = False
) -> AuditedChange:
    change = AuditedChange(named(rights, guid), "created" if creates else "changed")
    for edit in edits:
        if edit.new.attribute == PLACEMENT:
            _add_placement(rights, change, edit)
        elif edit.new.attribute == EXISTENCE:
            change.kind = "created" if creates else STAGE_KINDS[edit.new.value or ""]
        elif edit.new.attribute != LATCH:
            _add_value(rights, change, edit)
    return change


def meta_by_name(store: Store, atom: Atom | None) -> dict[str, list[str]] | None:
    if atom is None or not atom.meta:
        return None
    return {attribute_name(store, key): values for key, values in atom.meta.items()}


def _add_placement(rights: Rights, change: AuditedChange, edit: Edit) -> None:
    parent, name = split_placement(edit.new)
    change.name = name or None
    if change.kind == "created":
        return
    change.parent = named(rights, parent or "")
    if change.kind == "changed":
        change.kind = "moved"
    if edit.old is not None:
        parent, name = split_placement(edit.old)
        change.old_parent, change.old_name = named(rights, parent or ""), name or None


def _add_value(rights: Rights, change: AuditedChange, edit: Edit) -> None:
    store, new, old = rights.store, edit.new, edit.old
    name, before = attribute_name(store, new.attribute), old.value if old else None
    target = new.target or (old and old.target)
    value = AuditedValue(
        attribute=name,
        old=before,
        new=new.value,
        old_meta=meta_by_name(store, old),
        new_meta=meta_by_name(store, new),
        target=named(rights, target) if target else None,
        withheld=edit.withheld,
    )
    change.values.append(value)
    # A reference that stays, as when only its expiry changes, is no new link.
    if value.target and (before is None or before != new.value):
        change.links.append(AuditedLink(name, value.target, new.value is not None))
    elif change.kind != "created" and name not in change.attributes:
        change.attributes.append(name)
