"""The morgue: the list of tombstones."""

from typing import Final

from ud_proto.api.call import Call
from ud_proto.api.http import Response
from ud_proto.api.payloads import MorgueEntry
from ud_proto.api.rendering.listings import tombstones_page
from ud_proto.api.rendering.long_lists import render_list
from ud_proto.api.rendering.objects import class_name
from ud_proto.api.rendering.paging import PAGING, asked_page, page_reply
from ud_proto.api.routing import Access, Route
from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.lookup import by_id
from ud_proto.merge import EXISTENCE
from ud_proto.search.by_name import called
from ud_proto.search.read_view import ReadView
from ud_proto.steps import Steps
from ud_proto.store.entry import Entry, Stage
from ud_proto.syntax import format_timestamp


def get_morgue(call: Call) -> Steps[Response]:
    """Tombstones, in the order in which this node learned of them, or the newest first."""
    store, ageing, query = call.store, call.ageing(), call.query()
    this_node = f".{store.state.node_id[:8]}"
    page = asked_page(call, this_node)
    only_restorable, only_topmost = call.flag("restorable"), call.flag("topmost")
    parent = by_id(store, query["parent"], call.rights).id if query.get("parent") else None
    named = None
    if text := query.get("text"):
        view = ReadView(store, call.rights, call.now.wall_us)
        named = yield from called(view, list(store.dead), text)

    def is_listed(entry: Entry) -> bool:
        if only_restorable and ageing.effective_stage(entry) is not Stage.DELETED:
            return False
        return entry.stage is not Stage.INCOMPLETE and call.rights.can_read(entry)

    def shows(entry: Entry) -> bool:
        if parent not in (None, entry.parent) or (named is not None and entry.id not in named):
            return False
        above = store.dead.get(entry.parent or "") if only_topmost else None
        return not (above and _fell_with(above, entry) and is_listed(above)) and is_listed(entry)

    def describe(entry: Entry) -> MorgueEntry:
        existence = entry.atom(EXISTENCE)  # None if it was purged between two steps
        left_us = ageing.restorable_for_us(entry)
        beneath = (each for each in store.tree.stored_children(entry.id) if each.id in store.dead)
        return MorgueEntry(
            id=entry.id,
            name=entry.name,
            class_=class_name(store, entry),
            stage=entry.stage.value,
            effective_stage=ageing.effective_stage(entry).value,
            at=format_timestamp(existence.at_us if existence else call.now.wall_us),
            last_path=store.tree.path(entry) if entry.name else None,
            restorable_for_s=None if left_us is None else left_us // US_PER_SECOND,
            has_children=any(map(is_listed, beneath)),
        )

    tombstones, cursor = yield from tombstones_page(store, page, call.flag("newest"), shows)
    rendered = yield from render_list(tombstones, describe, weight=5)  # each walks its whole path
    return page_reply(rendered, cursor and cursor + this_node)


def _fell_with(parent: Entry, child: Entry) -> bool:
    above, own = parent.atom(EXISTENCE), child.atom(EXISTENCE)
    return above is not None and own is not None and above.at_us == own.at_us


ROUTES: Final = (
    Route(
        "GET",
        "/api/morgue",
        get_morgue,
        response=list[MorgueEntry],
        access=Access.RIGHTS,
        query={
            **PAGING,
            **dict.fromkeys(("newest", "restorable", "topmost"), bool),
            **dict.fromkeys(("parent", "text"), str),
        },
    ),
)
