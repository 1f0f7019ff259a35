import json

from playwright.sync_api import expect

from tests.console.papers import push
from tests.daemons import eventually


def define(ui, kind, noun, name, *ticked):
    ui.go(f"schema/{kind}")
    ui.press(f"New {noun}")
    ui.dialog.get_by_label("Namespace", exact=True).fill("Acme")
    ui.dialog.get_by_label("Name", exact=True).fill(name)
    for choice in ticked:
        ui.dialog.get_by_role("checkbox", name=choice, exact=True).check()
    ui.confirm("Define")
    expect(ui.main.get_by_role("link", name=f"Acme-{name}", exact=True)).to_be_visible()


def test_each_kind_of_definition_is_made_without_a_guid(ui, client):
    define(ui, "attributes", "attribute", "badge", "Holds many values")
    define(ui, "facets", "facet", "badged", "Acme-badge", "Acme-badge is required")
    define(ui, "classes", "class", "visitor", "Acme-badged")
    define(ui, "extensions", "extension", "onUser", "Acme-badged")
    client.create("/", "Guest", "Acme-visitor", {"Acme-badge": ["red", "blue"]})
    client.create("/", "Kit", "user", {"Acme-badge": "green"})
    ui.go("schema/facets")
    expect(ui.table_row("Acme-badged").filter(has_not_text="Facet")).to_contain_text(
        "Acme-badge (required)"
    )
    ui.press("Delete Acme-badged")
    ui.press("Delete", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("definition-in-use")


def test_storage_rotates_and_rebuilds(ui, client):
    ui.go("storage")
    expect(ui.table_row("wal-1")).to_contain_text("active log")
    ui.press("Rotate")
    expect(ui.table_row("wal-2")).to_contain_text("active log")
    ui.press("Rebuild")
    expect(ui.table_row("snap-2")).to_be_visible()
    expect(ui.table_row("wal-1")).to_have_count(0)


def test_a_records_diff_shows_a_change_of_privacy(ui, client, tmp_path):
    client.create("/", "Library", "group", {"Std-handle": "library"})
    for private in (), ["moved"]:
        push(client, tmp_path, {"kept": {"year": 1}, "moved": {"year": 2}}, private=private)
    ui.go("search?q=library/papers")
    ui.main.get_by_role("link", name="library/papers").click()
    ui.tab("Versions")
    ui.main.get_by_role("link", name="v1.1.0").click()
    expect(ui.table_row("moved")).to_contain_text("made private")


def test_records_from_a_collection_to_a_label(ui, client, tmp_path):
    client.create("/", "Library", "group", {"Std-handle": "library"})
    push(client, tmp_path, {"kept": {"year": 1}, "edited": {"year": 2}, "gone": {"year": 3}})
    push(client, tmp_path, {"kept": {"year": 1}, "edited": {"year": 20}, "new": {"year": 4}})
    ui.go("records")
    ui.main.get_by_role("link", name="library/papers").click()
    ui.tab("Versions")
    ui.main.get_by_role("link", name="v1.1.0").click()
    expect(ui.table_row("gone")).to_contain_text("removed")
    ui.main.get_by_text("Show the changed fields").click()
    expect(ui.main.locator("del, ins")).to_have_text(["− year: 2", "+ year: 20"])
    ui.main.locator(".tabs").get_by_text("Records").click()
    ui.main.get_by_role("link", name="kept").click()
    ui.expect_title("kept")
    expect(ui.table_row("library/papers")).to_have_count(2)

    ui.go("records/schemas?q=Paper")
    ui.table_row("year").get_by_role("link").click()
    ui.press("Add a label")
    ui.dialog.get_by_label("Label").fill("schema.org/Article")
    ui.confirm("Add")
    ui.main.get_by_role("link", name="schema.org/Article").click()
    ui.table_row("year").get_by_role("link").first.click()
    ui.press("Remove the label schema.org/Article")
    eventually(lambda: json.loads(client.request("GET", "/api/schemas").body)[0]["labels"] == [])
