"""Reading the scratch OU as a user with the writer right on it, from whom attributes are hidden."""

from urllib.parse import urlencode

from attrs import Factory, define

from ud_client.conformance import audit, replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model.state import ATTRIBUTE, Directory, Object
from ud_client.conformance.model.visibility import hidden_from


@define
class Delegate:
    examiner: Examiner
    id: str
    key: str
    # For each object, all that it could know of at the last reading, and the marks it was shown.
    _last: dict[str, tuple[object, object]] = Factory(dict)

    @property
    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"}

    def inspect(self, model: Directory, ou: str) -> None:
        hidden = hidden_from(model, self.id)
        items = [item for item in model.subtree(model.objects[ou]) if item.alive]
        names = {model.definitions[guid].name for guid in hidden}
        with_history = hidden and audit.keeps_history(self.examiner)
        for item in items:
            self._inspect_object(model, item, hidden)
            if with_history and any(attribute in hidden for attribute, _ in item.values):
                self._inspect_history(item, names)
        for attribute in model.live(ATTRIBUTE):
            holders = sorted(item.id for item in items if item.held(attribute.id))
            if holders and attribute.id in hidden:
                self._inspect_search(ou, attribute.name, [])
                target = f"objects/{holders[0]}/attributes/{attribute.name}"
                answer = self.examiner.send("PUT", target, {"values": []}, self._headers)
                self.examiner.expect_refusal(answer, "hidden.write")
            # A filter also passes over a reference that has expired or leads nowhere.
            elif holders and attribute.id in model.objects and attribute.syntax != "reference":
                self._inspect_search(ou, attribute.name, holders)

    def _inspect_object(self, model: Directory, item: Object, hidden: set[str]) -> None:
        expect = self.examiner.expect
        answer = self.examiner.send("GET", f"objects/{item.id}", headers=self._headers)
        shown = self.examiner.parse("hidden.values", answer, replies.Object)
        scratch = {d.name: d.id for d in model.live(ATTRIBUTE) if d.id in model.objects}
        for name, guid in sorted(scratch.items()):
            if guid in hidden:
                traces = [a.name for a in shown.attributes if a.name == name]
                traces += [r.attribute for r in shown.referenced_by if r.attribute == name]
                expect("hidden.values", f"what shows of {name}", traces, [])
            elif model.objects[guid].values.get((model.base("Std-hidden").id, None)):
                held = sorted(value.text for value in item.held(guid))
                expect("hidden.opened", name, sorted(shown.texts(name)), held)
        seen = {a: n for a, n in item.writes.items() if isinstance(a, str) or a[0] not in hidden}
        known = seen, hidden, set(item.erased)
        marks = shown.usn_changed, answer.reply_headers.get("etag")
        earlier, earlier_marks = self._last.get(item.id, (None, None))
        if earlier == known and seen != item.writes:
            expect("hidden.changes", "(usnChanged, ETag)", marks, earlier_marks)
        self._last[item.id] = known, marks

    def _inspect_search(self, ou: str, name: str, expected: list[str]) -> None:
        query = urlencode({"filter": f"({name}=*)", "base": ou})
        answer = self.examiner.send("GET", f"search?{query}", headers=self._headers)
        hits = self.examiner.parse("hidden.search", answer, replies.Page).objects
        self.examiner.expect("hidden.search", "the result", sorted(h.id for h in hits), expected)

    def _inspect_history(self, item: Object, hidden_names: set[str]) -> None:
        entries = audit.entries_about(self.examiner, item.id, self._headers)
        changes = [change for entry in entries for change in entry.changes]
        named = {
            name for c in changes for name in (*c.attributes, *(v.attribute for v in c.values))
        }
        leaked = sorted(named & hidden_names)
        self.examiner.expect("hidden.history", "the list of hidden attributes named", leaked, [])
