from playwright.sync_api import expect

from tests.accounts.company import SSH_KEY
from tests.console.people import add_person, signed_in
from ud_client import Client

PHONE = "Std-telephoneNumber"


def test_an_attribute_is_hidden_and_opened_and_a_user_adds_an_ssh_key(ui, client, open_tab):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit", PHONE: "555 0100"})
    with Client(client.url, client.create_key(kit, "admin").key) as own:
        theirs = open_tab().follow_link(own)
    theirs.go("directory")
    ui.go("schema/attributes?q=Std-disabled")
    expect(ui.table_row("Std-disabled").first).to_contain_text("built in")
    expect(ui.table_row("Std-disabled").first.get_by_role("button")).to_have_count(0)
    ui.go("schema/attributes?q=telephone")
    ui.press(f"Change the access to {PHONE}")
    ui.dialog.get_by_role("checkbox", name="Hidden").check()
    ui.confirm("Save")
    expect(ui.table_row(PHONE)).to_contain_text("hidden")
    theirs.page.reload()
    expect(theirs.attribute(PHONE)).to_contain_text("Hidden")

    ui.press(f"Change the access to {PHONE}")
    ui.pick("Open it to", "Kit", "Kit")
    ui.confirm("Save")
    theirs.page.reload()
    expect(theirs.attribute(PHONE)).to_contain_text("555 0100")
    expect(theirs.attribute(PHONE).get_by_role("button")).to_have_count(0)

    keys = theirs.attribute("Std-sshPublicKey")
    keys.get_by_role("button").click()
    keys.get_by_role("textbox").fill(SSH_KEY)
    theirs.save()
    assert client.attributes(kit)["Std-sshPublicKey"] == [SSH_KEY]


def test_deleting_the_last_admin_asks_again(ui, client):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.set_password(kit, "heron quilt anchor")
    client.grant("admin", kit, "/")
    warning = ui.page.get_by_role("dialog", name="Take away the last admin?")
    ui.menu("Kit", "Delete")
    ui.press("Delete", ui.dialog)
    expect(warning).to_contain_text("last admin who can sign in, /Kit")
    ui.press("Cancel", warning)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("last-admin")
    ui.press("Delete", ui.dialog)
    ui.press("Take away the last admin", warning)
    expect(ui.row("Kit")).to_have_count(0)
    assert client.get(kit).stage == "deleted"


def test_an_attribute_is_made_self_service_under_policies_and_no_longer(ui, client, open_tab):
    add_person(client, "/", "Kit")
    ui.go("policies/attributes")
    ui.press("Let users change one")
    ui.dialog.get_by_label("Attribute").select_option(PHONE)
    ui.press("Continue", ui.dialog)
    expect(ui.dialog.get_by_label("Users can change their own")).to_be_checked()
    ui.confirm("Save")
    own = signed_in(open_tab, client, "kit")
    own.attribute(PHONE).get_by_role("button").click()
    own.attribute(PHONE).get_by_role("textbox").fill("555 0100")
    own.save()
    assert client.attributes("/Kit")[PHONE] == ["555 0100"]

    ui.press(f"Change the access to {PHONE}")
    ui.dialog.get_by_label("Users can change their own").uncheck()
    ui.confirm("Save")
    own.page.reload()
    own.settle()
    expect(own.attribute(PHONE)).to_have_count(0)
