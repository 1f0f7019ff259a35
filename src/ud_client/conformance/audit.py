"""Reading the audit log and the past, and comparing them with the model's earlier states."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlencode

from ud_client.conformance import replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.model import history
from ud_client.conformance.model.history import ALIVE, NAME, Fact
from ud_client.conformance.model.state import Directory, Object

# Each question about the past is a request, so a long history is only sampled.
_MOMENTS = 4
_LEAVES_ALIVE = {"created": True, "restored": True, "deleted": False}


def keeps_history(examiner: Examiner) -> bool:
    """An embedded node has none."""
    return examiner.demands("history.audit") and examiner.send("GET", "history").status != 404


def entries_about(
    examiner: Examiner, guid: str, headers: Mapping[str, str] | None = None
) -> list[replies.AuditEntry]:
    """Oldest first, each with only its changes to that object. No sequence outgrows one page."""
    answer = examiner.send("GET", f"audit?object={guid}&limit=1000", headers=headers)
    entries = examiner.parse("history.audit", answer, replies.AuditPage).entries[::-1]
    for entry in entries:
        entry.changes = [change for change in entry.changes if change.object.id == guid]
    return [entry for entry in entries if entry.changes]


def inspect_history(examiner: Examiner, states: Sequence[Directory], item: Object) -> None:
    entries, told = entries_about(examiner, item.id), history.is_told(states[-1])
    if item.stage == "shredded":
        left = [fact for each, _ in _differences(entries) for fact in each if fact != ALIVE]
        examiner.expect("history.erased", "what the log tells of a shredded object", left, [])
        return
    found = [
        (difference, at)
        for whole, at in _differences(entries)
        if (difference := {fact: count for fact, count in whole.items() if told(fact)})
    ]
    expected = history.changes(states, item.id)
    for number, ((shown, _), (made, _)) in enumerate(zip(found, expected, strict=False), 1):
        examiner.expect("history.audit", f"change {number} of {item.id}", shown, made)
    examiner.expect(
        "history.audit", f"the count of changes to {item.id}", len(found), len(expected)
    )
    for (_, at), (_, state) in list(zip(found, expected, strict=True))[-_MOMENTS:]:
        if (then := state.objects[item.id]).alive:
            target = f"objects/{item.id}?{urlencode({'at': at}, safe=':')}"
            past = examiner.get("history.past", target, replies.Object)
            held = {(a.name, value.value) for a in past.attributes for value in a.values}
            was = past.parent, sorted(filter(told, held | {(NAME, past.name), ALIVE}))
            wanted = then.parent, sorted(filter(told, history.facts(state, then)))
            examiner.expect("history.past", f"(parent, facts) at {at}", was, wanted)


def _differences(entries: list[replies.AuditEntry]) -> Iterator[tuple[history.Difference, str]]:
    """Each with its time. What a batch did and undid cancels out, and so does a second delete."""
    is_alive = False
    for entry in entries:
        counts: Counter[Fact] = Counter({ALIVE: -is_alive})
        for change in entry.changes:
            is_alive = _LEAVES_ALIVE.get(change.kind, is_alive)
            edits = [(value.attribute, value.old, value.new) for value in change.values]
            for what, old, new in (*edits, (NAME, change.old_name, change.name)):
                counts.update({(what, new): 1} if new else {})
                counts.update({(what, old): -1} if old else {})
        counts[ALIVE] += is_alive
        yield {fact: count for fact, count in sorted(counts.items()) if count}, entry.at
