"""Creating an object, with its attributes, in one step."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from msgspec import Struct

from ud_proto.access.import_marks import check_import_marks
from ud_proto.access.uniqueness import check_claim
from ud_proto.access.writes import check_create, check_grants_given, check_new_attribute, is_guarded
from ud_proto.directory.attributes import check_on_surface
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.placement import check_depth, check_name_free
from ud_proto.directory.schema_rules import check_placement, trial_compile
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import (
    Checked,
    GivenValue,
    canonical,
    check_values,
    listed,
    takes_any_text,
    writable_attribute,
)
from ud_proto.errors import (
    BadObjectId,
    ClassNotInstantiable,
    DuplicateValue,
    NameInUse,
    SchemaViolation,
)
from ud_proto.merge import EXISTENCE, PLACEMENT, Atom, placement_value
from ud_proto.naming import new_guid, parse_guid
from ud_proto.schema.ids import DEFINITION_CLASSES
from ud_proto.schema.model import AttributeDef, ClassDef
from ud_proto.store.effects import Change
from ud_proto.store.entry import Entry
from ud_proto.store.packed import MAX_PACKED_ATOMS, MAX_PACKED_VALUE_CHARS, packs_with
from ud_proto.store.store import Store

Attributes = Mapping[str, Sequence[GivenValue]]

_MAX_PLANS: Final = 256


class _Plan(Struct, frozen=True):
    """What a class and a list of attribute names settle, whatever the values.

    Clients send the same few lists over and over, so the schema keeps these: one for all callers
    with limits, and one for those with none.
    """

    attributes: list[tuple[AttributeDef, bool]]  # with whether each ``_is_plain``
    ids: frozenset[str]
    is_guarded: bool
    beyond_surface: list[AttributeDef]  # which an attached facet must provide


def create(
    tx: Transaction,
    parent: Entry,
    name: str,
    class_name: str,
    attributes: Mapping[str, str | Sequence[GivenValue]] | None = None,
    guid: str | None = None,
    *,
    unused_guid: str | None = None,
) -> Entry:
    """``guid`` chooses the new object's identity, as an import does. A bare text is one value.

    ``unused_guid`` stands in for a random one: no purged object can have had it. Another node may
    make the same object with it, even after this one has been edited.
    """
    store, limits, given = tx.store, tx.limits, attributes or {}
    schema = store.schema
    class_ = schema.class_named(class_name)
    plan: _Plan | None = schema.create_plans.get(key := (class_.id, not limits, *given))
    if limits:
        check_create(limits, parent, class_, guid is not None)
        if plan is None or plan.is_guarded or not plan.ids.isdisjoint(limits.hidden):
            for attribute in given:
                check_new_attribute(limits, parent, schema.attribute_named(attribute))
    writable_class(store, parent)
    if not class_.instantiable:
        raise ClassNotInstantiable(f"only the engine creates a {class_.name}")
    check_placement(store, parent, name, class_)
    check_name_free(store, parent.id, name)
    check_depth(store, parent)
    if plan is None:
        if len(schema.create_plans) >= _MAX_PLANS:
            schema.create_plans.clear()
        plan = schema.create_plans[key] = _plan(store, class_, given, is_limited=bool(limits))
    if plan.beyond_surface:
        _check_facets(tx, class_, plan, given.values())
    atoms = [
        tx.structural_atom(EXISTENCE, "alive", None),
        tx.structural_atom(PLACEMENT, placement_value(parent.id, name), None),
    ]
    checked = _check_values(tx, plan, given.values(), atoms)
    guid = None if guid is None else _check_unused(store, guid)
    if class_.name not in DEFINITION_CLASSES:
        return _write(tx, guid, unused_guid, parent, name, class_, atoms, checked)
    for attribute, value in (("lifecycle", "active"), ("system", "false")):
        definition = store.schema.attribute_named(attribute)
        if checked.get(definition, {None: (value, None)}) != {None: (value, None)}:
            raise SchemaViolation(f"a new definition's {attribute} is always {value}")
        checked[definition] = {None: (value, None)}
    with trial_compile(store):
        return _write(tx, guid, unused_guid, parent, name, class_, atoms, checked)


def _check_unused(store: Store, text: str) -> str:
    if (guid := parse_guid(text)) is None:
        raise BadObjectId(f"{text[:100]!r} is not a GUID")
    if guid in store.entries:
        raise NameInUse(f"an object or a tombstone already has the GUID {guid}")
    return guid


def _plan(store: Store, class_: ClassDef, names: Iterable[str], *, is_limited: bool) -> _Plan:
    named: dict[AttributeDef, bool] = {}
    for name in names:
        definition = writable_attribute(store, name)
        if definition in named:
            raise DuplicateValue(f"{definition.name} was given twice")
        is_plain = _is_plain(definition, is_limited)
        named[definition] = is_plain and class_.name not in DEFINITION_CLASSES
    return _Plan(
        [*named.items()],
        frozenset(definition.id for definition in named),
        any(map(is_guarded, named)),
        [definition for definition in named if definition.id not in class_.surface],
    )


def _is_plain(definition: AttributeDef, is_limited: bool) -> bool:
    """Whether it takes any text, and ``_write`` would do nothing special with it."""
    policy = definition.policy
    is_special = policy.latest_wins or policy.revoked_by or policy.unique
    return takes_any_text(definition) and not (is_special or (is_limited and policy.names_source))


def _check_facets(
    tx: Transaction, class_: ClassDef, plan: _Plan, values: Iterable[str | Sequence[GivenValue]]
) -> None:
    store, facets = tx.store, []
    for (definition, _), given in zip(plan.attributes, values, strict=True):
        if definition.id == store.ids["attachedFacets"]:
            attached = check_values(store, definition, listed(given), None, tx.limits)
            facets = [store.schema.facets[guid] for guid, _ in attached.values()]
    for definition in plan.beyond_surface:
        check_on_surface(store, class_, facets, definition)


def _check_values(
    tx: Transaction, plan: _Plan, values: Iterable[str | Sequence[GivenValue]], atoms: list[Atom]
) -> dict[AttributeDef, Checked]:
    """Most values are lone short texts, which go straight to ``atoms``. Returns the others."""
    checked: dict[AttributeDef, Checked] = {}
    at_us, origin = tx.at_us, tx.origin
    for (definition, is_plain), given in zip(plan.attributes, values, strict=True):
        if isinstance(given, str):
            text = given if is_plain else None
        else:
            text = given[0].value if is_plain and len(given) == 1 and not given[0].meta else None
        if not text or len(text) > MAX_PACKED_VALUE_CHARS:
            if several := listed(given):
                checked[definition] = check_values(tx.store, definition, several, None, tx.limits)
            continue
        if not text.isascii():
            canonical(definition, text)
        key = None if definition.single_valued else definition.match_key(text)
        atoms.append(Atom(definition.id, key, text, None, False, 1, at_us, origin))
    return checked


def _write(
    tx: Transaction,
    chosen: str | None,
    unused_guid: str | None,
    parent: Entry,
    name: str,
    class_: ClassDef,
    atoms: list[Atom],
    checked: Mapping[AttributeDef, Checked],
) -> Entry:
    """``atoms`` has the existence, the placement and the short texts."""
    store = tx.store
    is_simple = class_.id not in store.schema_classes
    if chosen and store.state.floors:
        is_simple = False
        # It may have been purged here, and must beat the tombstone that others still hold.
        for atom in atoms[:2]:
            atom.revocation, above = store.state.floor(atom.attribute)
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
            is_simple = is_simple and packs_with(atoms[-1], atoms[1])
        if tx.limits and definition.policy.grants:
            check_grants_given(tx.limits, parent, definition, atoms[-len(values) :])
        if tx.limits and definition.policy.names_source:
            check_import_marks(tx.limits, None, definition, atoms[-len(values) :])
        if definition.policy.unique and tx.checks_claims(definition):
            claimed.append((definition, values[None][0]))
    change = Change(guid, class_.id, False, tx.at_us, atoms)
    if is_simple and len(atoms) <= MAX_PACKED_ATOMS and guid not in store.entries:
        tx.write_birth(change, parent, name)
    else:
        tx.write_change(change)
    entry = store.entries[guid]
    for definition, value in claimed:
        check_claim(store, entry, definition, value)
    return entry
