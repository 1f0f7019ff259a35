"""The Hypothesis state machine, which chooses each step in the light of the model's state."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import count
from typing import TypeVar

import hypothesis
from attrs import evolve
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ud_client.conformance import definitions, steps
from ud_client.conformance.model.schema import SYNTAXES
from ud_client.conformance.model.state import ATTRIBUTE, CLASS, FACET, KINDS, Definition, Object
from ud_client.conformance.trial import Trial
from ud_proto import testing

T = TypeVar("T")

_SETTINGS = hypothesis.settings(
    stateful_step_count=40,
    # A failing sequence is cut down by the runner, which needs far fewer requests to do so.
    phases=[hypothesis.Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    verbosity=hypothesis.Verbosity.quiet,
    suppress_health_check=list(hypothesis.HealthCheck),
)
# No machine's attribute is among them, nor any that another system acts on.
_BASE_ATTRIBUTES = ("description", "displayName", "surname", "sid", "member", "attachedFacets")
_BASE_CLASSES = ("organizationalUnit", "group", "user")
_NAMES = st.one_of(testing.colliding_names(), testing.names(), testing.invalid_names())
_VALID = {syntax: testing.values(syntax) for syntax in SYNTAXES}
_INVALID = {syntax: testing.invalid_values(syntax) for syntax in SYNTAXES}
_while_sound = precondition(lambda machine: machine.is_sound())


def explore(
    open_trial: Callable[[], AbstractContextManager[Trial]], seed: int, sequences: int
) -> None:
    """Run that many sequences, each in a trial of its own."""

    @hypothesis.seed(seed)
    class Seeded(DirectoryMachine):
        def __init__(self) -> None:
            super().__init__(open_trial())

    # Equal steps end differently only where a violation comes and goes. Its trial has reported it.
    with suppress(hypothesis.errors.Flaky):
        settings = hypothesis.settings(_SETTINGS, max_examples=sequences)
        run_state_machine_as_test(Seeded, settings=settings)


class DirectoryMachine(RuleBasedStateMachine):
    """It draws from the model, never from an answer, so a seed always gives the same steps."""

    def __init__(self, opening: AbstractContextManager[Trial]) -> None:
        super().__init__()
        self._closing = ExitStack()
        self._trial = self._closing.enter_context(opening)
        self._numbers = count()

    def teardown(self) -> None:
        self._closing.close()

    def is_sound(self) -> bool:
        return self._trial.violation is None

    @precondition(lambda machine: not machine.is_sound())
    @rule()
    def rest(self) -> None:
        """Hypothesis needs a rule to choose until the sequence ends."""

    @initialize(data=st.data())
    def start(self, data: st.DataObject) -> None:
        self._draw = data.draw
        self._trial.perform(steps.Create("first", "@ou", "first", "group"))
        self._trial.perform(steps.Create("second", "@ou", "Jack"))
        if self._draw(st.booleans()):
            for step in definitions.holder_of(self._attribute_definition()):
                self._trial.perform(step)

    @_while_sound
    @rule()
    def create(self) -> None:
        self._trial.perform(self._create())

    @_while_sound
    @rule()
    def move(self) -> None:
        self._trial.perform(self._move())

    @_while_sound
    @rule(times=st.integers(1, 3))
    def put(self, times: int) -> None:
        target = self._object()
        attribute = self._attribute(target)
        for _ in range(times):
            self._trial.perform(self._put(target, attribute))

    @_while_sound
    @rule()
    def edit(self) -> None:
        target = self._object()
        attribute = self._attribute(target)
        held = [
            self._trial.unresolve(value.text) for value in self._lookup(target).held(attribute.id)
        ]
        removed = [text for text in held if self._draw(st.booleans())]
        if attribute.name == "member" and self._rarely():
            removed.append(self._object())  # which it may never have held
        added = self._values(attribute)
        self._trial.perform(
            steps.Edit(target, self._trial.unresolve(attribute.name), added, removed)
        )

    @_while_sound
    @rule()
    def delete(self) -> None:
        self._trial.perform(steps.Delete(self._object(anywhere=True)))

    @_while_sound
    @rule(subtree=st.booleans())
    def restore(self, subtree: bool) -> None:
        dead = self._labels(lambda item: item.stage == "deleted")
        if dead or self._rarely():
            self._trial.perform(steps.Restore(self._pick(dead or [self._object()]), subtree))

    @_while_sound
    @rule(really=st.booleans())
    def shred(self, really: bool) -> None:
        if really:
            self._trial.perform(steps.Shred(self._object(anywhere=True)))

    @_while_sound
    @rule()
    def batch(self) -> None:
        kinds: list[Callable[[], steps.Batchable]] = [
            self._create,
            self._move,
            lambda: self._put(target := self._object(), self._attribute(target)),
            lambda: steps.Delete(self._object()),
            self._ensure,
        ]
        first, second = (self._pick(kinds)() for _ in range(2))
        if self._rarely():
            second = evolve(second, target="$0")
        self._trial.perform(steps.Batch([first, second]))

    @_while_sound
    @rule(hidden=st.sampled_from([True, True, None, False]))
    def restrict(self, hidden: bool | None) -> None:
        if attributes := self._defined(ATTRIBUTE):
            label = self._pick(attributes)
            opened, closed = (self._some([self._pick(["@delegate", "@first"])]) for _ in range(2))
            step = steps.Restrict(label, self._wire_name(label), hidden, opened, closed)
            self._trial.perform(step)
            self._trial.perform(steps.ReadAsDelegate())

    @_while_sound
    @rule(step=st.sampled_from([steps.ReadHistory(), steps.ReadAsDelegate()]))
    def look_back_or_as_another(self, step: steps.Step) -> None:
        if self._rarely():
            self._trial.perform(step)

    @_while_sound
    @rule(kind=st.sampled_from(KINDS))
    def define(self, kind: str) -> None:
        name = f"d{next(self._numbers)}"
        classes, facets = self._defined(CLASS), self._some(self._defined(FACET))
        if kind == FACET:
            step = definitions.facet(name, *self._some(self._defined(ATTRIBUTE)))
        elif kind == CLASS:
            step = definitions.class_(name, *facets, prefix=self._pick(["CN", "OU", "x-Y"]))
        elif kind != ATTRIBUTE and classes:
            # Only ever on a scratch class, so that no other object's surface changes.
            step = definitions.extension(name, self._pick(classes), *facets)
        else:
            step = self._attribute_definition()
        self._trial.perform(step)

    def _attribute_definition(self) -> steps.Create:
        syntax = self._pick(SYNTAXES)
        return definitions.attribute(
            f"d{next(self._numbers)}",
            syntax,
            self._pick(["false", "true"]),
            self._pick(["exact", "caseless"]) if syntax in ("string", "endpoint") else "exact",
            legalMeta=self._some(["@base:expiry", *self._defined(ATTRIBUTE)]),
        )

    def _create(self) -> steps.Create:
        defined = [self._wire_name(label) for label in self._defined(CLASS)]
        class_ = self._pick([*_BASE_CLASSES, *defined])
        facts = {}
        if self._draw(st.booleans()):
            attribute = self._trial.model.base("member" if class_ == "group" else "description")
            facts[attribute.name] = self._values(attribute)
        label = f"o{next(self._numbers)}"
        return steps.Create(label, self._parent(), self._draw(_NAMES), class_, facts)

    def _ensure(self) -> steps.Ensure:
        """Of an object that exists, unless it has been deleted."""
        item = self._lookup(target := self._object())
        put = self._put(target, self._attribute(target))
        parent, class_ = (self._trial.unresolve(t) for t in (item.parent or "", item.class_.name))
        label = f"o{next(self._numbers)}"
        return steps.Ensure(label, parent, item.name, class_, {put.attribute: put.values})

    def _move(self) -> steps.Move:
        name = self._draw(st.none() | _NAMES)
        parent = self._parent() if name is None or self._draw(st.booleans()) else None
        return steps.Move(self._object(), name, parent)

    def _put(self, target: str, attribute: Definition) -> steps.Put:
        held = self._lookup(target).held(attribute.id)
        kept = [
            steps.bind(value, self._trial.unresolve) for value in held if self._draw(st.booleans())
        ]
        added = [] if kept and attribute.single else self._values(attribute)
        return steps.Put(target, self._trial.unresolve(attribute.name), kept + added)

    def _attribute(self, target: str) -> Definition:
        model, item = self._trial.model, self._lookup(target)
        known = [model.definitions[self._trial.labels[label]] for label in self._defined(ATTRIBUTE)]
        known += map(model.base, _BASE_ATTRIBUTES)
        known += filter(None, [model.find(ATTRIBUTE, "Std-disabled")])
        surface = model.surface(item.class_, model.attached(item))
        return self._pick(known if self._rarely() else [d for d in known if d.id in surface])

    def _values(self, attribute: Definition) -> list[steps.Value]:
        found = []
        for _ in range(self._draw(st.integers(0, 1 if attribute.single else 2)) + self._rarely()):
            keys = sorted(
                (self._trial.model.definitions[guid] for guid in attribute.members),
                key=lambda key: self._trial.unresolve(key.name),
            )
            meta = {self._trial.unresolve(key.name): [self._text(key)] for key in self._some(keys)}
            found.append(steps.Value(self._text(attribute), meta))
        return found

    def _text(self, attribute: Definition) -> str:
        if attribute.syntax != "string" and self._rarely():
            return self._draw(_INVALID[attribute.syntax])
        if attribute.name == "attachedFacets":
            return self._pick([*self._defined(FACET), "@base:membership", "@first"])
        if attribute.syntax == "reference":
            return self._object()
        return self._draw(_VALID[attribute.syntax])

    def _object(self, anywhere: bool = False) -> str:
        """Mostly a live one. ``anywhere`` includes the scratch namespace and its definitions."""
        model, any_stage = self._trial.model, self._rarely()
        found = self._labels(
            lambda item: (any_stage or item.alive) and (anywhere or not model.in_schema(item))
        )
        return self._pick([label for label in found if label != "@ou"] or ["@first"])

    def _parent(self) -> str:
        return self._object() if self._draw(st.booleans()) else "@ou"

    def _defined(self, kind: str) -> list[str]:
        return self._labels(lambda item: item.alive and item.class_.name == kind)

    def _labels(self, wanted: Callable[[Object], bool]) -> list[str]:
        return [label for label in self._trial.labels if wanted(self._lookup(label))]

    def _lookup(self, label: str) -> Object:
        return self._trial.model.objects[self._trial.labels[label]]

    def _wire_name(self, label: str) -> str:
        return f"NS-{self._lookup(label).name}"

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[self._draw(st.integers(0, len(choices) - 1))]

    def _some(self, choices: Sequence[T]) -> list[T]:
        return [choice for choice in choices if self._draw(st.booleans())]

    def _rarely(self) -> bool:
        return self._draw(st.integers(0, 7)) == 7
