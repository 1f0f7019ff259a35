"""The node itself: its status, journal and garbage collection."""

from typing import Final

from ud_proto.api.call import Call, json_reply
from ud_proto.api.http import Response
from ud_proto.api.payloads import GcReply, JournalEntry, MachineIdentity, NodeStatus
from ud_proto.api.payloads.node import CutOffStatus
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.routing import Access, Route
from ud_proto.directory.collection import collect_garbage
from ud_proto.gip.keys import format_key
from ud_proto.gip.machines import read_machine
from ud_proto.replication.cut_off import cut_off_text
from ud_proto.replication.wording import with_names
from ud_proto.steps import Steps
from ud_proto.store.store import Store
from ud_proto.syntax import format_timestamp


def node_status(store: Store) -> NodeStatus:
    """What the core knows. A driver with files fills in ``storage``, ``boot`` and the debt."""
    state = store.state
    machine = store.alive(state.machine_id)
    keys = read_machine(store, machine).keys if machine else ()
    cut = state.cut_off
    return NodeStatus(
        node_id=state.node_id,
        invocation_id=state.invocation_id,
        usn=state.usn,
        has_root=store.alive(state.domain_id) is not None,
        purge_horizon=state.purge_horizon,
        morgue_size=len(store.dead) - len(store.incomplete),
        rollback_latched=state.quarantine is not None,
        erasure_debt=store.erasures > 0,
        storage={},
        boot={},
        machine=MachineIdentity(state.machine_id, format_key(keys[0])) if keys else None,
        utd=state.vector(),
        watermarks={machine: mark.watermark for machine, mark in state.bookmarks.items()},
        cut_off=CutOffStatus(cut.cause, cut_off_text(cut), cut.released) if cut else None,
    )


def get_node(call: Call) -> Response:
    """This node's identity and sync state."""
    return json_reply(node_status(call.store))


def get_journal(call: Call) -> Steps[Response]:
    """Discarded input, refusals, repairs and rollbacks, newest last."""
    rendered = yield from render_list(
        list(call.store.journal),
        lambda e: JournalEntry(
            format_timestamp(e.at_us),
            e.kind,
            with_names(call.store, e.detail, e.objects),
            list(e.objects),
        ),
    )
    return json_reply(rendered)


def run_gc(call: Call) -> Steps[Response]:
    """Harden and purge aged tombstones now."""
    yield from collect_garbage(call.store, lambda: call.transaction("gc"))
    return json_reply(GcReply(call.store.state.purge_horizon))


ROUTES: Final = (
    Route("GET", "/api/node", get_node, response=NodeStatus, access=Access.ROOT_ADMIN),
    Route(
        "GET", "/api/journal", get_journal, response=list[JournalEntry], access=Access.ROOT_ADMIN
    ),
    Route("POST", "/api/gc", run_gc, response=GcReply, access=Access.ROOT_ADMIN),
)
