"""What one request of a caller with few rights can make a node do or store. Work is counted."""

import pytest

from tests.accounts.company import OU, Company, outcome
from tests.core.harness import Refused
from ud_proto.access import affected, own_entry, work_meter
from ud_proto.access.work_meter import WorkMeter
from ud_proto.auth import keys

SIZE = 300


@pytest.fixture
def company(monkeypatch):
    """`kit` may write in /Top, which holds /Top/Big and its users."""
    monkeypatch.setattr(work_meter, "_BASE_ALLOWANCE", 0)
    company = Company()
    made = [("/", "kit", "user"), ("/", "Top", OU), ("/Top", "Big", OU), ("/Top", "team", "group")]
    made += [("/Top/Big", str(number), "user") for number in range(SIZE)]
    batch(company, [{"op": "create", "parent": p, "name": n, "class": c} for p, n, c in made])
    batch(company, [put("/Top", "Std-writers", company.id("/kit"))])
    return company


def batch(caller, operations):
    return caller.call("POST", "batch", {"operations": operations})


def put(target, attribute, *values):
    values = [{"value": value} for value in values]
    return {"op": "put", "id": target, "attribute": attribute, "values": values}


def renames(company, *names):
    return [{"op": "move", "id": company.id("/Top/Big"), "name": name} for name in names]


def reads(company):
    return company.store.derived(WorkMeter).reads


def test_a_rename_that_changes_nothing_does_not_read_the_subtree(company):
    before = reads(company)
    batch(company.signed_in("/kit"), renames(company, *["Big"] * 200))
    assert reads(company) == before


def test_a_delegates_batch_cannot_go_over_a_subtree_again_and_again(company, monkeypatch):
    monkeypatch.setattr(affected, "_SMALL_SUBTREE", 2 * SIZE)  # so that a move reads all of it
    kit, before = company.signed_in("/kit"), reads(company)
    with pytest.raises(Refused, match="too-large"):
        batch(kit, renames(company, *["Large", "Big"] * 100))
    assert reads(company) - before < 4 * len(company.store.entries)
    batch(kit, renames(company, "Large", "Big"))
    batch(company, renames(company, *["Large", "Big"] * 100))


def test_nor_over_the_former_members_of_a_group(company):
    members = [company.id(f"/Top/Big/{number}") for number in range(SIZE)]
    kit = company.signed_in("/kit")
    batch(kit, [put("/Top/team", "member", *members)] * 10 + [put("/Top/team", "member")])
    with pytest.raises(Refused, match="too-large"):
        batch(kit, [put("/Top/team", "member")] * 200)


def test_a_holders_keys_are_bounded_in_bytes_and_a_revocation_makes_room(company):
    kit, names = company.signed_in("/kit"), [f"{n:0200}" for n in range(1000)]
    made = [kit.key("/kit", "read", collections=names) for _ in range(5)]
    with pytest.raises(Refused, match="too-large"):
        kit.key("/kit", "read", collections=names)
    kit.call("DELETE", f"objects/{company.id('/kit')}/keys/{made[0]['id']}")
    kit.key("/kit", "read", collections=names)


def test_making_and_revoking_keys_does_not_grow_a_node_for_ever(company, monkeypatch):
    monkeypatch.setattr(keys, "MAX_REMEMBERED_KEYS", 3)
    kit = company.signed_in("/kit")
    for _ in range(3):
        kit.call("DELETE", f"objects/{company.id('/kit')}/keys/{kit.key('/kit')['id']}")
    with pytest.raises(Refused, match="too-large"):
        kit.key("/kit")
    company.key("/kit")


def test_what_a_user_with_no_grant_stores_on_itself_is_bounded_in_bytes(company):
    company.set_rights("description", selfService=True)
    user, texts = company.signed_in("/Top/Big/0"), [f"{n}".ljust(1 << 20, "x") for n in range(9)]
    with pytest.raises(Refused, match="too-large"):
        batch(user, [put("/Top/Big/0", "description", *texts)])
    with pytest.raises(Refused, match="too-large"):  # a removed value leaves its text behind
        for text in texts:
            batch(user, [put("/Top/Big/0", "description", text)])
    batch(company.signed_in("/kit"), [put("/Top/Big/0", "description", *texts)])
    batch(user, [put("/Top/Big/0", "description", texts[0])])


@pytest.mark.parametrize("route", ["keys", "passkeys"])
def test_so_are_its_removals_of_what_was_never_there(company, monkeypatch, route):
    monkeypatch.setattr(own_entry, "MAX_OWN_VALUES", 3)
    kit, key = company.signed_in("/kit"), company.key("/kit")["id"]
    codes = [outcome(kit.on, "DELETE", "/kit", f"{route}/{n:016}") for n in range(5)]
    assert codes[0] == "no-such-object" and codes[-1] == "too-large"
    kit.on("DELETE", "/kit", f"keys/{key}")
