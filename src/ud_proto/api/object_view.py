"""An entry as the object payload."""

from functools import lru_cache
from operator import attrgetter

from ud_proto.api.call import Call
from ud_proto.api.long_lists import render_list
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
from ud_proto.directory.back_references import Holder
from ud_proto.directory.entry import Entry, Stage
from ud_proto.directory.lookup import distinguished_name
from ud_proto.directory.store import Store
from ud_proto.directory.tree import Repair
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom
from ud_proto.schema.standard import SECRETS
from ud_proto.schema.surface import facets_of
from ud_proto.steps import Steps
from ud_proto.syntax import format_timestamp

# The atoms of one write share their time.
_stamp_time = lru_cache(maxsize=256)(format_timestamp)


def object_payload(call: Call, entry: Entry) -> Steps[ObjectPayload]:
    """The object as it is now, though a large one takes several steps to render."""
    store, tree = call.store, call.store.tree
    by_attribute: dict[str, list[Atom]] = {}
    for atom in entry.atoms():
        by_attribute.setdefault(atom.attribute, []).append(atom)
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
        has_children=tree.has_children(entry),
        stage=entry.stage.value,
        effective_stage=stage.value,
        ghost=entry.class_id not in store.schema.classes,
        existence=_stamp(by_attribute.pop(EXISTENCE)[0]),
        placement=_stamp(by_attribute.pop(PLACEMENT)[0]),
        usn_changed=entry.usn_changed,
        referenced_by=[],
        attributes=[],
    )
    if entry.id in tree.conflicted:
        payload.conflicted, payload.effective_name = True, tree.name(entry)
    if repair := tree.displaced.get(entry.id):
        payload.orphaned = repair is Repair.ORPHANED
        payload.cycle_broken = repair is Repair.CYCLE_BROKEN
        payload.effective_parent = tree.lost_and_found
    for hidden in (LATCH, *map(store.ids.__getitem__, SECRETS)):
        by_attribute.pop(hidden, None)
    holders = [h for h in store.back_references.holders(entry.id) if h[0].stage is Stage.ALIVE]
    for guid, atoms in by_attribute.items():
        payload.attributes.append((yield from _attribute(store, guid, atoms)))
    payload.attributes.sort(key=lambda attribute: attribute.name.lower())
    if holders:
        holders.sort(key=lambda holder: (holder[0].id, holder[1]))
        payload.referenced_by = yield from render_list(holders, lambda h: _back_reference(store, h))
    return payload


def child_summary(store: Store, entry: Entry) -> ChildSummary:
    tree = store.tree
    repair = tree.displaced.get(entry.id)
    return ChildSummary(
        id=entry.id,
        name=tree.name(entry),
        class_=class_name(store, entry),
        system=entry.system,
        has_children=tree.has_children(entry),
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


def _attribute(store: Store, guid: str, atoms: list[Atom]) -> Steps[AttributePayload]:
    name = attribute_name(store, guid)
    if len(atoms) == 1 and atoms[0].value is not None:
        return AttributePayload(name, [_value(store, atoms[0])])
    atoms.sort(key=attrgetter("key"))
    present = [atom for atom in atoms if atom.value is not None]
    absent = [atom for atom in atoms if atom.value is None]
    values = yield from render_list(present, lambda atom: _value(store, atom))
    absences = yield from render_list(absent, lambda atom: AbsencePayload(atom.key, _stamp(atom)))
    return AttributePayload(name, values, absences or None)


def _value(store: Store, atom: Atom) -> ValuePayload:
    payload = ValuePayload(atom.value or "", _stamp(atom))
    if atom.meta:
        payload.meta = {attribute_name(store, key): values for key, values in atom.meta.items()}
    if atom.is_reference:
        target = store.entries.get(payload.value)
        if target is None or target.stage is Stage.INCOMPLETE:
            payload.ref_state = "missing"
        else:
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
        atom.version, _stamp_time(atom.at_us), atom.origin, certificate, atom.local_usn
    )
