"""Passing a login or another unique value from one object to another.

Whoever gives one up takes their new one in the same batch, and before anyone takes the old one. So
a run that is refused or stops leaves nobody without. Only a ring too long for the server's largest
batch can leave one of its members so, until the next run.
"""

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Edit, Write

Holding = tuple[Entry, str]
"""An object, and one of its unique attributes."""


def release(entry: Entry, name: str) -> Edit:
    assert entry.held
    return Edit(entry, 0, name, (), entry.held.attributes[name], {})


def hand_over(
    givers: Mapping[Holding, Sequence[Entry]], writes: list[Write]
) -> tuple[list[Write], list[Write]]:
    """``givers`` has, for each taker, those who hold its value now.

    Returns the writes that free all those values, and what is left of ``writes``.
    """
    giving = dict.fromkeys((one, name) for (_, name), some in givers.items() for one in some)
    if not giving:
        return [], writes
    edits: dict[Holding, Edit] = {}
    rest: list[Write] = []
    for write in writes:
        if isinstance(write, Edit) and (write.entry, write.attribute) in giving:
            edits[write.entry, write.attribute] = write
        else:
            rest.append(write)
    freeing: list[Write] = [release(*one) for one in giving if one not in edits]
    return [*freeing, *_givers_first(edits, givers)], rest


def _givers_first(
    edits: dict[Holding, Edit], givers: Mapping[Holding, Sequence[Entry]]
) -> Iterator[Edit]:
    """Depth first. A ring is opened by releasing the value of the member where it was entered."""
    seen: set[Holding] = set()
    released: set[Holding] = set()
    for start in [*edits]:
        waiting = [start] if start in edits else []
        while waiting:
            seen.add(taker := waiting[-1])
            holders = ((one, taker[1]) for one in givers.get(taker, ()))
            giver = next((one for one in holders if one in edits and one not in released), None)
            if giver in seen:
                assert giver
                yield release(*giver)
                released.add(giver)
            elif giver:
                waiting.append(giver)
            else:
                edit = edits.pop(waiting.pop())
                remove = () if taker in released else edit.remove
                # Within a ring, some member has no value meanwhile.
                yield evolve(edit, remove=remove, is_tied=bool(released))
                released.discard(taker)
