"""Each write: the rules that it meets or breaks, and its effect."""

import re
from collections.abc import Collection

from attrs import evolve

from ud_client.conformance import steps
from ud_client.conformance.model import attributes, revocations, schema, text
from ud_client.conformance.model.state import (
    ATTRIBUTE,
    CLASS,
    KINDS,
    NAMESPACE,
    Directory,
    Object,
    Slot,
)
from ud_client.conformance.model.text import Unspecified
from ud_client.conformance.model.verdict import Verdict


def attempt(
    before: Directory, writes: list[steps.Write], new_ids: list[str]
) -> tuple[Verdict, Directory]:
    """The verdict on writes made as one, and the state after them.

    ``new_ids`` has a GUID for each write, which a create gives its object. Raises ``Unspecified``.
    """
    verdict, model = Verdict(), _copy(before)
    for given, new_id in zip(writes, new_ids, strict=True):
        write = _without_handles(model, verdict, given)
        is_first_change, outcome = model.objects == before.objects, None
        guid = new_id if isinstance(write, steps.Create) else write.target
        if verdict.require("object.missing", write.target in model.objects):
            if isinstance(write, steps.Ensure):
                guid, outcome = _ensure(model, verdict, write, new_id)
            else:
                _perform(model, verdict, model.objects[write.target], write, new_id)
        if verdict.broken:
            if len(writes) > 1:
                verdict.rely_on("batch.atomic")
            return verdict, _after_refusal(before, write) if is_first_change else before
        verdict.results.append((guid, outcome))
    return verdict, model


def _copy(model: Directory) -> Directory:
    objects = {
        guid: evolve(
            item,
            values=dict(item.values),
            writes=dict(item.writes),
            revocations=dict(item.revocations),
            erased=set(item.erased),
        )
        for guid, item in model.objects.items()
    }
    return Directory(dict(model.definitions), objects, model.schema_id)


def _after_refusal(before: Directory, write: steps.Write) -> Directory:
    """A second delete of a user or a group is refused, and recorded all the same."""
    item = before.objects.get(write.target)
    repeated = isinstance(write, steps.Delete) and item and item.stage == "deleted"
    if not (repeated and item and revocations.deletion_revokes(before, item)):
        return before
    after = _copy(before)
    after.objects[item.id].count_write("existence", revokes=True)
    return after


def _without_handles(model: Directory, verdict: Verdict, write: steps.Write) -> steps.Write:
    """``$N`` stands for an object, or for the value of a reference. Elsewhere it is plain text."""

    def resolve(given: str) -> str:
        if not re.fullmatch(r"\$[0-9]+", given):
            return given
        if int(given[1:]) >= len(verdict.results):
            raise Unspecified
        verdict.rely_on("batch.handles")
        return verdict.results[int(given[1:])][0]

    def resolved(name: str, values: list[steps.Value]) -> list[steps.Value]:
        attribute = model.find(ATTRIBUTE, name)
        if attribute is None or attribute.syntax != "reference":
            return values
        return [evolve(value, text=resolve(value.text)) for value in values]

    target = resolve(write.target)
    match write:
        case steps.Create():
            held = {name: resolved(name, values) for name, values in write.attributes.items()}
            return evolve(write, target=target, attributes=held)
        case steps.Move():
            return evolve(write, target=target, parent=write.parent and resolve(write.parent))
        case steps.Put():
            return evolve(write, target=target, values=resolved(write.attribute, write.values))
        case steps.Edit():
            return evolve(write, target=target, add=resolved(write.attribute, write.add))
        case steps.Delete():
            return steps.Delete(target)
    return write


def _perform(
    model: Directory, verdict: Verdict, item: Object, write: steps.Write, new_id: str
) -> None:
    if item.stage == "shredded" and not isinstance(write, steps.Restore | steps.Create):
        if isinstance(write, steps.Shred):
            raise Unspecified
        verdict.require("object.missing", False)  # One reading of a skeleton; the other follows.
    if not isinstance(write, steps.Create | steps.Restore | steps.Shred):
        verdict.require("delete.tombstone", item.alive)
    match write:
        case steps.Create():
            _create(model, verdict, item, write, new_id)
        case steps.Move():
            _move(model, verdict, item, write)
        case steps.Put():
            _put(model, verdict, item, write.attribute, write.values)
        case steps.Edit():
            _edit(model, verdict, item, write)
        case steps.Delete():
            _delete(model, verdict, item)
        case steps.Restore():
            _restore(model, verdict, item, write.subtree)
        case steps.Shred():
            _shred(model, verdict, item)
        case steps.Restrict():
            _restrict(model, verdict, item, write)


def _create(
    model: Directory, verdict: Verdict, parent: Object, write: steps.Create, new_id: str
) -> None:
    verdict.require("delete.parent", parent.alive)
    verdict.require("name.validity", text.is_name(write.name))
    verdict.require("name.unique", not model.name_holder(parent.id, write.name))
    class_ = model.find(CLASS, write.class_)
    verdict.require("class.unknown", class_)
    if class_ is None:
        return
    verdict.require("class.instantiable", class_.instantiable)
    item = Object(new_id, parent.id, write.name, class_)
    schema.check_placement(model, verdict, item, parent)
    given = write.attributes
    if "attachedFacets" in given and len(given) > 1:
        raise Unspecified  # whether the facet already counts for the other attributes
    if class_.name in KINDS:
        given = {**given, "lifecycle": steps.values("active"), "system": steps.values("false")}
    for name, values in given.items():
        if found := attributes.checked(model, verdict, item, name, values):
            attributes.replace(model, item, *found)
    item.revocations.clear()  # Nobody had any access to take away.
    if class_.name in KINDS:
        model.definitions[new_id] = schema.compiled(model, verdict, item, parent)
    model.objects[new_id] = item


def _ensure(
    model: Directory, verdict: Verdict, write: steps.Ensure, new_id: str
) -> tuple[str, str]:
    """The object, and the outcome."""
    verdict.rely_on("ensure.outcome")
    if (item := model.name_holder(write.target, write.name)) is None:
        _create(model, verdict, model.objects[write.target], write, new_id)
        return new_id, "created"
    if model.in_schema(item) or "attachedFacets" in write.attributes:
        raise Unspecified
    class_, writes = model.find(CLASS, write.class_), dict(item.writes)
    if verdict.require("class.unknown", class_):
        verdict.require("name.unique", class_ == item.class_)
    for name, values in write.attributes.items():
        _put(model, verdict, item, name, values, named=())
    return item.id, "unchanged" if item.writes == writes else "updated"


def _move(model: Directory, verdict: Verdict, item: Object, write: steps.Move) -> None:
    if item.class_.name == NAMESPACE:
        raise Unspecified
    name = item.name if write.name is None else write.name
    if item.class_.name in KINDS:
        if (name, write.parent or item.parent) == (item.name, item.parent):
            raise Unspecified
        verdict.require("schema.immutable", False)
        verdict.require("schema.name", text.is_definition_name(name))
    verdict.require("name.validity", text.is_name(name))
    parent = model.objects.get(write.parent or item.parent or "")
    verdict.require("object.missing", parent)
    if parent is None:
        return
    verdict.require("delete.parent", parent.alive)
    verdict.require("move.cycle", item not in model.lineage(parent))
    if parent.id != item.parent and (model.in_schema(item) or model.in_schema(parent)):
        verdict.require("schema.boundary", False)
    holder = model.name_holder(parent.id, name)
    verdict.require("name.unique", holder in (None, item))
    if holder is item and name != item.name:
        verdict.rely_on("name.case-only")
    if (parent.id, name) != (item.parent, item.name):
        item.parent, item.name = parent.id, name
        item.count_write("placement")


def _put(
    model: Directory,
    verdict: Verdict,
    item: Object,
    name: str,
    values: list[steps.Value],
    named: Collection[Slot] | None = None,
) -> None:
    if item.class_.name == NAMESPACE:
        raise Unspecified
    if item.class_.name in KINDS:
        verdict.require("schema.immutable", False)
    if found := attributes.checked(model, verdict, item, name, values):
        attributes.replace(model, item, *found, named)


def _edit(model: Directory, verdict: Verdict, item: Object, write: steps.Edit) -> None:
    verdict.rely_on("edit.values")
    kept: list[steps.Value] = []
    named: list[Slot] = []
    if attribute := model.find(ATTRIBUTE, write.attribute):
        held = {attribute.key(value.text): value for value in item.held(attribute.id)}
        removed = set(map(attribute.key, write.remove))
        kept = [value for key, value in held.items() if key not in removed]
        adds_again = any(attribute.key(value.text) in held for value in write.add)
        if adds_again or (attribute.single and kept):
            raise Unspecified
        absent = [model.objects.get(guid) for guid in removed - held.keys()]
        is_recorded = revocations.revokes(model, attribute, None)
        if not all(is_recorded and other and other.stage != "shredded" for other in absent):
            raise Unspecified
        named = [attribute.slot(each) for each in write.remove]
        if attribute.syntax == "timestamp" and held:
            raise Unspecified  # An addition may be another spelling of a held value.
    _put(model, verdict, item, write.attribute, kept + write.add, named)


def _restrict(model: Directory, verdict: Verdict, item: Object, write: steps.Restrict) -> None:
    setting, openings = (model.find(ATTRIBUTE, f"Std-{name}") for name in ("hidden", "openedTo"))
    principals = [model.objects.get(guid) for guid in (*write.open_to, *write.close_to)]
    are_sound = all(p and p.alive and p.class_.name in ("user", "group") for p in principals)
    if not (setting and openings and item.alive and are_sound):
        raise Unspecified
    verdict.rely_on("hidden.setting")
    if write.hidden is not None:
        attributes.replace(model, item, setting, steps.values(str(write.hidden).lower()))
    if write.hidden is False:
        attributes.replace(model, item, openings, [])
    if write.open_to and item.held(setting.id) != steps.values("true"):
        raise Unspecified
    kept = [value for value in item.held(openings.id) if value.text not in write.close_to]
    closed = [openings.slot(guid) for guid in write.close_to]
    attributes.replace(model, item, openings, kept + steps.values(*write.open_to), closed)


def _delete(model: Directory, verdict: Verdict, top: Object) -> None:
    doomed = [item for item in model.subtree(top) if item.alive]
    schema.check_unused(model, verdict, doomed)
    if len(doomed) > 1:
        verdict.rely_on("schema.namespace" if model.in_schema(top) else "delete.subtree")
    for item in doomed:
        item.stage, item.taken_with = "deleted", tuple(each.id for each in doomed)
        item.count_write("existence", revocations.deletion_revokes(model, item))


def _restore(model: Directory, verdict: Verdict, top: Object, subtree: bool) -> None:
    verdict.require("restore.stage", top.stage == "deleted" and model.is_alive(top.parent or ""))
    verdict.require("restore.name", model.name_holder(top.parent, top.name) in (None, top))
    revived = [top]
    if subtree:
        verdict.rely_on("restore.subtree")
        taken = [item for item in model.subtree(top) if item.id in top.taken_with]
        if not verdict.broken and any(o.taken_with != top.taken_with for o in taken):
            raise Unspecified  # Some have been restored and deleted again since.
        revived = [item for item in taken if item.stage == "deleted"]
    for item in revived:
        item.stage = "alive"
        item.count_write("existence")
    for item in revived:
        if definition := model.definitions.get(item.id):
            verdict.rely_on("schema.restore")
            if not all(map(model.is_alive, definition.uses)):
                raise Unspecified


def _shred(model: Directory, verdict: Verdict, top: Object) -> None:
    doomed = [item for item in model.subtree(top) if item.stage != "shredded"]
    if any(item.stage == "deleted" for item in doomed if item is not top):
        raise Unspecified  # whether it reaches descendants that were deleted before
    gone = {item.id for item in doomed}
    schema.check_unused(model, in_use := Verdict(), doomed)
    if in_use.broken or any(d.uses & gone for d in model.definitions.values() if d.id not in gone):
        raise Unspecified  # whether a shred overrides the rule for unused definitions
    verdict.rely_on("shred.subtree")
    for item in doomed:
        item.stage, item.name, item.values = "shredded", "", {}
        item.count_write("existence")
    for holder in model.objects.values():
        for slot, value in list(holder.values.items()):
            if gone & {slot[0], slot[1], value and value.text}:
                verdict.rely_on("shred.holders")
                del holder.values[slot]
                holder.erased.add(slot)
