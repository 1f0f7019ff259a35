"""Markup in every name and value stays text, in every view, even at the width of a phone."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

from playwright.sync_api import expect

from tests.console.papers import push

MARKUP = "<img id=planted src=x onerror=alert(1)><b id=planted>\"'&amp;(*)\\"


def test_markup_is_text_everywhere(client, open_tab, tmp_path):
    unit = client.create("/", MARKUP, "organizationalUnit", {"description": MARKUP})
    texts = ["givenName", "surname", "displayName", "description", "email", "Std-title"]
    user = client.create(unit.id, MARKUP, "user", dict.fromkeys(texts, MARKUP))
    group = client.create(
        unit.id, f"{MARKUP} group", "group", {"member": user.id, "Std-handle": "library"}
    )
    client.add(unit.id, "Std-admins", group.id)
    client.create_key(user.id, "read", name=MARKUP)
    dead = client.create(unit.id, f"{MARKUP} dead", "user", {"surname": MARKUP})
    client.delete(dead.id)
    push(client, tmp_path, {MARKUP: {MARKUP: MARKUP}}, MARKUP)
    papers = "/api/collections/library/papers/versions/latest/records"
    record = json.loads(client.request("GET", papers).body)["records"][0]["hash"]
    schema = json.loads(client.request("GET", "/api/schemas").body)[0]["id"]
    client.request("POST", f"/api/schemas/{schema}/labels", {"label": MARKUP})

    ui = open_tab(viewport={"width": 360, "height": 740}, color_scheme="dark").follow_link(client)
    user_tabs = ["attributes", "groups", "credentials", "access", "metadata", "history"]
    for address in [
        *(f"objects/{user.id}/{tab}" for tab in user_tabs),
        *(f"objects/{each.id}" for each in (unit, group, dead)),
        *("people", "groups", f"past/{user.id}?at={quote(datetime.now(UTC).isoformat())}"),
        *("morgue", "audit", f"search?q={quote(MARKUP)}", "records/schemas"),
        *(f"records/collection?name=library/papers&tab={t}" for t in ("Changes", "Versions", "")),
        *(f"records/record?hash={record}", f"records/schema?hash={schema}"),
    ]:
        ui.go(address)
        expect(ui.main.locator(".card").filter(has_text="<img id=planted").first).to_be_visible()
        expect(ui.page.locator("#planted")).to_have_count(0)
        ui.expect_no_sideways_scroll()

    ui.go(f"objects/{user.id}")
    ui.press("Edit Manager")
    ui.pick("Manager", MARKUP, MARKUP)
    ui.save()
    assert client.get(user.id).values("Std-manager") == [user.id]
    ui.press("Tree", ui.page)
    ui.menu(f"{MARKUP} group", "Rename")
    ui.dialog.get_by_label("Name").fill(MARKUP)
    ui.press("Rename", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("<img id=planted")
    expect(ui.page.locator("#planted")).to_have_count(0)


def test_the_browser_itself_refuses_to_parse_markup(ui):
    attempt = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )
    assert ui.page.evaluate(attempt) == "TypeError"
    expect(ui.main).to_be_visible()
    assert "TrustedHTML" in ui.faults.pop()
