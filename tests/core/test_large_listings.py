"""A large listing is paged from a kept order, which must follow every write."""

import json
from contextlib import suppress
from random import Random
from unittest.mock import patch

import pytest

from tests.core.harness import Refused
from ud_proto.api.rendering import paging
from ud_proto.directory.placement import place
from ud_proto.store import listings
from ud_proto.store.tree import Tree


def pages(d, target, *, from_order):
    found, cursor = [], ""
    with patch.object(paging, "_ITEMS_WORTH_AN_ORDER", 0 if from_order else 1000):
        while cursor is not None:
            response = d.send("GET", f"{target}limit=2&cursor={cursor}")
            assert response.status == 200, response.body
            found.append(body := json.loads(response.body))
            in_body = isinstance(body, dict)
            cursor = (body if in_body else dict(response.headers)).get(
                "next" if in_body else "next-cursor"
            )
    return found


@pytest.mark.parametrize("max_changed", [3, 1000])
def test_a_kept_order_gives_the_pages_of_a_fresh_sort(d, max_changed):
    random, unit = Random(max_changed), d.create("/unit", "organizationalUnit")
    groups = [d.create(f"/unit/g{n}", "group") for n in range(12)]
    first, crowd = groups[0], d.create("/crowd", "group", member=groups)

    def merged_move(guid):
        """As a pull may bring it: to a name in use, under a tombstone, or into a loop."""
        with d.node.transaction(d.now) as tx:
            parent = random.choice([unit, unit, random.choice(groups)])
            place(tx, d.store.entries[guid], parent, f"G{random.randrange(6)}")

    def failed_batch(guid):
        operations = [{"op": "delete", "id": guid}, {"op": "delete", "id": "/"}]
        d.call("POST", "batch", {"operations": operations})

    writes = [
        lambda _: groups.append(d.create(f"/unit/g{random.randrange(40)}", "group", member=first)),
        lambda guid: d.move(guid, f"m{random.randrange(9)}"),
        lambda guid: d.edit(crowd, "member", add=[guid]),
        lambda guid: d.edit(crowd, "member", remove=[guid]),
        lambda guid: d.edit(guid, "member", add=[first]),
        lambda guid: d.edit(guid, "member", remove=[first]),
        lambda guid: random.random() < 0.3 and d.shred(guid),
        *[d.delete, d.delete, d.restore, merged_move, merged_move, failed_batch],
    ]
    targets = [
        *(f"objects/{guid}/children?" for guid in (unit, d.id("/LostAndFound"))),
        *(f"objects/{crowd}{part}?" for part in ("", "/attributes/member")),
        *(f"objects/{first}/referencedBy?", "morgue?", "morgue?newest=true&"),
    ]
    with patch.object(listings, "_MAX_CHANGED_KEYS", max_changed):
        for _ in range(80):
            with suppress(Refused):
                random.choice(writes)(random.choice(groups[1:]))
            for target in targets:
                assert pages(d, target, from_order=True) == pages(d, target, from_order=False)


def test_a_later_page_reads_only_what_it_shows(d):
    unit = d.create("/unit", "organizationalUnit")
    creates = [
        {"op": "create", "parent": unit, "name": f"u{n}", "class": "user"} for n in range(3000)
    ]
    for start in range(0, len(creates), 1000):
        d.call("POST", "batch", {"operations": creates[start : start + 1000]})
    cursor = dict(d.send("GET", f"objects/{unit}/children?limit=2").headers)["next-cursor"]
    d.create("/unit/u1 and a half")
    with (
        patch.object(paging.Page, "cut", side_effect=AssertionError("it sorted the container")),
        patch.object(Tree, "child", autospec=True, side_effect=Tree.child) as looked_up,
    ):
        page = d.call("GET", f"objects/{unit}/children?limit=2&cursor={cursor}")
    assert [child["name"] for child in page] == ["u1 and a half", "u10"]
    assert looked_up.call_count == 3
