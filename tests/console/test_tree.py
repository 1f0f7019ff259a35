from playwright.sync_api import expect

from ud_client import Batch


def test_an_object_from_creation_to_shredding(ui, client):
    client.create("/", "Sales", "organizationalUnit")  # the tree hears of it by itself
    expect(ui.row("Sales")).to_be_visible()
    ui.menu("Domain root", "New object inside")
    ui.dialog.get_by_label("Name").fill("sales")
    ui.press("Create", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("name-in-use")
    ui.dialog.get_by_label("Name").fill("Kit")
    ui.dialog.get_by_label("Login").fill("kit")
    ui.confirm("Create")
    ui.expect_title("Kit")

    ui.menu("Kit", "Rename")
    ui.dialog.get_by_label("Name").fill("Kit Marsh")
    ui.confirm("Rename")
    ui.row("Kit Marsh").drag_to(ui.row("Sales"))
    ui.confirm("Move")
    kit = client.get("/Sales/Kit Marsh")
    assert kit.values("Std-uid") == ["kit"]
    expect(ui.row("Kit Marsh")).to_have_attribute("aria-level", "3")

    ui.menu("Sales", "Delete")
    expect(ui.dialog).to_contain_text("/Sales and 1 object beneath it")
    ui.confirm("Delete")
    expect(ui.row("Sales")).to_have_count(0)
    ui.go("morgue")
    expect(ui.table_row("Sales")).to_contain_text("days left")
    ui.press("Restore Sales")
    ui.confirm("Restore")
    expect(ui.main).to_contain_text("Nothing can be restored")

    ui.go(f"objects/{kit.id}")
    ui.menu("Kit Marsh", "Shred")
    ui.dialog.get_by_role("checkbox").check()
    ui.confirm("Shred")
    assert client.get(kit.id).stage == "shredded"
    ui.go("morgue")
    expect(ui.main).to_contain_text("Nothing can be restored")
    ui.main.get_by_role("link", name="Include what cannot be restored").click()
    expect(ui.table_row("shredded")).to_have_count(1)
    ui.press("Collect garbage")
    ui.confirm("Collect")
    ui.go(f"objects/{kit.id}")
    ui.expect_title("Shredded object")


def test_a_long_branch_loads_by_the_page_and_any_child_can_be_reached(ui, client):
    batch = Batch()
    batch.create("/", "Big", "organizationalUnit")
    for number in range(250):
        batch.create("/Big", f"u{number:03}", "user")
    client.batch(batch)
    children = ui.page.locator("[role=treeitem][aria-level='3']")
    ui.row("Big").click()
    expect(children).to_have_count(101)
    ui.row("Show more").click()
    expect(children).to_have_count(201)

    ui.page.get_by_label("Search the directory").fill("u249")
    ui.page.keyboard.press("Enter")
    ui.main.get_by_role("link", name="u249").click()
    expect(ui.row("u249")).to_have_attribute("aria-selected", "true")
    ui.page.reload()
    expect(ui.row("u249")).to_have_attribute("aria-selected", "true")
    ui.page.go_back()
    ui.expect_title("Results for u249")
    ui.page.go_back()
    ui.main.get_by_label("Find in here").fill("u24")
    ui.page.keyboard.press("Enter")
    expect(ui.table_row("u24")).to_have_count(10)
    ui.go("search?q=(name=u10*)")
    expect(ui.table_row("u10")).to_have_count(10)


def test_by_keyboard_alone(ui, client):
    client.create("/", "Sales", "organizationalUnit")
    client.create("/Sales", "Kit", "user")
    expect(ui.row("Sales")).to_have_attribute("aria-expanded", "false")

    def keys(*names):
        for name in names:
            ui.page.keyboard.press(name)

    keys("/", "Tab", "End", "ArrowRight")
    expect(ui.row("Kit")).to_be_visible()
    keys("ArrowDown", "Enter")
    ui.expect_title("Kit")
    keys(".")
    expect(ui.page.get_by_role("menuitem").first).to_be_focused()
    keys("ArrowDown", "ArrowDown", "Enter")
    expect(ui.dialog.get_by_role("combobox")).to_be_focused()
    keys("/")
    expect(ui.page.get_by_role("option").first).to_contain_text("Domain root")
    keys("Enter", "Enter")
    expect(ui.row("Kit")).to_have_attribute("aria-level", "2")
    ui.settle()

    edit = ui.main.get_by_role("button", name="Edit Surname")
    edit.press("Enter")
    ui.page.keyboard.type("Marsh\n")
    expect(ui.attribute("surname")).to_contain_text("Marsh")
    expect(edit).to_be_focused()
    assert client.get("/Kit").values("surname") == ["Marsh"]
