"""Which of two atoms in one slot survives, and what an erasure leaves of an atom."""

from collections.abc import Container, Iterable, Mapping

from msgspec.structs import replace

from ud_proto.merge.atoms import (
    MAX_ABSORBED,
    PLACEMENT,
    STRUCTURAL,
    Atom,
    Slot,
    placement_value,
    split_placement,
)


def supersedes(incoming: Atom, held: Atom | None) -> bool:
    if held is None or incoming.stamp > held.stamp:
        return True
    # An erasure can leave less of a write on one node only, as hardening does of a name. The
    # whole write brings it back, unless a latch cuts it down on the way in.
    return incoming.stamp == held.stamp and _substance(incoming) > _substance(held)


def _substance(atom: Atom) -> tuple[int, int]:
    return len(atom.value or ""), sum(map(len, (atom.meta or {}).values()))


def recertified(atom: Atom, invocation: str) -> Atom:
    """The same write, to be given a new place in this invocation's stream."""
    written_usn = atom.written_usn or atom.cert_usn
    return replace(atom, cert_usn=0, recertified_by=invocation, written_usn=written_usn)


def absorbing(atom: Atom, writes: Iterable[tuple[str, int]]) -> Atom:
    """The same write, standing for these too. It is the atom itself if it already did."""
    last_by_origin = dict(sorted((*(atom.absorbed or ()), *writes)))
    absorbed = tuple(last_by_origin.items())[:MAX_ABSORBED] or None
    return atom if absorbed == atom.absorbed else replace(atom, absorbed=absorbed)


def merge(ours: Mapping[Slot, Atom], theirs: Mapping[Slot, Atom]) -> dict[Slot, Atom]:
    """Join two states of one object. Order, grouping and repeats make no difference."""
    winners = {slot: atom for slot, atom in theirs.items() if supersedes(atom, ours.get(slot))}
    return {**ours, **winners}


def skeletal(atom: Atom) -> Atom | None:
    """What is left of an atom when its own object is shredded or hardened."""
    if atom.attribute == PLACEMENT:
        return replace(atom, value=placement_value(split_placement(atom)[0], ""))
    return atom if atom.attribute in STRUCTURAL else None


def without(atom: Atom, shredded: Container[str]) -> Atom | None:
    """What is left of an atom when other objects are shredded: itself, if it names none."""
    if atom.attribute in shredded:
        return None
    if (target := atom.target) is not None and target in shredded:
        # A single-valued reference keeps its stamp, or the value that it replaced would live
        # on at a node that has not seen it yet.
        return replace(atom, value=None, meta=None) if atom.key is None else None
    if atom.meta:
        meta = {
            key: kept
            for key, values in atom.meta.items()
            if key not in shredded and (kept := [v for v in values if v not in shredded])
        }
        if meta != atom.meta:
            return replace(atom, meta=meta or None)
    return atom
