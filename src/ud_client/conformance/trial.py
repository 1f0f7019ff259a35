"""One sequence of steps, made on the server and in the model side by side."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from attrs import frozen

from ud_client.conformance import audit, replies, steps
from ud_client.conformance.calls import request_for
from ud_client.conformance.delegate import Delegate
from ud_client.conformance.exchanges import ANSWERED, Exchange
from ud_client.conformance.inspector import Inspector
from ud_client.conformance.model import revocations
from ud_client.conformance.model.state import NAMESPACE, Definition, Directory, Object
from ud_client.conformance.model.text import Unspecified, is_guid
from ud_client.conformance.model.verdict import Verdict
from ud_client.conformance.model.writes import attempt
from ud_client.conformance.rules import RULES, Violation
from ud_client.conformance.scratch import Scratch, unused_guid, write
from ud_client.conformance.stamps import StampWatch


@frozen
class Baseline:
    """What the server held before the kit began."""

    definitions: dict[str, Definition]
    invocation_id: str
    has_purged: bool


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
        clocked = {d.id for d in baseline.definitions.values() if d.name in revocations.CLOCKED}
        watch = StampWatch(self._examiner, baseline.invocation_id, clocked, baseline.has_purged)
        self._inspector = Inspector(self._examiner, Directory(baseline.definitions), watch)
        self._states = [self.model]  # each that the model has been in
        self._delegate: Delegate | None = None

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
                elif isinstance(step, steps.ReadHistory):
                    for item in self._created() if audit.keeps_history(self._examiner) else ():
                        audit.inspect_history(self._examiner, self._states, item)
                elif isinstance(step, steps.ReadAsDelegate):
                    self._delegated().inspect(self.model, self.labels["@ou"])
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
        elif text == "@delegate":
            return self._delegated().id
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
        if self._delegate and text == self._delegate.id:
            return "@delegate"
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

    def _delegated(self) -> Delegate:
        """It stands beside the scratch OU, where no step can delete it or give it more rights."""
        examiner, name = self._examiner, f"{self._scratch.name}-delegate"
        if self._delegate is None:
            # Without a token, the server may have been told to give every caller full control.
            has_rights = examiner.client.token and revocations.in_force(self.model)
            if not (has_rights and examiner.demands("hidden.values")):
                raise Unspecified
            ou, root = self._resolve("@ou"), self._landmark("/")
            guid = write(examiner, steps.Create("", root, name)).id
            self.model.objects[guid] = Object(guid, root, name, self.model.base("user"))
            answer = examiner.send("POST", f"objects/{guid}/keys", {"scope": "write"})
            key = examiner.parse("write.accepted", answer, replies.Key).key
            self._delegate = Delegate(examiner, guid, key)
            self._write(steps.Put(ou, "Std-writers", steps.values(guid)))
        return self._delegate

    def _enter(self, state: Directory) -> None:
        self._inspector.model = state
        self._states.append(state)

    def _created(self) -> list[Object]:
        return [self.model.objects[guid] for guid in self.labels.values()]

    def _write(self, step: steps.Write | steps.Batch) -> None:
        examiner, before = self._examiner, self.model
        writes: list[steps.Write] = [*step.writes] if isinstance(step, steps.Batch) else [step]
        verdict, after = attempt(before, writes, [unused_guid() for _ in writes])
        if isinstance(step, steps.Batch):
            verdict.rely_on("batch.atomic")
        if not examiner.demands(*verdict.broken, *verdict.relied_on):
            return
        answer = examiner.send(*request_for(step))
        if verdict.broken:
            examiner.expect_refusal(answer, *verdict.broken)
            if isinstance(step, steps.Batch):
                index = answer.field("operationIndex")
                examiner.expect("batch.index", "operationIndex", index, len(verdict.results))
            self._enter(after)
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
        results = verdict.results
        if isinstance(step, steps.Batch):
            listed = examiner.parse("batch.atomic", answer, replies.Results).results
            examiner.expect("batch.atomic", "the number of results", len(listed), len(writes))
            results = [(result.id, result.outcome) for result in listed]
        elif isinstance(step, steps.Create):
            results = [(examiner.parse("object.shape", answer, replies.Identified).id, None)]
        ids = [guid for guid, _ in results]
        for made, (guid, outcome), (_, expected) in zip(
            writes, results, verdict.results, strict=True
        ):
            if expected:
                examiner.expect("ensure.outcome", "outcome", outcome, expected)
            if isinstance(made, steps.Create) and expected in (None, "created"):
                fresh = is_guid(guid) and guid not in self.model.objects
                examiner.expect("object.identity", "whether the id is a new GUID", fresh, True)
                self.labels[f"@{made.label}"] = guid
        verdict, after = attempt(self.model, writes, ids)
        if isinstance(step, steps.Batch):
            objects = [guid for guid, _ in verdict.results]
            examiner.expect("batch.atomic", "the list of results", ids, objects)
        self._enter(after)
        terse = isinstance(step, steps.Delete | steps.Edit | steps.Batch | steps.Restrict)
        if examiner.demands(rule) and not terse:
            shown = examiner.parse("object.shape" if promised else rule, answer, replies.Object)
            self._inspector.compare(self.model.objects[ids[0]], shown)

    def _inspect_effects(self, before: Directory, writes: list[steps.Write]) -> None:
        """Read the targets, what changed, and whatever refers to either."""
        touched = {made.target for made in writes}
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
_EXEMPTIONS = ("name.case-only", "reference.dangling", "schema.namespace", "batch.handles")
