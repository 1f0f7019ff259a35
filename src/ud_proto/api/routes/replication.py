"""What replication leaves for an operator to see: digests, conflicts, alarms and quarantine."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from ud_proto.access.uniqueness import Contest, contests, is_withheld
from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import NodeStatus
from ud_proto.api.payloads.replication import Alarm, Conflict, DigestParts, DigestReply
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.routes.node import node_status
from ud_proto.api.routing import Access, Route
from ud_proto.directory.lookup import root
from ud_proto.directory.schema_races import schema_races
from ud_proto.errors import BadRequest
from ud_proto.replication.alarms import alarms
from ud_proto.replication.cut_off import release_cut_off
from ud_proto.replication.digest import Digests, show
from ud_proto.replication.rollback import lift_quarantine
from ud_proto.replication.wording import with_names
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.steps import PAUSE, Steps, slices
from ud_proto.store.effects import ClearAlarms
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store
from ud_proto.store.tree import Repair
from ud_proto.syntax import format_timestamp

_PREFIX_DIGITS: Final = 2
# About 10 ms.
_HASHES_PER_SLICE: Final = 50_000
_REPAIRS_PER_SLICE: Final = 1_000


def get_digest(call: Call) -> Steps[Response]:
    """A hash of the live objects. Nodes that have seen the same writes give the same one."""
    digests = yield from _current_digests(call)
    return json_reply(DigestReply(digests.digest()))


def get_digest_parts(call: Call) -> Steps[Response]:
    """The digest split by the first two digits of each GUID, to narrow down a mismatch."""
    parts: dict[str, int] = defaultdict(int)
    objects = dict((yield from _current_digests(call)).objects)
    for guids in slices(list(objects), _HASHES_PER_SLICE):
        for guid in guids:
            parts[guid[:_PREFIX_DIGITS]] ^= objects[guid]
        yield PAUSE
    return json_reply(DigestParts({prefix: show(parts[prefix]) for prefix in sorted(parts)}))


def get_digest_part(call: Call) -> Steps[Response]:
    """The digest of each live object whose GUID starts with these two digits."""
    (prefix,) = call.arguments
    if not re.fullmatch("[0-9a-f]{2}", prefix):
        raise BadRequest("a part is named by two lower-case hexadecimal digits")
    objects = (yield from _current_digests(call)).objects
    guids = sorted(guid for guid in objects if guid.startswith(prefix))
    return json_reply(DigestParts({guid: show(objects[guid]) for guid in guids}))


def get_conflicts(call: Call) -> Steps[Response]:
    """Every repair in effect, unique value that two objects hold, and use of a lost definition."""
    root(call.store)
    contested = yield from contests(call.store)
    store = call.store
    found = [conflict for contest in contested for conflict in _duplicates(store, contest)]
    for kind, entry, advice in (yield from schema_races(store)):
        found.append(Conflict(kind, entry.id, store.tree.path(entry), advice))
    repaired = sorted(store.tree.conflicted | store.tree.displaced.keys())
    for guids in slices(repaired, _REPAIRS_PER_SLICE):
        entries = filter(None, map(store.alive, guids))
        found += [conflict for entry in entries for conflict in _repairs(store, entry)]
        yield PAUSE
    found.sort(key=lambda conflict: conflict.path)
    return json_reply((yield from render_list(found, lambda conflict: conflict)))


def get_alarms(call: Call) -> Steps[Response]:
    """Standing conditions, then the events raised since the alarms were last cleared."""
    rendered = yield from render_list(
        alarms(call.store, call.node.storage_failure),
        lambda a: Alarm(
            a.kind,
            with_names(call.store, a.detail, a.objects),
            None if a.at_us is None else format_timestamp(a.at_us),
            [*a.objects],
        ),
    )
    return json_reply(rendered)


def clear_alarms(call: Call) -> Response:
    """Acknowledge the events. They stay in the journal."""
    call.node.check_storage()
    # Opened even for none, so that the answer waits for a clearing that is not durable yet.
    with call.node.bookkeeping(call.now) as tx:
        if raised := len(call.store.alarms):
            tx.apply(ClearAlarms())
            tx.journal("alarms-cleared", f"{_caller(call)} cleared {raised}")
    return Response(204, (), b"")


def release_quarantine(call: Call) -> Response:
    """Accept writes again on a node that is cut off, or rolled back with no peer to pull from."""
    call.node.check_storage()
    with call.node.bookkeeping(call.now) as tx:
        lift_quarantine(tx, f"{_caller(call)} released it")
        release_cut_off(tx, _caller(call))
    return json_reply(node_status(call.store))


def _caller(call: Call) -> str:
    return call.rights.caller.principal or "the admin"


def _current_digests(call: Call) -> Steps[Digests]:
    root(call.store)
    while not (digests := call.store.derived(Digests)).advance():
        yield PAUSE
    return digests


def _repairs(store: Store, entry: Entry) -> Iterator[Conflict]:
    tree = store.tree
    path, repair = tree.path(entry), tree.displaced.get(entry.id)
    if repair is Repair.ORPHANED:
        advice = f"its parent {entry.parent} is deleted or unknown: restore that, or move this"
        yield Conflict(repair.value, entry.id, path, advice)
    elif repair is Repair.CYCLE_BROKEN:
        advice = f"its move under {entry.parent} closed a loop: move it, or another of the loop"
        yield Conflict(repair.value, entry.id, path, advice)
    if entry.id in tree.conflicted and (
        holder := tree.child(tree.parent_id(entry) or "", entry.name)
    ):
        advice = f"{tree.path(holder)} had the name first: rename or delete either"
        yield Conflict(Repair.CONFLICTED.value, entry.id, path, advice, holder.id)


def _duplicates(store: Store, contest: Contest) -> Iterator[Conflict]:
    first, *later = contest.claimants
    name, value = contest.attribute, contest.value
    tied = name in POSIX_ID_ATTRIBUTES and is_withheld(store, first, name, value)
    when = "too, and hosts see it on neither" if tied else "first"
    advice = f"{store.tree.path(first)} {'has' if tied else 'had'} {name} {value!r} {when}"
    for entry in later:
        path = store.tree.path(entry)
        yield Conflict("duplicate-value", entry.id, path, advice, first.id, name, tied or None)


_ADMIN: Final = Access.ROOT_ADMIN

ROUTES: Final = (
    Route("GET", "/api/digest", get_digest, response=DigestReply, access=_ADMIN),
    Route("GET", "/api/digest/parts", get_digest_parts, response=DigestParts, access=_ADMIN),
    Route(
        "GET", "/api/digest/parts/{prefix}", get_digest_part, response=DigestParts, access=_ADMIN
    ),
    Route("GET", "/api/conflicts", get_conflicts, response=list[Conflict], access=_ADMIN),
    Route("GET", "/api/alarms", get_alarms, response=list[Alarm], access=_ADMIN),
    Route("DELETE", "/api/alarms", clear_alarms, status=204, access=_ADMIN),
    Route(
        "POST", "/api/quarantine/release", release_quarantine, response=NodeStatus, access=_ADMIN
    ),
)
