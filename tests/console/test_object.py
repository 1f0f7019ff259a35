import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from ud_client import Batch, with_meta


def test_each_syntax_has_its_control(client, open_tab):
    kit = client.create("/", "Kit", "user", {"description": "two\r\nlines"})
    ui = open_tab(timezone_id="Asia/Tokyo").follow_link(client)
    ui.go(f"objects/{kit.id}")
    ui.press("Edit Account expires")
    ui.attribute("Std-accountExpires").locator("[type=datetime-local]").fill("2040-01-01T09:00")
    ui.save()
    ui.press("Edit Disabled")
    ui.main.get_by_role("combobox").select_option("No")
    ui.save()
    ui.press("Edit UID number")
    ui.main.get_by_role("textbox").fill("5001")
    ui.save()
    ui.attribute("description").get_by_role("button", name="Edit").click()
    ui.save()
    held = client.get(kit)
    assert held.values("Std-accountExpires") == ["2040-01-01T00:00:00Z"]
    assert held.values("Std-disabled") == ["false"]
    assert held.values("Std-uidNumber") == ["5001"]
    assert held.values("description") == ["two\r\nlines"]

    ui.menu("Kit", "Attach a facet")
    ui.dialog.get_by_label("Facet").select_option(label="machine")
    ui.confirm("Attach")
    ui.press("Add to Network address")
    ui.main.get_by_role("textbox").fill("not an endpoint")
    ui.press("Save")
    expect(ui.main.get_by_role("alert")).to_contain_text("syntax-violation")
    ui.press("Cancel")

    ui.press("Remove UID number")
    ui.confirm("Remove")
    ui.tab("Metadata")
    expect(ui.table_row("Std-uidNumber")).to_contain_text("absent")


def test_an_edit_never_overwrites_another_silently(ui, client):
    kit = client.create("/", "Kit", "user", {"surname": "Old"})
    ui.go(f"objects/{kit.id}")
    ui.press("Edit Surname")
    ui.main.get_by_role("textbox").fill("Mine")
    client.set(kit, "givenName", "Unrelated")
    ui.save()
    assert client.get(kit).values("surname") == ["Mine"]

    ui.press("Edit Surname")
    ui.main.get_by_role("textbox").fill("Mine again")
    client.set(kit, "surname", "Theirs")
    ui.press("Save")
    expect(ui.main.get_by_role("alert")).to_contain_text("Theirs")
    assert client.get(kit).values("surname") == ["Theirs"]
    ui.press("Save mine anyway")
    expect(ui.main.locator(".editor")).to_have_count(0)
    assert client.get(kit).values("surname") == ["Mine again"]

    ui.menu("Kit", "Rename")
    ui.dialog.get_by_label("Name").fill("My name")
    client.move(kit, name="Their name")
    ui.press("Rename", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("It is now /Their name")
    assert client.get(kit.id).name == "Their name"
    ui.confirm("Rename anyway")
    assert client.get(kit.id).name == "My name"

    ui.press("Remove Surname")
    client.set(kit.id, "surname", "Theirs again")
    ui.press("Remove", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("Theirs again")
    ui.confirm("Remove anyway")
    assert client.get(kit.id).values("surname") == []


def test_members_grants_and_accounts(ui, client):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    inner = client.create("/", "Inner", "group")
    client.create("/", "Outer", "group", {"member": inner.id})
    sales = client.create("/", "Sales", "organizationalUnit")
    ui.go(f"objects/{inner.id}")
    ui.press("Add to Member")
    ui.pick("Member", "kit", "Kit")
    ui.main.get_by_label("Expiry").fill("2040-01-01T00:00")
    ui.save()
    expect(ui.main).to_contain_text("until 1 Jan 2040")

    ui.go(f"objects/{sales.id}/access")
    ui.press("Add to Writers")
    ui.pick("Writers", "/Out", "Outer")
    ui.save()
    ui.pick("Whose access", "kit", "Kit")
    expect(ui.table_row("writer")).to_contain_text("InnerOuter")

    ui.go(f"objects/{kit.id}/groups")
    expect(ui.table_row("Outer")).to_be_visible()
    ui.tab("Metadata")
    expect(ui.table_row("Inner")).to_contain_text("member")
    ui.tab("Credentials")
    ui.press("Reset password")
    ui.dialog.get_by_label("New password").fill("secret heron quilt")
    ui.dialog.get_by_label("Repeat it").fill("secret heron quilt")
    ui.confirm("Set password")
    login = {"login": "kit", "password": "secret heron quilt"}
    assert client.request("POST", "/api/login", login).status == 200
    ui.press("Disable account")
    ui.confirm("Disable")
    assert client.request("POST", "/api/login", login).status == 401

    ui.go("audit")
    ui.pick("Written to", "Sales", "Sales")
    expect(ui.table_row("Sales")).to_have_count(2)
    expect(ui.main.get_by_role("row")).to_have_count(3)


def test_adding_a_member_again_keeps_its_expiry_even_past_the_first_page(ui, client):
    batch = Batch()
    for number in range(60):
        batch.create("/", f"u{number:02}", "user")
    client.batch(batch)
    users = sorted((c.id, c.name) for c in client.children("/") if c.class_ == "user")
    expired = datetime(2020, 1, 1, tzinfo=UTC)
    members = [with_meta(guid, expiry=expired) for guid, _ in users]
    group = client.create("/", "Large", "group", {"member": members})
    ui.go(f"objects/{group.id}")
    ui.press("Add to Member")
    ui.pick("Member", users[-1][1], users[-1][1])
    ui.press("Save")
    expect(ui.main.get_by_role("alert")).to_contain_text("there already")
    ui.press("Cancel")
    ui.press("Show more")
    expect(ui.main.get_by_text("expired 1 Jan 2020")).to_have_count(60)


def test_a_change_that_arrives_during_show_more_does_not_swallow_the_page_asked_for(ui, client):
    kit = client.create("/", "Kit", "user", {"description": [f"line {n:02}" for n in range(60)]})
    ui.go(f"objects/{kit.id}")
    held = []
    ui.page.route("**/attributes/description?*", lambda route: held.append(route))
    ui.press("Show more")
    client.set(kit, "surname", "Marsh")
    expect(ui.main).to_contain_text(re.compile("may be out of date|Marsh"))
    held.pop().continue_()
    expect(ui.main.get_by_text("line ")).to_have_count(60, timeout=20_000)
