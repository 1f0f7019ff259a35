"""The part of a plan that only takes access away, which is still written after a refusal.

The rest waits. It may be safe only together with what was refused: a grant to a group, say, with
the removal of one of its members.
"""

from collections.abc import Iterable, Iterator, Sequence

from attrs import define, evolve

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.changes import takes_away
from ud_client.transfer.repeats import RemoveAgain
from ud_client.transfer.rule_edits import RULE_FIELDS, tightens
from ud_client.transfer.source import StoreOutline
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Delete, Edit, Move, Relocate, SetPassword, Write
from ud_proto.schema.builtin import RevokedBy
from ud_proto.schema.standard import DISABLED, DISABLED_BY_IMPORT


@define
class Revocation:
    """Writes that are made together or not at all."""

    writes: list[Write]
    part_of: Edit | None = None  # the planned edit, if this is one of its removals

    def weight(self) -> int:
        return sum(write.weight() for write in self.writes)


def revocations(unmade: Sequence[Write], catalogue: Catalogue) -> list[Revocation]:
    """Each is as small as can be, so that its refusal holds up no other."""
    disabling: dict[Entry, list[Write]] = {}
    rules: list[Revocation] = []  # ahead of leaving a group, whose rules they may take over
    others: list[Revocation] = []
    occupied = {*_paths_above_leavers(unmade)}
    for write in unmade:
        match write:
            case Edit(attribute=name) if name == DISABLED_BY_IMPORT and write.add:
                disabling.setdefault(write.entry, []).append(write)
            case Edit(attribute=name) if name == DISABLED and takes_away(write, catalogue):
                disabling.setdefault(write.entry, []).append(write)
            case Edit(attribute=name) if name in RULE_FIELDS:
                rules += [Revocation([write])] if tightens(write) else []
            case RemoveAgain() | SetPassword(passwords=[], replaces=True):
                others.append(Revocation([write]))
            case Edit():
                others += _of_edit(write, catalogue)
            case Delete(entry=Entry(held=held)) if held and held.path not in occupied:
                others.append(Revocation([write]))
    found = [*map(Revocation, disabling.values()), *rules, *others]
    # Or no later sync would take such a limit back, or miss the column that gave it.
    gives_limits = any(_gives_a_value(write) for one in found for write in one.writes)
    outlines = [one for one in unmade if isinstance(one, StoreOutline)] if gives_limits else []
    return [*(Revocation([one]) for one in outlines), *found]


def split_by_outcome(
    unmade: Iterable[Write], done: Iterable[Revocation]
) -> tuple[list[Write], list[Write]]:
    """What ``done`` has made of these writes, and what is left of them."""
    whole: set[int] = set()
    removed: dict[int, set[object]] = {}
    for revocation in done:
        match revocation:
            case Revocation([Edit(remove=values)], Edit() as planned):
                removed.setdefault(id(planned), set()).update(values)
            case _:
                whole.update(map(id, revocation.writes))
    made: list[Write] = []
    left: list[Write] = []
    for write in unmade:
        if isinstance(write, Edit) and (gone := removed.get(id(write))):
            made.append(evolve(write, add=(), remove=[one for one in write.remove if one in gone]))
            kept = [one for one in write.remove if one not in gone]
            if write.add or kept:
                left.append(evolve(write, remove=kept))
        else:
            (made if id(write) in whole else left).append(write)
    return made, left


def _gives_a_value(write: Write) -> bool:
    """One of the file's, which the disabling of someone who is absent is not."""
    return isinstance(write, Edit) and bool(write.add and write.entry.record)


def _of_edit(edit: Edit, catalogue: Catalogue) -> list[Revocation]:
    rule = catalogue.definitions[edit.attribute].policy.revoked_by
    if rule is RevokedBy.REMOVAL:
        return [Revocation([evolve(edit, add=(), remove=[one])], edit) for one in edit.remove]
    is_limit = rule in (RevokedBy.TRUE, RevokedBy.EARLIER_TIME, RevokedBy.LATER_TIME)
    return [Revocation([edit])] if is_limit and takes_away(edit, catalogue) else []


def _paths_above_leavers(unmade: Iterable[Write]) -> Iterator[str]:
    """A delete of one of these would take along an object that has yet to move or go."""
    for write in unmade:
        if isinstance(write, Move | Relocate | Delete) and write.entry.held:
            path = write.entry.held.path
            while path := path.rpartition("/")[0]:
                yield path
