"""An entry as the object payload."""

from functools import lru_cache, partial
from operator import attrgetter

from ud_proto.access.rights import Rights
from ud_proto.api.call import Call
from ud_proto.api.payloads import (
    AbsencePayload,
    AttributePayload,
    BackReference,
    Certificate,
    ChildSummary,
    ObjectPayload,
    StampPayload,
    ValuePayload,
)
from ud_proto.api.rendering.listings import holders_page, large_set_page
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.rendering.paging import EVERYTHING, Page
from ud_proto.directory.lookup import distinguished_name
from ud_proto.directory.node import WritesHeld
from ud_proto.directory.surface import facets_of
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom
from ud_proto.steps import Steps
from ud_proto.store.attribute_settings import last_shown_atom
from ud_proto.store.back_references import Holder
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.secrets import is_secret_attribute
from ud_proto.store.store import Store
from ud_proto.store.tree import Repair
from ud_proto.syntax import format_timestamp

# The atoms of one write share their time.
_stamp_time = lru_cache(maxsize=256)(format_timestamp)


def object_payload(call: Call, entry: Entry, page: Page = EVERYTHING) -> Steps[ObjectPayload]:
    """The object as it is now, though a large one takes several steps to render."""
    store, tree, rights = call.store, call.store.tree, call.rights
    by_attribute: dict[str, dict[str | None, Atom]] = {}
    for atom in entry.packed_atoms():
        by_attribute.setdefault(atom.attribute, {})[atom.key] = atom
    large_sets = []
    for guid, slots in entry.loose_attributes().items():
        held = by_attribute.setdefault(guid, {})
        if page.is_small_part_of(len(slots)):
            large_sets.append(guid)
        else:
            held.update(slots)
    alive = entry.stage is Stage.ALIVE
    stage = entry.stage if alive else call.ageing().effective_stage(entry)
    payload = ObjectPayload(
        id=entry.id,
        parent=entry.parent,
        name=entry.name,
        class_=class_name(store, entry),
        class_id=entry.class_id,
        system=entry.system,
        facets=[facet.name for facet in facets_of(store, entry)],
        dn=distinguished_name(store, entry),
        path=tree.path(entry),
        has_children=_has_children(rights, entry),
        stage=entry.stage.value,
        effective_stage=stage.value,
        ghost=entry.class_id not in store.schema.classes,
        existence=_stamp(by_attribute.pop(EXISTENCE)[None]),
        placement=_stamp(by_attribute.pop(PLACEMENT)[None]),
        usn_changed=usn_changed(rights, entry),
        referenced_by=[],
        attributes=[],
    )
    if entry.id in tree.conflicted:
        payload.conflicted, payload.effective_name = True, tree.name(entry)
    if repair := tree.displaced.get(entry.id):
        payload.orphaned = repair is Repair.ORPHANED
        payload.cycle_broken = repair is Repair.CYCLE_BROKEN
        payload.effective_parent = tree.lost_and_found
    by_attribute.pop(LATCH, None)
    if entry.stage is Stage.SHREDDED:
        by_attribute.clear()  # the revocations that hardening keeps are only for merging
    known, secrets, hidden = store.schema.attributes, store.schema.secrets, rights.hidden
    shown = [
        (guid, atoms)
        for guid, atoms in by_attribute.items()
        # The first test spares ordinary attributes the calls.
        if (guid in known and guid not in secrets and guid not in hidden)
        or _shows(rights, guid, entry)
    ]
    for guid, atoms in shown:
        if guid in large_sets:
            payload.attributes.append((yield from large_set_payload(rights, entry, guid, page)))
        else:
            payload.attributes.append((yield from attribute_payload(rights, guid, atoms, page)))
    payload.attributes.sort(key=lambda attribute: attribute.name.lower())
    if store.back_references.holders(entry.id):
        found = yield from back_references(rights, entry, page)
        payload.referenced_by, payload.referenced_by_next = found
    return payload


def usn_changed(rights: Rights, entry: Entry) -> int:
    """The USN of the entry's latest change that the caller can see."""
    hidden = rights.hidden and rights.hidden_on(entry)
    if not hidden or (
        # Every answer to a delegate's write comes here, and these tests unpack nothing.
        not entry.may_hold_absences
        and hidden.isdisjoint(entry.shape.attributes)
        and entry.usn_changed in entry.packed_usns
    ):
        return entry.usn_changed
    shown = last_shown_atom(rights.store, entry, hidden)
    return shown.local_usn if shown else entry.usn_changed


def visible_holders(
    rights: Rights, entry: Entry, page: Page, only: str | None = None
) -> Steps[tuple[list[Holder], str | None]]:
    """The live objects that refer to an entry, by the attribute ``only`` or by any.

    Of a group that it knows only by name, a caller learns no more than that it is a member.
    """
    store = rights.store
    own_membership = store.ids["member"] if entry.id == rights.principal else None

    def shows(holder: Holder) -> bool:
        held_by, attribute = holder
        if only not in (None, attribute) or not _shows(rights, attribute, held_by):
            return False
        knows = rights.can_name if attribute == own_membership else rights.can_read
        return held_by.stage is Stage.ALIVE and knows(held_by)

    return holders_page(store, page, entry.id, shows)


def back_references(
    rights: Rights, entry: Entry, page: Page
) -> Steps[tuple[list[BackReference], str | None]]:
    holders, cursor = yield from visible_holders(rights, entry, page)
    return (yield from render_list(holders, partial(_back_reference, rights.store))), cursor


def child_summary(rights: Rights, entry: Entry) -> ChildSummary:
    store, tree = rights.store, rights.store.tree
    repair = tree.displaced.get(entry.id)
    return ChildSummary(
        id=entry.id,
        name=tree.name(entry),
        class_=class_name(store, entry),
        system=entry.system,
        has_children=_has_children(rights, entry),
        ghost=entry.class_id not in store.schema.classes,
        conflicted=entry.id in tree.conflicted,
        orphaned=repair is Repair.ORPHANED,
        cycle_broken=repair is Repair.CYCLE_BROKEN,
    )


def class_name(store: Store, entry: Entry) -> str:
    """A ghost shows its class's GUID."""
    definition = store.schema.classes.get(entry.class_id)
    return definition.name if definition else entry.class_id


def attribute_name(store: Store, guid: str) -> str:
    """An attribute that is not in the schema shows its GUID."""
    definition = store.schema.attributes.get(guid)
    return definition.name if definition else guid


def attribute_payload(
    rights: Rights, guid: str, slots: dict[str | None, Atom], page: Page
) -> Steps[AttributePayload]:
    """Values and absences are paged together, in the order of their keys."""
    name = attribute_name(rights.store, guid)
    atoms, cursor = list(slots.values()), None
    if len(atoms) == 1 and atoms[0].value is not None and page.after is None:
        return AttributePayload(name, [_value(rights, atoms[0])])
    if None not in slots:
        atoms, cursor = yield from page.cut(atoms, attrgetter("key"))
    total = sum(atom.value is not None for atom in slots.values()) if cursor else None
    return (yield from _page_of_values(rights, name, atoms, cursor, total))


def large_set_payload(
    rights: Rights, entry: Entry, guid: str, page: Page
) -> Steps[AttributePayload]:
    """``attribute_payload`` that reads no more of the set than the page shows."""
    name = attribute_name(rights.store, guid)
    atoms, cursor, total = yield from large_set_page(rights.store, page, entry, guid)
    return (yield from _page_of_values(rights, name, atoms, cursor, total if cursor else None))


def _page_of_values(
    rights: Rights, name: str, atoms: list[Atom], cursor: str | None, total: int | None
) -> Steps[AttributePayload]:
    present = [atom for atom in atoms if atom.value is not None]
    absent = [atom for atom in atoms if atom.value is None] if len(present) < len(atoms) else []
    values = yield from render_list(present, lambda atom: _value(rights, atom))
    absences = yield from render_list(absent, lambda atom: AbsencePayload(atom.key, _stamp(atom)))
    return AttributePayload(name, values, absences or None, cursor, total)


def _shows(rights: Rights, attribute: str, entry: Entry) -> bool:
    return rights.can_see(attribute, entry) and not is_secret_attribute(rights.store, attribute)


def _has_children(rights: Rights, entry: Entry) -> bool:
    tree = rights.store.tree
    if rights.reads_all or not tree.has_children(entry):
        return tree.has_children(entry)
    return any(map(rights.can_read, tree.children_by_name(entry.id).values()))


def _value(rights: Rights, atom: Atom) -> ValuePayload:
    """A hidden target keeps its GUID, so the set can be written back.

    Only a caller who reads everything is told that one is missing. To any other that would be a
    guess, or would give away which GUIDs are in use.
    """
    store = rights.store
    payload = ValuePayload(atom.value or "", _stamp(atom))
    if atom.meta:
        known = store.schema.attributes  # the definition of any other key may say it is hidden
        payload.meta = {
            attribute_name(store, key): values
            for key, values in atom.meta.items()
            if key in known or rights.is_root_admin
        } or None
    if atom.is_reference:
        target = store.entries.get(payload.value)
        if target is None or target.stage is Stage.INCOMPLETE or not rights.can_name(target):
            payload.ref_state = "missing" if rights.reads_all else "hidden"
        else:
            if target.stage is Stage.SHREDDED and store.derived(Curtain).in_use:
                raise WritesHeld  # some of these references have been erased, and some not yet
            payload.ref_state = target.stage.value
            if target.stage is Stage.ALIVE:
                payload.ref_path = store.tree.path(target)
    return payload


def _back_reference(store: Store, holder: Holder) -> BackReference:
    entry, attribute = holder
    return BackReference(entry.id, store.tree.path(entry), attribute_name(store, attribute))


def _stamp(atom: Atom) -> StampPayload:
    certificate = Certificate(atom.cert_invocation, atom.cert_usn)
    return StampPayload(
        atom.version,
        _stamp_time(atom.at_us),
        atom.origin,
        certificate,
        atom.local_usn,
        atom.revocation or None,
    )
