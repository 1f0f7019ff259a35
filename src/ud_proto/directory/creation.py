"""Creating an object, with its attributes, in one step."""

from collections.abc import Mapping, Sequence

from ud_proto.access.import_marks import check_import_marks
from ud_proto.access.uniqueness import check_claim
from ud_proto.access.writes import check_create, check_grants_given, check_new_attribute
from ud_proto.directory.attributes import check_on_surface
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.placement import check_depth, check_name_free
from ud_proto.directory.schema_rules import check_placement, trial_compile
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import (
    Checked,
    GivenValue,
    check_values,
    writable_attribute,
)
from ud_proto.errors import (
    BadObjectId,
    ClassNotInstantiable,
    DuplicateValue,
    NameInUse,
    SchemaViolation,
)
from ud_proto.merge import EXISTENCE, PLACEMENT, placement_value
from ud_proto.naming import new_guid, parse_guid
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.model import AttributeDef, ClassDef
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.syntax import MAX_VALUE_BYTES

Attributes = Mapping[str, Sequence[GivenValue]]


def create(
    tx: Transaction,
    parent: Entry,
    name: str,
    class_name: str,
    attributes: Attributes | None = None,
    guid: str | None = None,
    *,
    unused_guid: str | None = None,
) -> Entry:
    """``guid`` chooses the new object's identity, as an import does.

    ``unused_guid`` stands in for a random one: no purged object can have had it. Another node may
    make the same object with it, even after this one has been edited.
    """
    store, limits = tx.store, tx.limits
    schema = store.schema
    class_ = schema.class_named(class_name)
    if limits:
        check_create(limits, parent, class_, guid is not None)
        for attribute in attributes or ():
            check_new_attribute(limits, parent, schema.attribute_named(attribute))
    writable_class(store, parent)
    if not class_.instantiable:
        raise ClassNotInstantiable(f"only the engine creates a {class_.name}")
    check_placement(store, parent, name, class_)
    check_name_free(store, parent.id, name)
    check_depth(store, parent)
    checked = _check_attributes(tx, class_, attributes or {})
    guid = None if guid is None else _check_unused(store, guid)
    if class_.name not in DEFINITION_CLASSES:
        return _write(tx, guid, unused_guid, parent, name, class_, checked)
    for attribute, value in (("lifecycle", "active"), ("system", "false")):
        definition = store.schema.attribute_named(attribute)
        if checked.get(definition, {None: (value, None)}) != {None: (value, None)}:
            raise SchemaViolation(f"a new definition's {attribute} is always {value}")
        checked[definition] = {None: (value, None)}
    with trial_compile(store):
        return _write(tx, guid, unused_guid, parent, name, class_, checked)


def _check_unused(store: Store, text: str) -> str:
    if (guid := parse_guid(text)) is None:
        raise BadObjectId(f"{text[:100]!r} is not a GUID")
    if guid in store.entries:
        raise NameInUse(f"an object or a tombstone already has the GUID {guid}")
    return guid


def _check_attributes(
    tx: Transaction, class_: ClassDef, attributes: Attributes
) -> dict[AttributeDef, Checked]:
    store, limits = tx.store, tx.limits
    given: dict[AttributeDef, Sequence[GivenValue]] = {}
    plain, beyond = store.schema.plain_texts, []
    for name, values in attributes.items():
        definition = plain.get(name) or writable_attribute(store, name)
        if definition in given:
            raise DuplicateValue(f"{definition.name} was given twice")
        given[definition] = values
        if definition.id not in class_.surface:
            beyond.append(definition)
    if beyond:
        attaching = store.schema.attribute_named("attachedFacets")
        attached = check_values(store, attaching, given.get(attaching, ()), None, limits)
        facets = [store.schema.facets[guid] for guid, _ in attached.values()]
        for definition in beyond:
            check_on_surface(store, class_, facets, definition)
    checked: dict[AttributeDef, Checked] = {}
    for definition, values in given.items():
        # Most of a bulk load is lone texts, which can have nothing wrong with them.
        if len(values) == 1 and definition.name in plain and not values[0].meta:
            text = values[0].value
            if text.isascii() and len(text) <= MAX_VALUE_BYTES:
                checked[definition] = {definition.set_key(text): (text, None)}
                continue
        if values:
            checked[definition] = check_values(store, definition, values, None, limits)
    return checked


def _write(
    tx: Transaction,
    chosen: str | None,
    unused_guid: str | None,
    parent: Entry,
    name: str,
    class_: ClassDef,
    checked: Mapping[AttributeDef, Checked],
) -> Entry:
    atoms = [
        tx.structural_atom(EXISTENCE, "alive", None),
        tx.structural_atom(PLACEMENT, placement_value(parent.id, name), None),
    ]
    if chosen and tx.store.state.floors:
        # It may have been purged here, and must beat the tombstone that others still hold.
        for atom in atoms:
            atom.revocation, above = tx.store.state.floor(atom.attribute)
            atom.version += above
    guid = chosen or unused_guid or new_guid(tx.entropy(16))
    claimed = []
    for definition, values in checked.items():
        for key, (value, meta) in values.items():
            if chosen and definition.policy.revoked_by:
                # Another node may be writing to this GUID. A first password resets nothing.
                atoms.append(tx.value_atom(definition, key, value, meta, None, own=True))
            else:
                atoms.append(tx.first_atom(definition, key, value, meta))
                if unused_guid:
                    # By the clock, a late repeat would beat an edit, such as a new password.
                    atoms[-1].version = 1
        if tx.limits and definition.policy.grants:
            check_grants_given(tx.limits, parent, definition, atoms[-len(values) :])
        if tx.limits and definition.policy.names_source:
            check_import_marks(tx.limits, None, definition, atoms[-len(values) :])
        if definition.policy.unique and tx.checks_claims(definition):
            claimed.append((definition, values[None][0]))
    tx.write_change(Change(guid, class_.id, False, tx.at_us, atoms))
    entry = tx.store.entries[guid]
    for definition, value in claimed:
        check_claim(tx.store, entry, definition, value)
    return entry
