"""Ordinary jobs, from start to finish."""

from playwright.sync_api import expect

from tests.console.people import PASSWORD, add_person, signed_in
from ud_client import Batch

OU = "organizationalUnit"


def search(ui, text, label="Search the directory"):
    box = ui.page.get_by_role("searchbox", name=label)
    box.fill(text)
    box.press("Enter")


def test_a_delegate_manages_membership_from_either_side(client, open_tab):
    sales = client.create("/", "Sales", OU)
    client.add(sales, "Std-writers", add_person(client, sales, "Dana").id)
    kit, team = client.create(sales, "Kit", "user"), client.create(sales, "Team", "group")
    many, batch = client.create(sales, "Many", OU), Batch()
    for number in range(120):
        batch.create(many, f"Müller {number:03}", "user")
    client.batch(batch)
    users = sorted((child.id, child.name) for child in client.children(many))
    client.set(team, "member", [guid for guid, _ in users])
    ui = signed_in(open_tab, client, "dana")

    ui.go(f"objects/{team.id}")
    last, name = users[-1]
    search(ui, name.replace("ü", "u"), "Find a member")
    expect(ui.main.get_by_role("link", name="Müller")).to_have_count(2)
    ui.press(f"Remove Member /Sales/Many/{name}")
    client.remove(team, "member", users[0][0])  # which is no collision
    ui.confirm("Remove")
    assert last not in client.get(team).values("member")

    ui.row("Kit").drag_to(ui.row("Team"))
    ui.dialog.get_by_label("Until").fill("2040-01-01T00:00")
    ui.confirm("Add")
    assert client.get(kit.id).path == "/Sales/Kit"
    ui.go(f"objects/{kit.id}/groups")
    expect(ui.main).to_contain_text("until 1 Jan 2040")
    ui.press("Add to a group")
    ui.pick("Group", "Team", "Team")
    ui.press("Add", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("already")
    ui.press("Cancel", ui.dialog)
    ui.press("Change end in Team")
    ui.dialog.get_by_label("Until").fill("")
    ui.confirm("Save")
    expect(ui.main).to_contain_text("No end")
    ui.press("Remove from Team")
    ui.confirm("Remove")
    assert kit.id not in client.get(team).values("member")

    ui.menu("Kit", "Move")
    ui.dialog.get_by_role("combobox").fill("a")
    expect(ui.page.get_by_role("option")).to_have_count(2)  # Sales and Many, not Dana or Team


def test_move_offers_first_what_begins_as_typed_and_closes_on_back(ui, client):
    kit = client.create("/", "Kit", "user")
    client.create("/", "Legal", OU)
    ui.go("people")
    ui.go(f"objects/{kit.id}")
    ui.menu("Kit", "Move")
    ui.dialog.get_by_role("combobox").fill("le")  # as in Domain Controllers
    expect(ui.dialog.get_by_role("option").first).to_contain_text("Legal")
    ui.page.go_back()
    expect(ui.page.get_by_role("dialog")).to_have_count(0)


def test_a_new_domain_gets_an_admin_and_an_attribute_that_search_finds(ui, client, open_tab):
    ui.go(f"objects/{client.get('/').id}")
    ui.press("Make the first admin")
    ui.dialog.get_by_label("Name").fill("Zoë Müller")
    ui.dialog.get_by_label("Login").fill("zoe")
    for password in "short", PASSWORD:
        ui.dialog.get_by_label("New password").fill(password)
        ui.dialog.get_by_label("Repeat it").fill(password)
        ui.press("Make admin", ui.dialog)
        expect(ui.page.locator("form[aria-busy]")).to_have_count(0)
    expect(ui.main).not_to_contain_text("no admin yet")

    ui = signed_in(open_tab, client, "zoe")
    ui.go("schema")
    ui.press("New attribute")
    ui.dialog.get_by_label("Namespace").fill("Acme")
    ui.dialog.get_by_label("Name", exact=True).fill("badge")
    ui.confirm("Define")
    before = client.schema()
    client.define_attribute("Acme-badge", "user")
    assert client.schema() == before
    values = {
        "Acme-badge": "B-70413",
        "email": "z@example.org",
        "Std-telephoneNumber": "+1 555-0100",
    }
    for name, value in values.items():
        client.set("/Zoë Müller", name, value)

    ui.go("search?q=nobody")
    dn = client.get("/Zoë Müller").dn
    for text in "muller", "(555) 0100", "b-70413", "mail=z@example.org", "mail=z@*", dn, "zoe":
        search(ui, text)
        ui.expect_title(f"Results for {text}")
        expect(ui.table_row("Zoë Müller")).to_have_count(1)
    with ui.page.expect_request("**/api/search?*zoe*"):
        search(ui, "zoe")
    search(ui, "/Nowhere")
    expect(ui.main).to_contain_text("Nothing matches")

    client.set("/Zoë Müller", "Acme-badge", [])
    ui.go("schema")
    ui.press("Delete Acme-badge")
    ui.confirm("Delete")
    assert not any(facet.name.startswith("Acme") for facet in client.schema().facets)


def test_one_person_is_restored_from_a_deleted_unit_whose_name_is_taken(ui, client):
    closed = client.create("/", "Closed", OU)
    kit, sam = (client.create(closed, name, "user") for name in ("Kit", "Sam"))
    client.delete(closed)
    client.create("/", "Closed", OU)
    client.shred(client.create("/", "Erased", "user"))
    ui.go("morgue")
    expect(ui.main.locator("tbody tr")).to_have_count(1)
    ui.main.get_by_role("link", name="Show what it held").click()
    expect(ui.main.locator("tbody tr")).to_have_count(2)
    search(ui, "kit", "Find by name or login")
    expect(ui.main.locator("tbody tr")).to_have_count(1)
    ui.press("Restore Kit")
    expect(ui.dialog).to_contain_text("taken by Closed")
    ui.press("Restore", ui.dialog)
    expect(ui.dialog.get_by_role("heading")).to_have_text("Restore Kit?")
    ui.confirm("Restore")
    assert client.get(kit.id).path == "/Closed (restored)/Kit"
    assert client.get(sam.id).stage == "deleted"
