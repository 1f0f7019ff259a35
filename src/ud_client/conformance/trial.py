"""One sequence of steps, made on the server and in the model side by side."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from attrs import frozen

from ud_client.conformance import replies, steps
from ud_client.conformance.calls import request_for
from ud_client.conformance.exchanges import ANSWERED, Exchange
from ud_client.conformance.inspector import Inspector
from ud_client.conformance.model.state import NAMESPACE, Definition, Directory, Object
from ud_client.conformance.model.text import Unspecified, is_guid
from ud_client.conformance.model.verdict import Verdict
from ud_client.conformance.model.writes import attempt
from ud_client.conformance.rules import RULES, Violation
from ud_client.conformance.scratch import Scratch, unused_guid
from ud_client.conformance.stamps import StampWatch


@frozen
class Baseline:
    """What the server held before the kit began."""

    definitions: dict[str, Definition]
    invocation_id: str


class _Unbound(Exception):
    """The step names an object that this sequence has not created."""


class Trial:
    """After its first ``violation`` it does nothing more, since the model no longer applies."""

    def __init__(self, scratch: Scratch, baseline: Baseline) -> None:
        self.violation: Violation | None = None
        self.history: list[steps.Step] = []
        self.log = scratch.examiner.log
        self.labels: dict[str, str] = {}  # of the objects created, in order
        self._scratch, self._examiner = scratch, scratch.examiner
        self._landmarks = {"@nothing": unused_guid()}
        watch = StampWatch(self._examiner, baseline.invocation_id)
        self._inspector = Inspector(self._examiner, Directory(baseline.definitions), watch)

    @property
    def model(self) -> Directory:
        return self._inspector.model

    def perform(self, step: steps.Step) -> None:
        """A step is left out if the profile does not say what must come of it."""
        if self.violation is None:
            self.history.append(step)
            with self._judging(), suppress(_Unbound, Unspecified):
                if isinstance(step, steps.ReadMorgue):
                    self._inspector.inspect_morgue(self._created())
                else:
                    self._write(steps.bind(step, self._resolve))

    def finish(self) -> None:
        """Read everything back, for the effects that a write should not have had."""
        if self.violation is None:
            with self._judging():
                for item in self._created():
                    self._inspect(item)
                if "@ns" in self.labels:
                    self._inspector.inspect_schema(self._scratch.name)

    @contextmanager
    def _judging(self) -> Iterator[None]:
        try:
            yield
        except Violation as violation:
            self.violation = violation

    def _resolve(self, text: str) -> str:
        name = self._scratch.name
        if text.startswith(("NS-", "ns-")):
            return (name if text[0] == "N" else name.lower()) + text[2:]
        if text.startswith("NS."):
            return name + text[2:]
        if not re.fullmatch(r"@[\w:]+", text):
            return text
        if text == "@ou" and text not in self.labels:
            self._write(steps.Create("ou", self._landmark("/"), name, "organizationalUnit"))
        elif text == "@ns" and text not in self.labels:
            self._write(steps.Create("ns", self._resolve("@schema"), name, NAMESPACE))
        elif text == "@schema":
            self.model.schema_id = self._landmark("/Configuration/Schema")
            return self.model.schema_id
        elif text.startswith("@base:"):
            return self._landmark("/Configuration/Schema/" + text.removeprefix("@base:"))
        if guid := self.labels.get(text) or self._landmarks.get(text):
            return guid
        raise _Unbound

    def unresolve(self, text: str) -> str:
        """The spelling that means the same in another trial."""
        for label, guid in self.labels.items():
            if text == guid:
                return label
        if base := self.model.definitions.get(text):
            return f"@base:{base.name}"
        return text.replace(f"{self._scratch.name}-", "NS-")

    def _landmark(self, path: str) -> str:
        """The GUID of a system object, which joins the model with its ancestors."""
        if path not in self._landmarks:
            parent = None if path == "/" else self._landmark(path.rpartition("/")[0] or "/")
            shown = self._examiner.get("schema.base", f"path{path}".rstrip("/"), replies.Object)
            if (class_ := self.model.definitions.get(shown.class_id)) is None:
                raise Violation("schema.base", f"the class of {path} is not in the summary")
            self.model.objects[shown.id] = Object(shown.id, parent, shown.name, class_)
            self._landmarks[path] = shown.id
        return self._landmarks[path]

    def _created(self) -> list[Object]:
        return [self.model.objects[guid] for guid in self.labels.values()]

    def _write(self, step: steps.Write | steps.Batch) -> None:
        examiner, before = self._examiner, self.model
        writes: list[steps.Write] = [*step.writes] if isinstance(step, steps.Batch) else [step]
        verdict, _ = attempt(before, writes, [unused_guid() for _ in writes])
        if isinstance(step, steps.Batch):
            verdict.rely_on("batch.atomic")
        if not examiner.demands(*verdict.broken, *verdict.relied_on):
            return
        answer = examiner.send(*request_for(step))
        if verdict.broken:
            examiner.expect_refusal(answer, *verdict.broken)
        else:
            self._accept(step, writes, verdict, answer)
        try:
            self._inspect_effects(before, writes)
        except Violation as violation:
            if verdict.broken and isinstance(step, steps.Batch) and violation.rule != ANSWERED:
                raise Violation("batch.atomic", f"after a refused batch, {violation}") from None
            raise
        if not verdict.broken:
            # A rule that calls for a refusal has not been seen at work until it refuses.
            examiner.passed.update(rule for rule in verdict.relied_on if not RULES[rule].codes)

    def _accept(
        self,
        step: steps.Write | steps.Batch,
        writes: list[steps.Write],
        verdict: Verdict,
        answer: Exchange,
    ) -> None:
        examiner = self._examiner
        if not answer.succeeded:
            raise Violation(_blame(verdict, answer), f"a legal write is refused with {answer}")
        promised = isinstance(step, steps.Create | steps.Put | steps.Delete)
        rule = "write.accepted" if promised else "reply.shapes"
        status = {steps.Create: 201, steps.Delete: 204}.get(type(step), 200)
        examiner.expect(rule, "the status", answer.status, status)
        ids = [write.target for write in writes]
        if isinstance(step, steps.Batch):
            ids = [r.id for r in examiner.parse("batch.atomic", answer, replies.Results).results]
            examiner.expect("batch.atomic", "the number of results", len(ids), len(writes))
        elif isinstance(step, steps.Create):
            ids = [examiner.parse("object.shape", answer, replies.Identified).id]
        for write, guid in zip(writes, ids, strict=True):
            if isinstance(write, steps.Create):
                fresh = is_guid(guid) and guid not in self.model.objects
                examiner.expect("object.identity", "whether the id is a new GUID", fresh, True)
                self.labels[f"@{write.label}"] = guid
        _, self._inspector.model = attempt(self.model, writes, ids)
        if examiner.demands(rule) and not isinstance(step, steps.Delete | steps.Edit | steps.Batch):
            shown = examiner.parse("object.shape" if promised else rule, answer, replies.Object)
            self._inspector.compare(self.model.objects[ids[0]], shown)

    def _inspect_effects(self, before: Directory, writes: list[steps.Write]) -> None:
        """Read the targets, what changed, and whatever refers to either."""
        touched = {write.target for write in writes}
        touched |= {o.id for o in self._created() if o != before.objects.get(o.id)}
        for item in self._created():
            if item.id in touched:
                self._inspect(item)
            elif any(value and value.text in touched for value in item.values.values()):
                self._inspector.inspect(item)
        if touched & self.model.definitions.keys():
            self._inspector.inspect_schema(self._scratch.name)

    def _inspect(self, item: Object) -> None:
        self._inspector.inspect(item)
        self._inspector.inspect_path(item)
        if item.alive:
            self._inspector.inspect_children(item)


def _blame(verdict: Verdict, refusal: Exchange) -> str:
    """The rule that a server misapplied in refusing a legal write."""
    particular = [rule for rule in verdict.relied_on if rule in _EXEMPTIONS]
    cited = [rule for rule in verdict.relied_on if refusal.field("error") in RULES[rule].codes]
    return [*particular, *reversed(cited), "write.accepted"][0]


# Rules that allow what another rule seems to forbid.
_EXEMPTIONS = ("name.case-only", "reference.dangling", "schema.namespace")
