import time

import pyotp
import pytest
from playwright.sync_api import expect

from tests.console.browser import origin_of
from tests.sign_in.people import NEW, PASSWORD
from ud_proto.api.payloads.sign_in import PolicyRules


@pytest.fixture
def kit(client):
    user = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.set_password(user, PASSWORD)
    return user


def choose_password(ui, password):
    ui.page.get_by_label("New password").fill(password)
    ui.page.get_by_label("Repeat it").fill(password)
    ui.press("Set password")


def sign_out(ui):
    ui.press("Account: Kit", ui.page)
    ui.page.get_by_role("menuitem", name="Sign out").click()


def recovery_codes(ui):
    dialog = ui.page.get_by_role("dialog", name="Your recovery codes")
    codes = dialog.locator("code").inner_text().split()
    ui.press("Done", dialog)
    return codes


def test_an_invitation_sets_the_password_once(client, kit, ui, open_tab):
    ui.go(f"objects/{kit.id}")
    ui.tab("Credentials")
    ui.press("Invite")
    link, newcomer = ui.dialog.locator("code").inner_text(), open_tab()
    newcomer.page.goto(link)
    choose_password(newcomer, "password1234")
    expect(newcomer.page.get_by_role("alert")).to_contain_text("very common")
    choose_password(newcomer, NEW)
    expect(newcomer.main).to_contain_text("Sign in with it, as kit")
    assert "invitation" not in newcomer.page.url
    newcomer.page.goto(link)
    expect(newcomer.page.get_by_role("alert")).to_contain_text("has been used")
    newcomer.sign_in("kit", NEW)
    newcomer.expect_title("Kit")


def test_a_first_sign_in_changes_the_password_and_adds_an_app(client, kit, ui, open_tab):
    client.set_password(kit, PASSWORD, must_change=True)
    client.set_policy("/", PolicyRules(require_second_factor=True))
    own = open_tab()
    own.page.goto(origin_of(client))
    own.sign_in("kit", PASSWORD)
    own.page.get_by_label("Current password").fill(PASSWORD)
    choose_password(own, NEW)
    expect(own.main).to_contain_text("Your password is changed")
    own.sign_in("kit", NEW)
    own.press("Add an app")
    own.dialog.get_by_label("Current password").fill(NEW)
    own.press("Continue", own.dialog)
    expect(own.page.get_by_role("img", name="QR code")).to_be_visible()
    app = pyotp.TOTP(own.dialog.locator("code").inner_text())
    own.dialog.get_by_label("Code", exact=True).fill(app.now())
    own.press("Confirm", own.dialog)
    codes = recovery_codes(own)
    for code in (app.at(int(time.time()) + 30), codes[0]):
        sign_out(own)
        own.sign_in("kit", NEW)
        own.page.get_by_label("Code").fill(code)
        own.press("Sign in")
        own.expect_title("Kit")

    client.set(kit, "Std-lockedUntil", "2099-01-01T00:00:00Z")
    ui.go(f"objects/{kit.id}")
    ui.tab("Credentials")
    expect(ui.main).to_contain_text("9 left")
    ui.press("Unlock")
    expect(ui.main).not_to_contain_text("Locked out")
    ui.press("Remove all second factors")
    ui.confirm("Remove")
    expect(own.main).to_contain_text("Your session has ended")


def test_a_passkey_is_added_signs_in_and_is_removed(client, kit, open_tab):
    ui = open_tab()
    devtools = ui.context.new_cdp_session(ui.page)
    devtools.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal", "hasUserVerification": True}
    devtools.send(
        "WebAuthn.addVirtualAuthenticator", {"options": options | {"isUserVerified": True}}
    )
    ui.page.goto(origin_of(client).replace("127.0.0.1", "localhost"))
    ui.sign_in("kit", PASSWORD)
    ui.press("Add a passkey")
    ui.dialog.get_by_label("Current password").fill(PASSWORD)
    ui.dialog.get_by_label("Name").fill("<b>Laptop</b>")
    ui.press("Continue", ui.dialog)
    assert len(recovery_codes(ui)) == 10
    assert [(key.name, key.domain) for key in client.sign_in_status(kit).passkeys] == [
        ("<b>Laptop</b>", "localhost")
    ]

    sign_out(ui)
    ui.sign_in("kit", PASSWORD)
    ui.press("Use a passkey")
    ui.press("Remove the passkey <b>Laptop</b>")
    ui.dialog.get_by_label("Current password").fill(PASSWORD)
    ui.confirm("Remove")
    expect(ui.main).not_to_contain_text("Laptop")
    assert client.sign_in_status(kit).passkeys == []
