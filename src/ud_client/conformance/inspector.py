"""Reading objects back, and comparing them with the model."""

from urllib.parse import quote

from attrs import define
from msgspec import UNSET

from ud_client.conformance import replies, summary
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model.state import KINDS, Directory, Object, Slot
from ud_client.conformance.model.text import fold
from ud_client.conformance.stamps import StampWatch


@define
class Inspector:
    examiner: Examiner
    model: Directory
    stamps: StampWatch

    def inspect(self, item: Object) -> None:
        """A live object, or a tombstone where the profile can read one."""
        if item.alive or self.examiner.demands("delete.readable"):
            rule = "object.shape" if item.alive else "delete.readable"
            self.compare(item, self.examiner.get(rule, f"objects/{item.id}", replies.Object))
            self.examiner.passed.add(rule)

    def compare(self, item: Object, shown: replies.Object) -> None:
        expect, model = self.examiner.expect, self.model
        stage_rule = {"alive": "object.identity", "deleted": "delete.subtree"}
        stages = shown.stage, shown.effective_stage
        rule = stage_rule.get(item.stage, "shred.subtree")
        expect(rule, "(stage, effectiveStage)", stages, (item.stage, item.stage))
        identity = shown.id, shown.parent, shown.class_id, shown.system
        expected = item.id, item.parent, item.class_.id, False
        expect("object.identity", "(id, parent, classId, system)", identity, expected)
        if item.stage == "shredded":
            remains = shown.name, shown.attributes
            expect("delete.readable", "a skeleton's (name, attributes)", remains, ("", []))
            return
        expect("object.identity", "name", shown.name, item.name)
        if item.alive:
            self._compare_place(item, shown)
        elif not all(map(model.is_alive, item.attributes())):
            return  # How values show once their definition is deleted is not specified.
        self.stamps.check(item, shown, self._compare_attributes(item, shown))

    def inspect_children(self, parent: Object) -> None:
        target = f"objects/{parent.id}/children"
        shown = self.examiner.get("object.children", target, list[replies.Child])
        found = [(c.name, c.id, c.class_, c.system, c.has_children) for c in shown]
        expected = [
            (c.name, c.id, c.class_.name, False, bool(self.model.children(c.id)))
            for c in self.model.children(parent.id)
        ]
        self.examiner.expect("object.children", "the list of children", found, expected)

    def inspect_path(self, item: Object) -> None:
        """Look it up under another spelling. A deleted object's path leads elsewhere or nowhere."""
        lineage = self.model.lineage(item)
        if item.stage == "shredded" or not all(each.alive for each in lineage[1:]):
            return
        if any(each.name in (".", "..") for each in lineage):
            return  # Proxies and HTTP libraries rewrite such segments.
        path = self.model.path(item)
        spelling = path.upper() if fold(path.upper()) == fold(path) else fold(path)
        answer = self.examiner.send("GET", f"path{quote(spelling)}")
        if holder := self.model.name_holder(item.parent, item.name):
            found = self.examiner.parse("path.caseless", answer, replies.Identified)
            self.examiner.expect("path.caseless", "the GUID", found.id, holder.id)
        else:
            self.examiner.expect_refusal(answer, "delete.subtree", "object.missing")

    def inspect_schema(self, namespace: str) -> None:
        expect = self.examiner.expect
        shown = self.examiner.get("schema.summary", "schema", replies.Schema)
        for listed in (shown.attributes, shown.facets, shown.classes, shown.extensions):
            names = [each.name for each in listed]
            in_order = names in (sorted(names), sorted(names, key=fold))
            expect("schema.summary", "whether the summary is sorted", in_order, True)
        found = {d.name: d for d in summary.definitions(shown).values()}
        expected = {d.name: d for kind in KINDS for d in self.model.live(kind)}
        for name in sorted(found | expected):
            if name.startswith(namespace):
                expect("schema.summary", name, found.get(name), expected.get(name))

    def inspect_morgue(self, items: list[Object]) -> None:
        listed = self.examiner.get("delete.morgue", "morgue", list[replies.Tombstone])
        tombstones = {tombstone.id: tombstone for tombstone in listed}
        for item in items:
            shown = tombstones.get(item.id)
            found = (shown.name or "", shown.stage) if shown else None
            expected = None if item.alive else (item.name, item.stage)
            self.examiner.expect("delete.morgue", f"the entry for {item.id}", found, expected)

    def _compare_place(self, item: Object, shown: replies.Object) -> None:
        expect, model = self.examiner.expect, self.model
        expect("object.identity", "class", shown.class_, item.class_.name)
        flags = shown.ghost, shown.conflicted, shown.orphaned, shown.cycle_broken
        expect("object.identity", "(ghost, conflicted, orphaned, cycleBroken)", flags, (False,) * 4)
        expect("object.path", "path", shown.path, model.path(item))
        expect("object.dn", "dn", shown.dn, model.dn(item))
        expect("object.children", "hasChildren", shown.has_children, bool(model.children(item.id)))
        facets = model.facets(item.class_, model.attached(item))
        names = sorted(model.definitions[facet].name for facet in facets)
        expect("object.facets", "facets", sorted(shown.facets), names)
        # Whether a deleted holder is listed is not specified.
        holders = [(r.id, r.path, r.attribute) for r in shown.referenced_by if model.is_alive(r.id)]
        expected = [
            (holder.id, model.path(holder), model.definitions[slot[0]].name)
            for holder in model.objects.values()
            for slot, value in holder.values.items()
            if holder.alive and value and value.text == item.id
            if model.definitions[slot[0]].syntax == "reference"
        ]
        if holders or expected:
            expect(
                "reference.back",
                "referencedBy",
                sorted(holders, key=str),
                sorted(expected, key=str),
            )

    def _compare_attributes(self, item: Object, shown: replies.Object) -> dict[Slot, replies.Stamp]:
        """Returns the stamp shown for each value and absence."""
        model = self.model
        stamps: dict[Slot, replies.Stamp] = {}
        known = {slot[0] for slot in (*item.values, *item.erased) if model.is_alive(slot[0])}
        names = {model.definitions[guid].name: guid for guid in known}
        extra = [a.name for a in shown.attributes if a.name not in names and a.values]
        self.examiner.expect("attribute.values", "the list of unwritten attributes", extra, [])
        for name in sorted(names):
            nothing = replies.Attribute(name, [])
            attribute = next((a for a in shown.attributes if a.name == name), nothing)
            stamps |= self._compare_values(item, names[name], attribute)
            stamps |= self._compare_absences(item, names[name], attribute)
        return stamps

    def _compare_values(
        self, item: Object, guid: str, shown: replies.Attribute
    ) -> dict[Slot, replies.Stamp]:
        expect, definition = self.examiner.expect, self.model.definitions[guid]
        held = sorted(item.held(guid), key=lambda value: definition.key(value.text))
        found, expected = [value.value for value in shown.values], [value.text for value in held]
        rule = "attribute.values"
        if any(definition.slot(text) in item.erased for text in set(found) - set(expected)):
            rule = "shred.holders"
        elif shown.name in ("lifecycle", "system"):
            rule = "schema.born-active"
        expect(rule, shown.name, sorted(found), sorted(expected))
        if len(held) > 1:
            expect("attribute.order", shown.name, found, expected)
        for value, written in zip(shown.values, held, strict=False):
            if value.meta or written.meta:
                expect("meta.kept", f"the meta on {shown.name}", value.meta, written.meta)
            view = value.ref_path, value.ref_state
            if definition.syntax != "reference":
                expect("attribute.values", "(refPath, refState)", view, (UNSET, UNSET))
            elif target := self.model.objects.get(value.value):
                state = self.model.path(target) if target.alive else None, target.stage
                expect("reference.state", "(refPath, refState)", view, state)
        return {definition.slot(value.value): value.stamp for value in shown.values}

    def _compare_absences(
        self, item: Object, guid: str, shown: replies.Attribute
    ) -> dict[Slot, replies.Stamp]:
        expect, definition = self.examiner.expect, self.model.definitions[guid]
        stamps = {(guid, a.key and definition.key(a.key)): a.stamp for a in shown.absent}
        if erased_keys := {key for each, key in item.erased if each == guid and key}:
            left = [a.key for a in shown.absent if a.key in erased_keys]
            expect("shred.no-absence", f"the list of shredded keys in {shown.name}", left, [])
        absent = {slot for slot, value in item.values.items() if slot[0] == guid and not value}
        found, expected = (
            sorted((slot[1] for slot in slots - item.erased), key=str)
            for slots in (set(stamps), absent)
        )
        if found or expected:
            expect("attribute.absence", f"the list of absences in {shown.name}", found, expected)
        return stamps
