import pytest
from playwright.sync_api import expect

from ud_client import Client
from ud_proto.errors import Unauthorized


def test_the_sign_ins_of_everyone_and_of_one_account(ui, client):
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit"})
    client.set_password(kit, "heron quilt anchor")
    with Client(client.url) as own:
        own.login("kit", "heron quilt anchor")
        with pytest.raises(Unauthorized):
            own.login("nobody", "heron quilt anchor")
    ui.go("sign-ins")
    expect(ui.table_row("Kit")).to_contain_text("127.0.0.1 over HTTP")
    ui.page.get_by_role("link", name="Only failures").click()
    expect(ui.table_row("Kit")).to_have_count(0)
    expect(ui.table_row("unknown-login")).to_contain_text("failed")
    ui.go(f"objects/{kit.id}/credentials")
    ui.page.get_by_role("link", name="Show sign-ins").click()
    expect(ui.table_row("signed in")).to_contain_text("Kit")
    expect(ui.table_row("unknown-login")).to_have_count(0)


def test_an_account_shows_its_last_day_and_what_keeps_it_out(client, open_tab):
    times = {
        "Std-lastSignIn": "2020-03-02T00:00:00Z",
        "Std-accountExpires": "2021-01-01T00:00:00Z",
        "Std-accountStarts": "2999-01-01T00:00:00Z",
    }
    kit = client.create("/", "Kit", "user", {"Std-uid": "kit", **times})
    ui = open_tab(timezone_id="America/Los_Angeles").follow_link(client)
    ui.go(f"objects/{kit.id}")
    expect(ui.attribute("Std-lastSignIn")).to_contain_text("2 Mar 2020 (UTC)")
    ui.tab("Credentials")
    for text in ("Not started", "Account expired", "None is set"):
        expect(ui.main).to_contain_text(text)
