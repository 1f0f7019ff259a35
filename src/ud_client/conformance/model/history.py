"""What the audit log must say of an object, given each state that the model has been in."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from ud_client.conformance.model.state import Directory, Object

Fact = tuple[str, str]
"""An attribute's name and a value, or ``NAME`` and the name, or ``ALIVE``."""

Difference = dict[Fact, int]
"""1 for each fact that a write made true, and -1 for each that it ended."""

NAME, ALIVE = "(name)", ("(stage)", "alive")


def facts(model: Directory, item: Object | None) -> set[Fact]:
    if item is None:
        return set()
    held = {(model.definitions[a].name, v.text) for (a, _), v in item.values.items() if v}
    return held | {(NAME, item.name)} | ({ALIVE} if item.alive else set())


def is_told(today: Directory) -> Callable[[Fact], bool]:
    """A shred erases the history of references to its object, and of a shredded attribute."""
    gone = {d.name for d in today.definitions.values() if not today.is_alive(d.id)}
    shredded = {item.id for item in today.objects.values() if item.stage == "shredded"}
    known = {d.name for d in today.definitions.values()} | {NAME, ALIVE[0]}
    return lambda fact: fact[0] in known - gone and fact[1] not in shredded


def changes(states: Sequence[Directory], guid: str) -> list[tuple[Difference, Directory]]:
    """Each write that made a difference to the object, oldest first, with the state after it."""
    told, found = is_told(states[-1]), []
    for before, after in pairwise(states):
        old, new = (facts(state, state.objects.get(guid)) for state in (before, after))
        if difference := {f: 1 if f in new else -1 for f in sorted(old ^ new) if told(f)}:
            found.append((difference, after))
    return found
