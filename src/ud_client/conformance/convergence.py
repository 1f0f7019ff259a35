"""Concurrent writes on several nodes, whose winners are judged from the stamps returned.

The kit cannot cut a link, so it races replication. A rule passes only where the answers show
that two writes really were concurrent.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from attrs import evolve, frozen

from ud_client.conformance import audit, definitions, replies
from ud_client.conformance.calls import request_for
from ud_client.conformance.exchanges import Examiner, Exchange
from ud_client.conformance.model.state import NAMESPACE
from ud_client.conformance.model.text import fold
from ud_client.conformance.scratch import idempotency_key, write
from ud_client.conformance.steps import Create, Delete, Move, Put, Value, Write, values

_POLL_S = 0.05
_SINGLE_VALUED = ("displayName", "Std-disabled", "Std-hidden")

Atoms = dict[tuple[str, str | None], tuple[replies.Rank, str | None]]


@frozen
class Fleet:
    nodes: Sequence[Examiner]
    ou: str
    patience_s: float
    at_once: bool  # or else back to back, which orders the times of the writes

    @property
    def judge(self) -> Examiner:
        return self.nodes[0]

    def create(self, name: str, class_: str = "user") -> str:
        guid = write(self.judge, Create(name, self.ou, name, class_)).id
        self.settle(guid)
        return guid

    def race(self, *writes: Sequence[Write]) -> list[Exchange]:
        """Make each sequence on its own node, and return the last answer of each."""
        start = Barrier(len(writes) if self.at_once else 1)

        def run(node: Examiner, sequence: Sequence[Write]) -> Exchange:
            start.wait()
            return [node.send(*request_for(step)) for step in sequence][-1]

        with ThreadPoolExecutor(start.parties) as threads:
            return list(threads.map(run, self.nodes, writes))

    def settle(self, *guids: str) -> list[replies.Object | None]:
        """Wait until every node shows these objects alike. None stands for one that is gone."""
        self.agree("converge.equal", lambda node: [_shared(_read(node, g)) for g in guids])
        return [_read(self.judge, guid) for guid in guids]

    def agree(self, rule: str, view: Callable[[Examiner], object]) -> None:
        deadline = time.monotonic() + self.patience_s
        while True:
            for node in self.nodes if self.judge.demands("converge.digest") else ():
                node.send("POST", "sync")
            first, *others = map(view, self.nodes)
            different = next((other for other in others if other != first), first)
            if different == first or time.monotonic() > deadline:
                what = f"after {self.patience_s:g} s, another node's view"
                return self.judge.expect(rule, what, different, first)
            time.sleep(_POLL_S)


def one_value(fleet: Fleet) -> None:
    _race_puts(fleet, "converge.winner", "displayName", repeats=1)


def version_outranks_time(fleet: Fleet) -> None:
    _race_puts(fleet, "converge.winner", "displayName", repeats=3)


def value_set(fleet: Fleet) -> None:
    _race_puts(fleet, "converge.union", "description", repeats=1)


def one_name(fleet: Fleet) -> None:
    answers = fleet.race([Create("a", fleet.ou, "Straße")], [Create("b", fleet.ou, "STRASSE")])
    claims = _accepted(fleet, answers, "name-in-use")
    claims.sort(key=lambda claim: (claim.placement.at, claim.placement.origin, claim.id))
    shown = fleet.settle(*(claim.id for claim in claims))
    if len(claims) == 2:
        names = [o and (o.conflicted, (o.path or "").rpartition("/")[2]) for o in shown]
        expected = [(False, claims[0].name), (True, f"{claims[1].name} CNF:{claims[1].id}")]
        fleet.judge.expect("converge.names", "(conflicted, name) of each", names, expected)


def orphan(fleet: Fleet) -> None:
    parent = fleet.create("parent", "organizationalUnit")
    _, answer = fleet.race([Delete(parent)], [Create("child", parent, "child")])
    for created in _accepted(fleet, [answer], "already-deleted", "no-such-object"):
        gone, child = fleet.settle(parent, created.id)
        fleet.judge.expect("converge.equal", "whether the parent is gone", gone is None, True)
        # Only a child made at the same moment can have arrived in time to be deleted too.
        if child or not fleet.at_once:
            shown = child and (child.orphaned, _is_lost(child))
            fleet.judge.expect("converge.orphan", "(orphaned, lost)", shown, (True, True))


def cycle(fleet: Fleet) -> None:
    a, b = (fleet.create(name, "organizationalUnit") for name in "ab")
    answers = fleet.race([Move(a, parent=b)], [Move(b, parent=a)])
    moved = [item for item in fleet.settle(a, b) if item]
    if all(answer.succeeded for answer in answers):
        moved.sort(key=lambda item: (item.placement.at, item.placement.origin, item.id))
        shown = [(item.cycle_broken, _is_lost(item)) for item in moved]
        expected = [(False, True), (True, True)]
        fleet.judge.expect("converge.cycle", "(cycleBroken, lost) of each", shown, expected)


def removal(fleet: Fleet) -> None:
    user, group = fleet.create("user"), fleet.create("group", "group")
    write(fleet.judge, Put(group, "member", values(user)))
    renewals = [[Value(user, {"expiry": [f"209{n}-01-01T00:00:00Z"]})] for n in range(3)]
    _race_revocation(fleet, "converge.revocation", Put(group, "member", []), renewals)


def disabling(fleet: Fleet) -> None:
    if _has_standard_schema(fleet):
        disable = Put(fleet.create("user"), "Std-disabled", values("true"))
        _race_revocation(fleet, "converge.revocation", disable, [values("false")])


def hiding(fleet: Fleet) -> None:
    if _has_standard_schema(fleet):
        judge = fleet.judge
        schema = judge.get("schema.base", "path/Configuration/Schema", replies.Identified)
        name = judge.get("object.shape", f"objects/{fleet.ou}", replies.Object).name
        namespace = write(judge, Create("", schema.id, name, NAMESPACE))
        defined = write(judge, evolve(definitions.attribute("pay"), target=namespace.id))
        hide = Put(defined.id, "Std-hidden", values("true"))
        _race_revocation(fleet, "converge.hidden", hide, [values("false")])


def shared_history(fleet: Fleet) -> None:
    if not all(map(audit.keeps_history, fleet.nodes)):
        return
    user, texts = fleet.create("user"), ["one", "other"]
    answers = _accepted(fleet, fleet.race(*([Put(user, "displayName", values(t))] for t in texts)))
    fleet.settle(user)

    def writes(node: Examiner) -> list[tuple[str | None, str]]:
        entries = audit.entries_about(node, user)
        found = [(v.new, entry.id) for entry in entries for c in entry.changes for v in c.values]
        return sorted(found, key=str)

    def reports(node: Examiner) -> int:
        target = "journal?kind=write-discarded&limit=100"
        entries = node.get("converge.journal", target, list[replies.JournalEntry])
        return sum(user in entry.objects for entry in entries)

    fleet.agree("converge.history", writes)
    written = [text for text, _ in writes(fleet.judge)]
    fleet.judge.expect("converge.history", "the list of values written", written, texts)
    if all(rank[1] == 1 for answer in answers for rank, _ in _atoms(answer).values()):
        fleet.agree("converge.journal", reports)
        fleet.judge.expect("converge.journal", "the number of reports", reports(fleet.judge), 1)


def repeated_create(fleet: Fleet) -> None:
    """The object is edited before the repeats, where possible in a value that follows the clock."""
    judge, rule = fleet.judge, "converge.idempotency"
    attribute = "Std-disabled" if _has_standard_schema(fleet) else "displayName"
    request = request_for(Create("", fleet.ou, "once", "user", {attribute: values("true")}))
    ou = judge.get("object.shape", f"objects/{fleet.ou}", replies.Object)
    key = idempotency_key(ou.existence.at)
    guid = judge.parse(rule, judge.send(*request, key), replies.Identified).id
    write(judge, Put(guid, attribute, values("false")))
    for node in fleet.nodes[1:]:
        again = judge.parse(rule, node.send(*request, key), replies.Identified).id
        judge.expect(rule, "the GUID from another node", again, guid)
    [shown] = fleet.settle(guid)
    judge.expect(rule, f"{attribute}, after a repeat", shown and shown.texts(attribute), ["false"])


def digests(fleet: Fleet) -> None:
    def digest(node: Examiner) -> replies.Digest:
        return node.get("converge.digest", "digest", replies.Digest)

    before = digest(fleet.judge)
    write(fleet.judge, Put(fleet.ou, "description", values("changed")))
    # A digest that never changes would agree on every node.
    differs = digest(fleet.judge) != before
    fleet.judge.expect("converge.digest", "whether a write changed the digest", differs, True)
    fleet.agree("converge.digest", digest)


# Each with a rule that says which profile it belongs to.
RACES: dict[Callable[[Fleet], None], str] = {
    one_value: "converge.winner",
    version_outranks_time: "converge.winner",
    value_set: "converge.union",
    one_name: "converge.names",
    orphan: "converge.orphan",
    cycle: "converge.cycle",
    removal: "converge.revocation",
    disabling: "converge.revocation",
    hiding: "converge.hidden",
    shared_history: "converge.history",
    repeated_create: "converge.idempotency",
    digests: "converge.digest",
}


def _race_puts(fleet: Fleet, rule: str, attribute: str, repeats: int) -> None:
    user = fleet.create("user")
    puts = [
        [Put(user, attribute, values(f"node {n}, write {k}")) for k in range(1 if n else repeats)]
        for n in range(len(fleet.nodes))
    ]
    answers = [_atoms(each) for each in _accepted(fleet, fleet.race(*puts))]
    winners: Atoms = {}
    for slot, atom in (pair for atoms in answers for pair in atoms.items()):
        if slot not in winners or atom[0] > winners[slot][0]:
            winners[slot] = atom
    [shown] = fleet.settle(user)
    found = _atoms(shown) if shown else {}
    # A node that had seen another's write would have gone past its first version.
    unaware = sum(all(rank[1] == 1 for rank, _ in atoms.values()) for atoms in answers)
    if found != winners or unaware > 1:
        fleet.judge.expect(rule, "the outcome", _values(found), _values(winners))
        fleet.judge.expect(rule, "the stamped outcome", found, winners)


def _race_revocation(fleet: Fleet, rule: str, revoking: Put, others: list[list[Value]]) -> None:
    """The first node takes access away, while the second writes each of ``others`` there."""
    fleet.settle(revoking.target)
    rivals = [evolve(revoking, values=given) for given in others]
    ours, theirs = (
        [atom for slot, atom in _atoms(answer).items() if slot[0] == revoking.attribute]
        for answer in _accepted(fleet, fleet.race([revoking], rivals))
    )
    [shown] = fleet.settle(revoking.target)
    # The rival had not heard of the revocation, and would have won by the rest of its stamp.
    if shown and any(a[0] > b[0] and a[1:] < b[1:] for a, _ in ours for b, _ in theirs):
        expected = [value.text for value in revoking.values]
        fleet.judge.expect(rule, revoking.attribute, shown.texts(revoking.attribute), expected)


def _has_standard_schema(fleet: Fleet) -> bool:
    return fleet.judge.send("GET", "path/Configuration/Schema/Std").succeeded


def _accepted(fleet: Fleet, answers: list[Exchange], *too_late: str) -> list[replies.Object]:
    """``too_late`` are the codes from a node that had already heard of the other write."""
    return [
        fleet.judge.parse("write.accepted", answer, replies.Object)
        for answer in answers
        if answer.field("error") not in too_late
    ]


def _read(node: Examiner, guid: str) -> replies.Object | None:
    answer = node.send("GET", f"objects/{guid}")
    if answer.status == 404:
        return None
    shown = node.parse("object.shape", answer, replies.Object)
    return shown if shown.stage == "alive" else None


def _atoms(shown: replies.Object) -> Atoms:
    atoms: Atoms = {}
    for a in shown.attributes:
        single = a.name in _SINGLE_VALUED
        atoms |= {
            (a.name, None if single else fold(v.value)): (v.stamp.rank, v.value) for v in a.values
        }
        atoms |= {(a.name, gone.key): (gone.stamp.rank, None) for gone in a.absent}
    return atoms


def _values(atoms: Atoms) -> list[str]:
    return sorted(value for _, value in atoms.values() if value)


def _shared(shown: replies.Object | None) -> object:
    """All of an object that is not private to one node."""
    if shown is None:
        return None
    flags = shown.conflicted, shown.orphaned, shown.cycle_broken
    return shown.path, _atoms(shown), flags, shown.existence.rank, shown.placement.rank


def _is_lost(item: replies.Object) -> bool:
    return (item.path or "").startswith("/LostAndFound/")
