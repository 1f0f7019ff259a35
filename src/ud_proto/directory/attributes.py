"""Local writes to an object's attributes."""

from collections.abc import Iterable, Sequence
from functools import partial

from ud_proto.access.attribute_rights import check_not_hidden
from ud_proto.access.import_marks import check_import_marks
from ud_proto.access.policy_escapes import check_members_leaving
from ud_proto.access.uniqueness import check_claim
from ud_proto.access.work_meter import charge
from ud_proto.access.writes import check_attribute, check_grants_given
from ud_proto.directory.lookup import writable_class
from ud_proto.directory.own_machine import check_keeps_own_key
from ud_proto.directory.repeats import repeat_removals, repeat_value
from ud_proto.directory.schema_races import undefined_values
from ud_proto.directory.schema_rules import (
    check_definition_may_change,
    check_settings,
    is_definition,
)
from ud_proto.directory.surface import attached_facets, only_provided_by, stranded
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import (
    GivenValue,
    canonical,
    check_values,
    writable_attribute,
)
from ud_proto.errors import (
    AttributeNotPermitted,
    CurrentPasswordRequired,
    FacetHasValues,
    SingleValued,
)
from ud_proto.merge import Atom
from ud_proto.schema.builtin import ORDINARY
from ud_proto.schema.model import AttributeDef, ClassDef, FacetDef
from ud_proto.schema.standard import DISABLED, DISABLED_BY_IMPORT, IMPORTED_FROM
from ud_proto.store.entry import Entry
from ud_proto.store.hardening import digested_removal, is_digested
from ud_proto.store.knobs import KNOBS, check_knobs
from ud_proto.store.store import Store


def put_values(
    tx: Transaction, entry: Entry, name: str, values: Sequence[GivenValue], is_undo: bool = False
) -> None:
    """Replace an attribute's values. Those that stay as they are keep their stamps.

    What takes access away is written even if it is nothing new here. An attribute that has left
    the schema can be cleared by its GUID.
    """
    if not values and not tx.limits and (undefined := undefined_values(tx.store, entry, name)):
        writable_class(tx.store, entry)
        tx.write(entry, [tx.absence(atom) for atom in undefined])
        return
    definition = _open_attribute(tx, entry, name, bool(values))
    held = entry.slots(definition.id)
    if len(values) == len(held) == 1 and definition.policy is ORDINARY and None in held:
        # The commonest write: a lone value in place of another, which the rest has no rule for.
        given, former = values[0], held[None]
        if definition.single_valued and not (definition.is_reference or given.meta):
            text = canonical(definition, given.value)
            if text != former.value:
                _write(tx, entry, definition, [tx.value_atom(definition, None, text, None, former)])
                return
    # A key is let through, so that an admin can import a file that has their own hash in it.
    if definition.policy.secret and entry.id == tx.frame.actor and tx.provenance.via != "key":
        raise CurrentPasswordRequired(
            f"your own {definition.name} is set through its endpoint, with your current password"
        )
    wanted = check_values(tx.store, definition, values, held.get, tx.limits)
    own = tx.frame.actor == entry.id
    atoms, absent = [], []
    for key, atom in held.items():
        if key in wanted or is_digested(atom):
            continue
        if atom.value is None:
            absent.append(key)
        else:
            atoms.append(tx.value_atom(definition, key, None, None, atom, own=own))
    for key, (value, meta) in wanted.items():
        previous = held.get(key) or digested_removal(entry, definition, key)
        if previous is None or previous.value != value or previous.meta != meta:
            atoms.append(tx.value_atom(definition, key, value, meta, previous, own=own))
        elif again := repeat_value(tx, definition, previous, own):
            atoms.append(again)
    if definition.policy.revoked_by:
        is_empty = definition.single_valued and not (held or wanted)
        atoms += repeat_removals(tx, entry, definition, [None] if is_empty else absent)
    if tx.limits and absent:
        charge(tx.store, len(absent))
    _write(tx, entry, definition, atoms)
    if definition.name == DISABLED and not is_undo:
        _take_disable_from_import(tx, entry, definition)


def _take_disable_from_import(tx: Transaction, entry: Entry, disabled: AttributeDef) -> None:
    """Whoever disables an account means it to stay so, though a sync had disabled it first.

    The mark may have yet to arrive, so its absence is a revocation, written even where it is none.
    """
    ids = tx.store.ids
    mark = tx.store.schema.attributes.get(ids[DISABLED_BY_IMPORT])
    if mark is None or entry.value(disabled.id) != "true":
        return
    if entry.value(ids[IMPORTED_FROM]) or entry.value(mark.id):
        absence = tx.value_atom(mark, None, None, None, entry.atom(mark.id))
        tx.make_revocation(absence)
        tx.write(entry, [absence])


def edit_values(
    tx: Transaction,
    entry: Entry,
    name: str,
    add: Sequence[GivenValue] = (),
    remove: Iterable[str] = (),
) -> None:
    """Remove, then add, single values without reading the others.

    Removing what is not there does nothing, unless such a removal takes access away.
    Adding what is there sets its metadata.
    A password hash is added only where there has never been one, so an import can run twice.
    """
    definition = _open_attribute(tx, entry, name, bool(add))
    held = partial(entry.atom, definition.id)
    if definition.policy.secret:
        if list(remove):
            raise AttributeNotPermitted(f"{definition.name} is a secret, and cannot be compared")
        if held(None) is not None:
            return
    atoms: dict[str | None, Atom] = {}
    for text in remove:
        value = canonical(definition, text)
        key = definition.set_key(value)
        if _holds(definition, previous := held(key), value):
            atoms[key] = tx.value_atom(definition, key, None, None, previous)
        elif previous is None or previous.value is None:
            atoms |= {atom.key: atom for atom in repeat_removals(tx, entry, definition, [key])}
    for key, (value, meta) in check_values(tx.store, definition, add, held, tx.limits).items():
        previous = held(key) or digested_removal(entry, definition, key)
        replaces = atoms.pop(key, None) is not None
        occupied = previous is not None and previous.value is not None
        if occupied and not replaces and not _holds(definition, previous, value):
            raise SingleValued(f"{definition.name} takes one value, and already has another")
        if previous is None or previous.value != value or previous.meta != meta:
            # A secret gets here only as a first one, which resets nothing.
            atoms[key] = tx.value_atom(definition, key, value, meta, previous, own=True)
        elif again := repeat_value(tx, definition, previous, own=True):
            atoms[key] = again
    _write(tx, entry, definition, list(atoms.values()))


def check_on_surface(
    store: Store, class_: ClassDef, attached: Iterable[FacetDef], definition: AttributeDef
) -> None:
    if definition.id in class_.surface or definition.id == store.ids["attachedFacets"]:
        return
    if not any(definition.id in facet.attributes for facet in attached):
        raise AttributeNotPermitted(f"no facet of this {class_.name} provides {definition.name}")


def _holds(definition: AttributeDef, atom: Atom | None, value: str) -> bool:
    if atom is None or atom.value is None:
        return False
    return definition.match_key(atom.value) == definition.match_key(value)


def _open_attribute(tx: Transaction, entry: Entry, name: str, adding: bool) -> AttributeDef:
    store = tx.store
    definition = None
    if tx.limits:
        check_attribute(tx.limits, entry, definition := store.schema.attribute_named(name))
    class_ = writable_class(store, entry)
    if entry.class_id in store.schema_classes and is_definition(store, entry):
        check_definition_may_change(store, entry, name)
    if definition is None or definition.policy.secret:
        definition = writable_attribute(store, name)
    # A merge can leave values outside the surface, and those can still be removed.
    if definition.id not in class_.surface and (adding or not entry.values(definition.id)):
        check_on_surface(store, class_, attached_facets(store, entry), definition)
    return definition


def _write(tx: Transaction, entry: Entry, definition: AttributeDef, atoms: list[Atom]) -> None:
    store, policy = tx.store, definition.policy
    if tx.limits and definition.is_reference:
        check_grants_given(tx.limits, entry, definition, atoms)
        check_members_leaving(tx.limits, entry, atoms)
    if tx.limits:
        check_import_marks(tx.limits, entry, definition, atoms)
    if definition.name == "attachedFacets":
        before = attached_facets(store, entry)
        tx.write(entry, atoms)
        kept = [*store.schema.classes[entry.class_id].facets, *attached_facets(store, entry)]
        if tx.limits:  # whether or not it has values, which the refusal below would tell
            for guid in sorted(only_provided_by(before, kept) & tx.limits.hidden_on(entry)):
                check_not_hidden(tx.limits, store.schema.attributes[guid])
        if names := stranded(store, entry, before, kept):
            raise FacetHasValues(f"clear {', '.join(names)} before detaching the facet")
    else:
        own_values = entry.values(definition.id) if entry.id == store.state.machine_id else ()
        tx.write(entry, atoms)
        if own_values:
            check_keeps_own_key(store, entry, definition.id, own_values)
        if definition.name in KNOBS and entry.id == store.ids["/Configuration"]:
            check_knobs(store)
        if policy.is_setting:
            check_settings(store, entry)
        is_claim = policy.unique and atoms and tx.checks_claims(definition)
        if is_claim and (value := atoms[0].value) is not None:
            check_claim(store, entry, definition, value)
