import pytest

from tests.accounts.company import OU, SSH_KEY, Company
from tests.core.harness import Refused

PASSWORD = "secret heron quilt"


@pytest.fixture
def company():
    company = Company()
    company.create("/Sales", OU)
    for path in ("/Sales/Kit", "/Sales/Dana"):
        company.create(path, "user", **{"Std-uid": path[7:].lower(), "Std-sshPublicKey": SSH_KEY})
    for group in ("/Sales/team", "/seen", "/unseen"):
        company.create(group, "group", member=company.id("/Sales/Kit"))
    company.grant("writers", "/Sales/Dana", "/Sales")
    company.grant("readers", "/Sales/Dana", "/seen")
    return company


def holders(company):
    return {ref["path"] for ref in company.on("GET", "/Sales/Kit", "referencedBy")}


def paths(held):
    return [one["path"] for one in held]


def test_nothing_works_afterwards_even_once_the_account_is_enabled_again(company):
    company.set_password("/Sales/Kit", PASSWORD)
    company.grant("admins", "/Sales/Kit", "/Sales")
    company.hide("Std-title", "/Sales/Kit")
    secret = company.invite("/Sales/Kit")
    callers = company.with_key("/Sales/Kit"), company.signed_in("/Sales/Kit")
    plan = company.on("GET", "/Sales/Kit", "offboarding")
    assert len(holders(company)) == len(plan["removed"]) == 5
    assert (plan["password"], plan["apiKeys"], plan["sshKeys"]) == (True, 1, 1)

    assert company.on("POST", "/Sales/Kit", "offboarding") == plan
    assert holders(company) == set()
    assert company.on("GET", "/Sales/Kit", "sign-in")["disabled"]
    nothing = {"removed": [], "password": False, "apiKeys": 0, "sshKeys": 0}
    assert company.on("POST", "/Sales/Kit", "offboarding") == plan | nothing

    company.edit("/Sales/Kit", "Std-disabled", remove=["true"])
    for attempt in (
        *(lambda caller=caller: caller.call("GET", "whoami") for caller in callers),
        lambda: company.login("kit", PASSWORD),
        lambda: company.accept(secret, "another heron quilt"),
    ):
        with pytest.raises(Refused, match="unauthorized"):
            attempt()


def test_a_delegate_is_told_what_stays_and_nothing_of_what_is_hidden(company):
    company.hide("Std-sshPublicKey")
    report = company.signed_in("/Sales/Dana").on("POST", "/Sales/Kit", "offboarding")
    assert (paths(report["removed"]), paths(report["left"])) == (["/Sales/team"], ["/seen"])
    assert (report["complete"], report["sshKeys"]) == (False, None)
    assert holders(company) == {"/seen", "/unseen"}
    assert company.on("GET", "/Sales/Kit", "offboarding")["sshKeys"] == 1


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_nobody_offboards_themselves_or_someone_who_holds_more(company, method):
    company.grant("admins", "/unseen", "/Sales")
    for leaver in ("/Sales/Dana", "/Sales/Kit"):
        with pytest.raises(Refused, match="forbidden"):
            company.signed_in("/Sales/Dana").on(method, leaver, "offboarding")
    assert len(holders(company)) == 3


def test_the_last_admin_is_refused_as_a_whole(company):
    company.set_password("/Sales/Kit", PASSWORD)
    company.grant("admins", "/Sales/Kit", "/")
    before = company.on("GET", "/Sales/Kit", "offboarding")
    with pytest.raises(Refused, match="last-admin"):
        company.on("POST", "/Sales/Kit", "offboarding")
    assert company.on("GET", "/Sales/Kit", "offboarding") == before
    company.login("kit", PASSWORD)


@pytest.mark.parametrize("kind", ["ended membership of a stronger group", "grant on a user"])
def test_what_a_delegate_could_not_remove_by_hand_is_left_and_stops_nothing(company, kind):
    company.grant("admins", "/Sales/Dana", "/Sales")
    if kind == "grant on a user":
        company.create("/Sales/odd", "user", attachedFacets=company.store.ids["Std-grants"])
        company.grant("readers", "/Sales/Kit", "/Sales/odd")
    else:
        company.create("/Sales/odd", "group")
        company.grant("admins", "/Sales/odd", "/unseen")
        company.join("/Sales/odd", "/Sales/Kit", hours=-1)
    dana = company.signed_in("/Sales/Dana")
    plan = dana.on("GET", "/Sales/Kit", "offboarding")
    assert dana.on("POST", "/Sales/Kit", "offboarding") == plan
    assert (paths(plan["removed"]), paths(plan["left"])) == (
        ["/Sales/team"],
        ["/Sales/odd", "/seen"],
    )


def test_a_deleted_group_is_listed_as_left_since_a_restore_brings_the_membership_back(company):
    seen = company.id("/seen")
    company.delete("/seen")
    report = company.on("POST", "/Sales/Kit", "offboarding")
    assert report["left"] == [{"id": seen, "path": "/seen", "attribute": "member", "deleted": True}]
    company.on("POST", seen, "restore")
    assert paths(company.on("POST", "/Sales/Kit", "offboarding")["removed"]) == ["/seen"]


def test_what_a_cut_off_node_gave_meanwhile_is_of_no_use_and_a_second_run_takes_it(company):
    company.create("/new", "group")
    other = company.replica()
    company.on("POST", "/Sales/Kit", "offboarding")
    other.put("/Sales/Kit", "Std-disabled", "false")
    other.set_password("/Sales/Kit", PASSWORD)
    other.join("/Sales/team", "/Sales/Kit", hours=8)
    other.join("/new", "/Sales/Kit")
    key = other.with_key("/Sales/Kit")
    assert key.works()
    company.sync(other)
    assert not key.works()
    again = company.on("POST", "/Sales/Kit", "offboarding")
    assert (paths(again["removed"]), again["apiKeys"]) == (["/new"], 1)
    company.sync(other)
    other.put("/Sales/Kit", "Std-disabled", "false")
    assert holders(other) == set() and not key.works()
    with pytest.raises(Refused, match="unauthorized"):
        other.login("kit", PASSWORD)
