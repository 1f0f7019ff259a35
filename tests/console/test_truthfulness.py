"""The console never says what is not so."""

import resource
import signal
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.console.people import add_person, signed_in
from tests.fabric.fleet import Fleet, converged, create
from ud_client import with_meta
from ud_proto.errors import StorageFailed

OU = "organizationalUnit"


def test_a_delegate_and_an_employee_are_told_what_is_hidden(client, open_tab):
    sales = client.create("/", "Sales", OU)
    boss = client.create("/", "Boss", "user")
    dana = add_person(client, sales, "Dana")
    kit = add_person(client, sales, "Kit", **{"Std-manager": boss.id})
    root_admin, left = client.create(sales, "Root", "user"), client.create(sales, "Left", "user")
    staff = client.create("/", "Staff", "group", {"member": kit.id})
    team = client.create(sales, "Team", "group", {"member": [left.id, boss.id]})
    client.delete(left)
    client.add("/", "Std-admins", root_admin.id)
    client.add(sales, "Std-admins", dana.id)
    client.add(sales, "Std-readers", boss.id)

    ui = signed_in(open_tab, client, "dana")
    ui.go(f"objects/{sales.id}/access")
    ui.pick("Whose access", "Root", "Root")
    expect(ui.main).to_contain_text("Their right here:unknown")
    expect(ui.main).not_to_contain_text("No grant gives")
    expect(ui.main).to_contain_text("No grant is inherited, as far as you can see")
    expect(ui.attribute("Std-readers")).to_contain_text("Hidden from you")
    ui.attribute("Std-readers").get_by_role("button", name="Remove").click()
    expect(ui.dialog).to_contain_text("may well be a live account")
    ui.press("Cancel", ui.dialog)
    ui.go(f"objects/{team.id}")
    expect(ui.main.locator(".value", has_text="Left")).to_contain_text("deleted")

    ui = signed_in(open_tab, client, "kit")
    ui.main.get_by_role("link", name="All attributes").click()
    expect(ui.attribute("Std-manager")).to_contain_text("Hidden from you")
    ui.tab("Groups")
    ui.main.get_by_role("link", name="Staff").first.click()
    expect(ui.main).to_contain_text("You are a member of this group")
    morgue = ui.page.get_by_role("link", name="Morgue")
    expect(morgue).to_have_count(0)
    client.add(sales, "Std-readers", staff.id)
    expect(morgue).to_be_visible()
    expect(ui.row("Sales")).to_be_visible()
    client.remove(sales, "Std-readers", staff.id)
    expect(morgue).to_have_count(0)
    expect(ui.row("Sales")).to_have_count(0)


def test_status_shows_everywhere_and_follows_writes_and_time(ui, client):
    old = client.create("/", "Old", "user", {"Std-accountExpires": "2020-01-01T00:00:00Z"})
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    group = client.create("/", "Team", "group", {"member": kit.id})
    ui.go(f"objects/{old.id}/credentials")
    expect(ui.main.locator(".setting", has_text="Status")).to_contain_text("expired")
    expect(ui.main).not_to_contain_text("Enabled")
    expect(ui.row("Old")).to_contain_text("expired")

    ui.go(f"objects/{group.id}")
    expect(ui.table_row("Kit")).to_contain_text("no password")
    client.set(kit, "Std-disabled", "true")
    for mention in ui.row("Kit"), ui.table_row("Kit"), ui.main.locator(".value", has_text="Kit"):
        expect(mention).to_contain_text("disabled")
    client.set(kit, "Std-disabled", "false")
    expect(ui.row("Kit")).to_have_text("Kit")
    soon = datetime.now(UTC) + timedelta(seconds=3)
    client.add(group, "member", with_meta(kit.id, expiry=soon))
    expect(ui.main.locator(".value", has_text="Kit")).to_contain_text("expired", timeout=20_000)
    expect(ui.table_row("Kit")).to_have_count(0)


def test_what_was_typed_is_sent_and_a_save_cannot_seem_cancelled(ui, client):
    kit = client.create("/", "Kit", "user")
    ui.go(f"objects/{kit.id}")
    ui.press("Edit UID number")
    ui.page.keyboard.insert_text("B-70413")
    ui.press("Save")
    expect(ui.main.get_by_role("alert")).to_contain_text("B-70413")
    assert client.get(kit).values("Std-uidNumber") == []
    ui.press("Cancel")

    ui.menu("Kit", "Rename")
    ui.dialog.get_by_label("Name").fill("Kat")
    held = []
    ui.page.route(f"**/api/objects/{kit.id}", lambda route: held.append(route))
    ui.press("Rename", ui.dialog)
    expect(ui.dialog).to_contain_text("can no longer be cancelled")
    expect(ui.dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    for _ in range(3):
        ui.page.keyboard.press("Escape")
    held.pop().abort()
    expect(ui.dialog.get_by_role("alert")).to_contain_text("may still have done this")
    ui.press("Cancel", ui.dialog)

    ui.page.route("**/api/logout", lambda route: route.abort())
    ui.page.get_by_role("button", name="Account:").click()
    ui.page.get_by_role("menuitem", name="Sign out").click()
    expect(ui.main.get_by_role("alert")).to_contain_text("did not end your session")


def test_a_failed_hung_stopped_or_retired_node_does_not_look_well(open_tab, tmp_path):
    with Fleet(tmp_path) as fleet:
        a = fleet.found()
        b = fleet.join(a, "dc2")
        on_a, on_b = fleet.enter_context(a.client()), fleet.enter_context(b.client())
        add_person(on_a, "/", "Kit")
        converged(a, b)
        ui, employee = open_tab().follow_link(on_a), signed_in(open_tab, on_b, "kit")
        ui.go("fabric")
        card, banner = ui.main.locator(".peers"), employee.page.locator(".alarm-bar")
        expect(card).to_contain_text("agree")

        a.process.send_signal(signal.SIGSTOP)
        expect(ui.main.get_by_role("alert")).to_contain_text("did not answer within")
        expect(ui.main).not_to_contain_text("in step")
        expect(ui.page.locator(".alarm-bar")).to_contain_text("Out of touch")
        a.process.send_signal(signal.SIGCONT)
        expect(card).to_contain_text("in step")

        room = resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE)
        with b.client() as client:
            size = client.node().storage["durableBytes"]
        resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE, (size + 9, room[1]))
        with pytest.raises(StorageFailed):
            create(b, "refused")
        expect(banner).to_contain_text("takes no changes")
        expect(card).to_contain_text("its disk refuses writes")
        expect(card.locator(".good")).to_have_count(0)
        resource.prlimit(b.process.pid, resource.RLIMIT_FSIZE, room)
        expect(banner).to_be_empty()

        b.process.send_signal(signal.SIGSTOP)
        expect(card).to_contain_text("slow to answer")
        expect(card).not_to_contain_text("in step")
        expect(card.locator(".facts > div", has_text="Last seen").locator("time")).to_be_visible()
        b.process.send_signal(signal.SIGCONT)
        on_a.retire(on_a.fabric().peers[0].guid)
        expect(banner).to_contain_text("cut off from its domain (retired)")


def test_a_browser_whose_clock_is_wrong_goes_by_the_servers(client, open_tab):
    soon = datetime.now(UTC) + timedelta(days=3)
    kit = client.create("/", "Kit", "user", {"Std-accountExpires": soon})
    team = client.create("/", "Team", "group", {"member": with_meta(kit.id, expiry=soon)})
    ui = open_tab()
    ui.page.clock.set_fixed_time(soon + timedelta(days=30))
    ui.follow_link(client)
    expect(ui.main).to_contain_text("1 account ending within 14 days")
    ui.go(f"objects/{team.id}")
    expect(ui.main.locator(".value", has_text="Kit")).to_contain_text("until")


def test_a_long_set_is_not_passed_as_unchanged_and_nested_groups_are_deleted_together(ui, client):
    too_many = [f"{n:05}" for n in range(10_001)]
    outer = client.create("/", "outer", "group", {"description": too_many})
    client.create(outer, "within", "group")
    ui.go(f"past/{outer.id}?at={datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}")
    expect(ui.table_row("Description")).to_contain_text("only the first 50 compared")
    ui.go("groups")
    ui.main.get_by_label("Select all shown").check()
    ui.press("Delete")
    ui.confirm("Delete")
    expect(ui.main).to_contain_text("There is no group yet")
