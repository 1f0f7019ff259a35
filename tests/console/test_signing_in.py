from playwright.sync_api import expect

from tests.console.browser import origin_of
from tests.daemons import Udd


def test_the_printed_link_works_once_and_leaves_the_address(open_tab):
    with Udd() as daemon:
        link = daemon.output.partition("Console: ")[2].split()[0]
        first, second = open_tab(), open_tab()
        first.page.goto(link)
        first.expect_title("Home")
        assert "link=" not in first.page.url
        second.page.goto(link)
        expect(second.page.get_by_role("alert")).to_contain_text("the link has been used")

        token = first.page.evaluate("localStorage['ud-token']")
        first.press("Account: Admin", first.page)
        first.page.get_by_role("menuitem", name="Sign out").click()
        expect(first.page.get_by_label("Password")).to_be_visible()
        with daemon.client() as client:
            client.token = token
            assert client.request("GET", "/api/root").status == 401


def test_a_user_without_rights_sees_their_entry_and_changes_their_credentials(client, open_tab):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    other = client.create("/", "Other", "user")
    client.set_password(kit, "first heron quilt")
    ui = open_tab()
    ui.page.goto(origin_of(client))
    ui.sign_in("kit", "wrong")
    expect(ui.page.get_by_role("alert")).to_contain_text("unauthorized")
    ui.sign_in("kit", "first heron quilt")
    ui.expect_title("Kit")
    ui.go("directory")
    expect(ui.page.get_by_role("treeitem")).to_have_text(["Kit"])
    sections = ui.page.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(sections).to_have_text(["Home", "Directory", "Records"])
    expect(ui.attribute("surname")).to_contain_text("Not set")
    for tab in ["Groups", "Access", "Metadata", "Credentials"]:
        ui.tab(tab)

    ui.press("New key")
    ui.confirm("Create")
    assert ui.dialog.locator("code").inner_text().startswith("ul_")
    ui.press("Done", ui.dialog)
    ui.press("Revoke")
    ui.confirm("Revoke")
    assert client.keys(kit) == []

    ui.press("Change password")
    ui.dialog.get_by_label("Current password").fill("first heron quilt")
    ui.dialog.get_by_label("New password").fill("second heron quilt")
    ui.dialog.get_by_label("Repeat it").fill("second heron quilt")
    ui.press("Set password", ui.dialog)
    expect(ui.main).to_contain_text("Your password is changed")
    ui.sign_in("kit", "second heron quilt")
    ui.expect_title("Kit")
    ui.go(f"objects/{other.id}")
    expect(ui.main).to_contain_text("It does not exist, or you may not read it")

    client.set(kit, "Std-disabled", True)
    expect(ui.main).to_contain_text("Your session has ended")


def test_a_delegate_starts_at_its_grant(client, open_tab):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.set_password(kit, "secret heron quilt")
    client.create("/", "Sales", "organizationalUnit", {"Std-writers": kit.id})
    ui = open_tab()
    ui.page.goto(origin_of(client))
    ui.sign_in("kit", "secret heron quilt")
    expect(ui.page.get_by_role("treeitem")).to_have_text(["Kit", "Sales"])
    ui.menu("Sales", "New object inside")
    ui.dialog.get_by_label("Name").fill("Lee")
    ui.confirm("Create")
    ui.expect_title("Lee")
    ui.press("Edit Manager")
    ui.pick("Manager", "ki", "Kit")
    ui.save()
    assert client.get("/Sales/Lee").values("Std-manager") == [kit.id]


def test_a_bare_node_without_authentication_opens_at_once_and_keeps_a_theme(open_tab):
    with Udd(None, "--no-auth", "--bare") as daemon:
        ui = open_tab(color_scheme="light")
        ui.page.goto(daemon.url)
        ui.go("directory")
        ui.press("New")
        ui.dialog.get_by_label("Name").fill("Kit")
        ui.confirm("Create")
        ui.expect_title("Kit")
        ui.go("search?q=ki")
        expect(ui.table_row("Kit")).to_be_visible()
        ui.press("Account: Admin", ui.page)
        ui.page.get_by_role("menuitem", name="dark theme").click()
        ui.page.reload()
        expect(ui.page.locator("html")).to_have_css("color-scheme", "dark")
