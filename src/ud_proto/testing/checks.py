"""What must hold of a simulated fleet. Each check raises ``Violation``."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final

from ud_proto.merge import EXISTENCE, LATCH, Atom
from ud_proto.replication.digest import Digests
from ud_proto.replication.wording import attribute_label, mentioned, stamp_text
from ud_proto.store.entry import Entry, Stage
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp
from ud_proto.testing.expected_tree import expected_seats, shown_seats
from ud_proto.testing.history import History, Write, WriteId, write_id, writes_held
from ud_proto.testing.machine import Machine

_LIFECYCLE: Final = ("existence", "shred")


class Violation(AssertionError):
    """``check`` names the promise that was broken."""

    def __init__(self, check: str, detail: str) -> None:
        super().__init__(f"{check}: {detail}")
        self.check = check


def check_converged(machines: Sequence[Machine], *, tombstones: bool) -> None:
    """Nodes harden at different moments, so tombstones agree only once all have aged alike."""
    views: dict[str, Callable[[Store], Mapping[Any, Any]]] = {
        "replicated state": lambda store: _state(store.entries.values(), tombstones),
        "effective tree": shown_seats,
        "schema": _schema,
        "digest": lambda store: {"digest": store.derived(Digests).digest()},
    }
    first = machines[0]
    for what, view in views.items():
        expected = view(first.store)
        for machine in machines[1:]:
            _compare(
                "convergence", f"{what} of {first} and {machine}", expected, view(machine.store)
            )
    tree = f"{first}'s tree and one worked out afresh"
    _compare("convergence", tree, shown_seats(first.store), expected_seats(first.store))


def check_same_writes(history: History, machines: Sequence[Machine]) -> None:
    """The part of ``check_converged`` that covers the objects which the run wrote to."""
    first, *others = (
        _state(_written_entries(history, machine.store), tombstones=False) for machine in machines
    )
    for machine, state in zip(machines[1:], others, strict=True):
        _compare("convergence", f"replicated state of {machines[0]} and {machine}", first, state)


def check_recoverable(machine: Machine) -> None:
    """What a boot would load is what the node has in memory."""
    machine.fsync()
    loaded, store = machine.disk.recover()[0], machine.store
    _compare("recovery", f"{machine}'s memory and disk", writes_held(store), writes_held(loaded))
    states = ({"state": (s.state, list(s.journal), list(s.alarms))} for s in (store, loaded))
    _compare("recovery", f"{machine}'s memory and disk", *states)


def check_accounted(history: History, machines: Sequence[Machine]) -> None:
    """No write that reached a disk has vanished without a reason."""
    explained = history.destroyed | {e.write for e in history.erasures}
    for machine in machines:
        entries = _written_entries(history, machine.store)
        explained |= {write_id(entry, atom) for entry in entries for atom in entry.atoms()}
    rivals = defaultdict(list)
    for written, write in history.writes.items():
        rivals[written[:2]].append(write.atom)
        if write.replaced is not None and write.replaced.stamp < written.stamp:
            explained.add(write.replaced)
    shredded = {written.guid for written in history.writes if written.slot[0] == LATCH}
    for written, write in history.writes.items():
        atom = write.atom
        if not (
            written in explained
            or any(_absorbs(rival, atom) for rival in rivals[written[:2]])
            or not shredded.isdisjoint((written.guid, *mentioned(atom)))
            or _is_journalled(history, written, atom)
            or _is_in_rejoin_file(history, machines[0].store, written, atom)
        ):
            raise Violation("lost write", f"{atom} of {written.guid} is gone, and nothing says so")


def check_shredded(history: History, machine: Machine) -> None:
    """Once its erasure debt is paid, a node keeps no trace of what it knows to be shredded."""
    machine.pay_erasure_debt()
    store = machine.store
    if not store.latched:
        return
    for written, write in history.writes.items():
        text = write.atom.value or ""
        token = text[text.find("~") :] if "~" in text else None
        erased = not store.latched.isdisjoint((written.guid, written.slot[0]))
        if token and erased and token in machine.disk:
            raise Violation("shred", f"{token} of {written.guid} is on {machine}'s disk")
    for entry in store.entries.values():
        latched = entry.id in store.latched
        for atom in entry.atoms():
            if (latched and (entry.name or not atom.is_structural)) or not store.latched.isdisjoint(
                mentioned(atom)
            ):
                raise Violation("shred", f"{machine} still holds {atom} of {entry.id}")


def check_nothing_lingers(history: History, store: Store) -> None:
    """What was purged or shredded lives again only by a write that the deleter had not seen."""
    filed = {item["object"] for item in history.rejoin_files if item["attribute"] in _LIFECYCLE}
    for erasure in history.erasures:
        entry = store.alive(erasure.write.guid)
        if erasure.purged and entry is not None and entry.id not in filed:
            existence = entry.structural(EXISTENCE)
            if write_id(entry, existence) in history.ancestry(erasure.write):
                raise Violation("lingering", f"{entry.id} was purged on {erasure.machine}")


def check_ageing(history: History) -> None:
    """Whatever the clocks said, nothing was erased before its window had truly passed."""
    for erasure in history.erasures:
        window_us = erasure.windows.purge_us if erasure.purged else erasure.windows.restore_us
        if not any(
            all(_age_us(history.writes.get(mark), erasure.at_us) >= window_us for mark in marks)
            for marks in erasure.reasons
        ):
            raise Violation("early erasure", f"{erasure.machine} erased {erasure.write}")


def check_journals(history: History) -> None:
    for machine, entry in history.journal:
        if "{SHA}" in entry.detail:
            raise Violation("secret", f"{machine}'s journal says {entry.detail}")
        # Only a claim that was made before it was durable can look like a rollback.
        is_of_fork = "is forked" in entry.detail or "memory was put back" in entry.detail
        is_true = str(history.forked) in entry.detail if is_of_fork else machine in history.reverted
        if entry.kind == "rollback" and not is_true:
            raise Violation("false rollback", f"{machine}'s journal says {entry.detail}")


def _age_us(write: Write | None, at_us: int) -> int:
    return at_us - (write.at_us if write else 0)


def _absorbs(rival: Atom, atom: Atom) -> bool:
    return rival.stamp > atom.stamp and (rival.value, rival.meta) == (atom.value, atom.meta)


def _is_journalled(history: History, written: WriteId, atom: Atom) -> bool:
    aged = any(erasure.write.guid == written.guid for erasure in history.erasures)
    for _, entry in history.journal:
        if entry.kind == "edit-of-erased" and aged and written.guid in entry.detail:
            return True
        if written.guid in entry.objects[:1] and (
            entry.kind == "record-refused" or f"({stamp_text(atom)}) lost to" in entry.detail
        ):
            return True
    return False


def _is_in_rejoin_file(history: History, store: Store, written: WriteId, atom: Atom) -> bool:
    wanted = (written.guid, atom.version, format_timestamp(atom.at_us), atom.origin)
    return any(
        (item["object"], item["version"], item["at"], item["origin"]) == wanted
        and (not atom.is_structural or item["attribute"] == attribute_label(store, atom.attribute))
        for item in history.rejoin_files
    )


def _written_entries(history: History, store: Store) -> list[Entry]:
    guids = sorted({written.guid for written in history.writes})
    return [store.entries[guid] for guid in guids if guid in store.entries]


def _state(entries: Iterable[Entry], tombstones: bool) -> dict[Any, Any]:
    state: dict[Any, Any] = {}
    for entry in entries:
        if tombstones or entry.stage is Stage.ALIVE:
            state[entry.id] = _header(entry)
            for atom in entry.atoms():
                if tombstones or atom.value is not None:
                    state[entry.id, atom.slot] = atom.value, atom.meta, atom.stamp
    return state


def _header(entry: Entry) -> tuple[object, ...]:
    return entry.class_id, entry.system, entry.created_us, entry.stage, entry.parent, entry.name


def _schema(store: Store) -> dict[str, str]:
    schema = store.schema
    kinds = (schema.attributes, schema.facets, schema.classes, schema.extensions)
    names = {guid: definition.name for kind in kinds for guid, definition in kind.items()}
    return names | dict.fromkeys(schema.quarantined, "quarantined")


def _compare(check: str, what: str, one: Mapping[Any, Any], other: Mapping[Any, Any]) -> None:
    if one != other:
        key = next(key for key in (*one, *other) if one.get(key) != other.get(key))
        raise Violation(check, f"{what} differ at {key}: {one.get(key)} against {other.get(key)}")
