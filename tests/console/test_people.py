"""From a new domain to a colleague's own page, and on to their leaving."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.accounts.company import SSH_KEY
from tests.console.people import PASSWORD, add_person, signed_in
from tests.console.proxy import CLIENT, tls_proxy
from tests.daemons import Udd
from tests.server.certificates import self_signed
from ud_client import with_meta

PHONE = {"viewport": {"width": 360, "height": 740}}
FINGERPRINT = "SHA256:9QzEIjuyCmzqUW93812Tqj4xAWP6xxCCJtmPi3/BEPw"  # from ssh-keygen -l


@pytest.fixture(params=["tls", "proxy"])
def site(request, tmp_path):
    """An admin's client, the URL that browsers use, and the address that they come from."""
    certificate, key = self_signed(tmp_path)
    with ExitStack() as stack:
        if request.param == "tls":
            node = stack.enter_context(Udd(None, "--tls-cert", certificate, "--tls-key", key))
            yield stack.enter_context(node.client(trust=certificate)), node.url, "127.0.0.1"
        else:
            node = stack.enter_context(Udd(None, "--trusted-proxy", "127.0.0.1"))
            url = stack.enter_context(tls_proxy(node.url, certificate, key))
            yield stack.enter_context(node.client()), url, CLIENT


def test_a_person_is_onboarded_uses_their_own_page_and_is_offboarded(site, open_tab):
    client, url, address = site
    staff = client.create("/", "staff", "group")
    ui = open_tab(ignore_https_errors=True)
    ui.page.goto(f"{url}/#{client.console_link().partition('#')[2]}")
    expect(ui.main).to_contain_text("What to do first")
    ui.press("Onboard a person")
    for label, text in {"Given name": "Kit", "Surname": "Marsh", "Login": "kit"}.items():
        ui.dialog.get_by_label(label).fill(text)
    ui.pick("Groups", "staff", "staff")
    ui.confirm("Create and invite")
    invitation = ui.dialog.locator("code").inner_text()
    assert invitation.startswith(f"{url}/#invitation=")
    ui.press("Done", ui.dialog)
    assert [hit.path for hit in client.members(staff)] == ["/Kit Marsh"]

    own = open_tab(ignore_https_errors=True, **PHONE)
    own.page.goto(invitation)
    own.page.get_by_label("New password").fill(PASSWORD)
    own.page.get_by_label("Repeat it").fill(PASSWORD)
    own.page.keyboard.press("Enter")
    expect(own.page.get_by_label("Repeat it")).to_have_count(0)
    own.sign_in("kit", PASSWORD)
    own.expect_title("Kit Marsh")
    expect(own.table_row("signed in")).to_contain_text(address)
    own.press("Add an SSH key")
    own.dialog.get_by_label("Public key").fill(f"{SSH_KEY} kit@laptop\n")
    own.confirm("Add")
    expect(own.main).to_contain_text(FINGERPRINT)
    own.expect_no_sideways_scroll()

    ui.press("Offboard")
    expect(ui.dialog.get_by_role("listitem")).to_contain_text(["password", "1 SSH key", "/staff"])
    ui.confirm("Offboard")
    expect(own.page.get_by_label("Login", exact=True)).to_be_visible()
    assert list(client.members(staff)) == []

    ui.tab("History")
    ui.press("Undo", ui.table_row("offboard"))
    expect(ui.dialog.locator(".note")).to_contain_text("Password")
    ui.confirm("Undo")
    expect(ui.main.locator(".page-header .badge")).to_have_text(["no password"])
    assert [hit.path for hit in client.members(staff)] == ["/Kit Marsh"]


def test_a_delegate_finds_people_acts_on_several_and_undoes_it(client, open_tab):
    for unit in ("Sales", "HR"):
        client.create("/", unit, "organizationalUnit")
    client.grant("writer", add_person(client, "/Sales", "Dana"), "/Sales")
    away = {"Std-lastSignIn": "2020-03-02T00:00:00Z"}
    ash, bo, chief = (client.create("/Sales", n, "user", away) for n in ("Ash", "Bo", "Chief"))
    client.create("/HR", "Unseen", "user", away)
    client.grant("admin", chief, "/HR")
    until = with_meta(ash.id, expiry="2040-01-01T00:00:00Z")
    team = client.create("/Sales", "team", "group", {"member": until})

    ui = signed_in(open_tab, client, "dana")
    expect(ui.main).to_contain_text("3 accounts not disabled, and last used over 90 days ago")
    ui.main.get_by_role("link", name="Show").click()
    expect(ui.table_row("2 Mar 2020")).to_contain_text(["Ash", "Bo", "Chief"])
    ui.main.get_by_label("Select all shown").check()
    ui.press("Disable")
    ui.press("Disable", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("Nothing was changed. /Sales/Chief")
    ui.press("Cancel", ui.dialog)
    ui.main.get_by_label("Select /Sales/Chief").uncheck()
    ui.press("Add to a group")
    ui.pick("Group", "team", "team")
    ui.confirm("Add")
    (members,) = (held.values for held in client.get(team).attributes if held.name == "member")
    assert {held.value: bool(held.meta) for held in members} == {ash.id: True, bo.id: False}

    for name in ("Ash", "Bo"):
        ui.main.get_by_label(f"Select /Sales/{name}").check()
    ui.press("Disable")
    ui.confirm("Disable")
    expect(ui.table_row("2 Mar 2020")).to_contain_text(["Chief"])
    ui.go("audit")
    expect(ui.main).not_to_contain_text("Unseen")
    ui.press("Undo", ui.table_row("Disabled: nothing → true"))
    ui.confirm("Undo")
    assert list(client.search("(Std-disabled=true)")) == []


def test_a_long_list_says_how_far_it_is_sorted(ui, client):
    for start in (0, 600):
        made = [
            {"op": "create", "parent": "/", "name": f"p{number}", "class": "user"}
            for number in range(start, start + 600)
        ]
        client.request("POST", "/api/batch", {"operations": made})
    ui.go("people")
    expect(ui.main).to_contain_text("More than 1,000 match")
    ui.main.get_by_label("Find a person").fill("name=p1*")
    ui.page.keyboard.press("Enter")
    expect(ui.main).to_contain_text("311 results, by name")
    ui.press("Show more")
    names = sorted((f"p{n}" for n in range(1200) if str(n)[0] == "1"), key=lambda p: int(p[1:]))
    expect(ui.main.locator("tbody a")).to_have_text(names[:100])
