from playwright.sync_api import expect

from tests.fabric.fleet import Fleet, converged
from tests.transfer.files import ssha
from ud_client import Batch
from ud_proto.api.payloads.sign_in import PolicyRules


def test_old_values_the_past_and_an_undo_that_comes_too_late(ui, client):
    kit = client.create("/", "Kit", "user", {"surname": "Marsh"})
    client.create("/", "finance", "group", {"member": kit.id})
    client.set(kit, "surname", "Marlowe")
    client.remove("/finance", "member", kit.id)
    client.move(kit, name="Kat")
    client.set(kit, "surname", "Moss")
    ui.go(f"objects/{kit.id}/history")
    expect(ui.table_row("Name: Kit → Kat")).to_have_count(1)
    first_change = ui.table_row("Marsh → Marlowe")
    ui.press("Undo", first_change)
    expect(ui.dialog).to_contain_text("changed since")
    ui.press("Done", ui.dialog)

    first_change.get_by_role("link").first.click()
    cells = ui.table_row("Surname").get_by_role("cell")
    expect(cells).to_have_text(["Surname changed", "Marlowe", "Moss"])
    ui.main.get_by_role("link", name="/finance").click()
    expect(ui.table_row("Member").get_by_role("cell")).to_contain_text(
        ["Member", "/Kit", "Not set"]
    )
    ui.main.get_by_label("View as of").fill("2001-01-01T00:00")
    ui.press("View")
    expect(ui.main.get_by_role("alert")).to_contain_text("before-history")


def test_the_plan_of_an_undo_says_why_it_disables_an_account(ui, client):
    client.set_policy(client.create("/", "Secure", "group"), PolicyRules(min_length=15))
    batch = Batch()
    kit = batch.create("/", "Kit", "user", {"Std-uid": "kit", "Std-password": ssha("secret")})
    batch.add("/Secure", "member", kit)
    client.batch(batch)
    ui.go(f"objects/{client.resolve('/Kit')}/history")
    ui.press("Undo", ui.table_row("created"))
    expect(ui.dialog).to_contain_text("true, since the account keeps its password")


def test_an_undo_asks_about_the_last_admin_once_and_after_its_plan(ui, client):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.grant("admin", kit, "/")
    client.set(kit, "Std-disabled", True)
    client.set_password(kit, "heron quilt anchor")
    client.set(kit, "Std-disabled", False)
    warning = ui.page.get_by_role("dialog", name="Take away the last admin?")
    ui.go(f"objects/{kit.id}/history")
    ui.press("Undo", ui.table_row("→ false"))
    expect(ui.dialog).to_contain_text("These changes will be made")
    ui.press("Undo", ui.dialog)
    ui.press("Take away the last admin", warning)
    expect(ui.page.get_by_role("dialog")).to_have_count(0)
    assert client.get(kit).values("Std-disabled") == ["true"]


def test_the_past_of_a_long_group_names_who_left_and_who_came(ui, client):
    batch = Batch()
    people = [batch.create("/", f"p{number}", "user") for number in range(120)]
    batch.create("/", "All", "group", {"member": people[1:]})
    client.batch(batch)
    client.remove("/All", "member", "/p77")
    client.add("/All", "member", "/p0")
    ui.go(f"objects/{client.resolve('/All')}/history")
    ui.table_row("created").get_by_role("link").first.click()
    expect(ui.table_row("in both").get_by_role("cell")).to_have_text(
        ["Member changed", "/p77and 118 in both", "/p0and 118 in both"]
    )


def test_a_lost_write_is_found_from_the_home_page_and_reinstated(open_tab, tmp_path):
    with Fleet(tmp_path) as fleet:
        a = fleet.found()
        with a.client() as one:
            one.create("/", "Kit", "user")
        b = fleet.join(a, "dc2")
        b.stop()
        with a.client() as one:
            one.set("/Kit", "surname", "First")
            one.create("/", "Twin", "user")
        a.stop()
        other = fleet.enter_context(b.start().client())
        other.set("/Kit", "surname", "Second")
        other.create("/", "Twin", "user")
        ui = open_tab().follow_link(other)
        expect(ui.main).to_contain_text("1 node not syncing with this one")
        converged(a.start(), b)
        ui.page.get_by_role("link", name="Home").click()
        lost = ui.main.locator(".setting").filter(has_text="1 write lost to another")
        lost.get_by_role("link", name="Show").click()
        expect(ui.table_row("First")).to_contain_text("on dc2")
        expect(ui.table_row("Reported by dc2")).to_contain_text("name-conflict")
        ui.press("Reinstate")
        expect(ui.dialog).to_contain_text("Second → First")
        ui.confirm("Reinstate")
        converged(a, b)
        with a.client() as one:
            assert one.attributes("/Kit")["surname"] == ["First"]
        ui.press("Reinstate")
        expect(ui.dialog).to_contain_text("Nothing to reinstate")
