import json

import pytest

from tests.accounts.company import OU, outcome
from ud_proto.api.rendering import paging


def pages(c, target, between):
    cursor = ""
    while cursor is not None:
        reply = c.send("GET", f"{target}?limit=3&cursor={cursor}")
        page = json.loads(reply.body)
        if isinstance(page, dict):
            page, cursor = page["values"], page.get("next")
        else:
            cursor = dict(reply.headers).get("next-cursor")
        assert len(page) <= 3
        yield from page
        between()


@pytest.mark.parametrize("listing", ["children", "morgue", "values", "referencedBy"])
def test_writes_between_pages_cause_no_gap_and_no_repeat(c, listing, monkeypatch):
    monkeypatch.setattr(paging, "_ITEMS_PER_SLICE", 6)
    unit, kit, numbers = c.create("/Big", OU), c.id("/Sales/kit"), iter(range(99, 0, -1))
    group = c.create("/all", "group")

    def add():
        guid = c.create(f"/Big/Ünï {next(numbers)}", Std_manager=kit)
        c.join(group, guid)
        if listing == "morgue":
            c.delete(guid)
        return guid

    steady = {add() for _ in range(10)}
    target = {
        "children": f"objects/{unit}/children",
        "morgue": "morgue",
        "values": f"objects/{group}/attributes/member",
        "referencedBy": f"objects/{kit}/referencedBy",
    }[listing]
    seen = [item.get("id") or item["value"] for item in pages(c, target, add)]
    assert steady <= set(seen) and len(seen) == len(set(seen))
    assert outcome(c.call, "GET", f"{target}?limit=0") == "bad-request"
    assert outcome(c.call, "GET", f"{target}?cursor=k_") == "bad-request"


def test_a_limit_cuts_an_objects_sets_and_says_so(c):
    kit = c.id("/Sales/kit")
    c.put(kit, "description", ["a", "b", "c"])
    c.create("/other", "group", member=kit)
    cut = c.call("GET", f"objects/{kit}?limit=1")
    description = next(a for a in cut["attributes"] if a["name"] == "description")
    assert ([v["value"] for v in description["values"]], description["total"]) == (["a"], 3)
    rest = c.call("GET", f"objects/{kit}/attributes/description?cursor={description['next']}")
    assert [v["value"] for v in rest["values"]] == ["b", "c"]
    more = c.call("GET", f"objects/{kit}/referencedBy?cursor={cut['referencedByNext']}")
    assert cut["referencedBy"] + more == c.get(kit)["referencedBy"] and len(more) == 1
