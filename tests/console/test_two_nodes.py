from playwright.sync_api import expect

from tests.daemons import eventually
from tests.fabric.fleet import Fleet, converged, view
from tests.fabric.released import OLD_UDD, needs_released, upgrade
from ud_client import with_meta

OU = "organizationalUnit"
SCHEMA = "/Configuration/Schema"


def diverge(a, b):
    """Each node writes while the other is down, so as to cause every kind of repair."""
    with a.client() as one:
        for name in ["Left", "Right", "Closed"]:
            one.create("/", name, OU)
        kit = one.create("/", "Kit", "user")
        one.create("/", "Admins", "group", {"member": kit.id})
        one.create(SCHEMA, "Acme", "schemaNamespace")
        one.create(f"{SCHEMA}/Acme", "visitor", "classDefinition", {"dnPrefix": "CN"})
    converged(a, b)
    b.stop()
    with a.client() as one:
        one.create("/", "Twin", "user")
        one.set("/Kit", "surname", "<b>First</b>")
        one.remove("/Admins", "member", kit.id)
        one.move("/Left", parent="/Right")
        one.delete("/Closed")
        one.delete(f"{SCHEMA}/Acme/visitor")
        one.create(f"{SCHEMA}/Acme", "both", "facetDefinition")
    a.stop()
    with b.start().client() as other:
        other.create("/", "Twin", "user")
        other.set("/Kit", "surname", "Second")
        other.remove("/Admins", "member", kit.id)  # only an add after a later removal wins
        other.add("/Admins", "member", with_meta(kit.id, expiry="2040-01-01T00:00:00Z"))
        other.move("/Right", parent="/Left")
        other.create("/Closed", "Late", "user")
        other.create("/", "Guest", "Acme-visitor")
        other.create(f"{SCHEMA}/Acme", "both", "facetDefinition")
    converged(a.start(), b)


def test_conflicts_are_seen_and_ended(open_tab, tmp_path):
    with Fleet(tmp_path) as fleet:
        a = fleet.found()
        b = fleet.join(a, "dc2")
        diverge(a, b)
        ui = open_tab().follow_link(fleet.enter_context(a.client()))
        ui.row("LostAndFound").click()
        tree = ui.page.get_by_role("treeitem")
        expect(ui.row("Late")).to_contain_text("orphan")
        expect(ui.row("Guest")).to_contain_text("ghost")
        expect(tree.filter(has_text="broken cycle")).to_have_count(1)
        tree.filter(has_text="conflict").press("F2")
        ui.dialog.get_by_label("Name").fill("Other twin")
        ui.confirm("Rename")
        expect(ui.row("Other twin")).to_have_text("Other twin")
        ui.go("schema/quarantine")
        expect(ui.table_row("Acme-both")).to_have_count(1)

        ui.go("journal")
        lost = ui.table_row("<b>First</b>")
        expect(lost).to_contain_text("lost to 'Second'")
        lost.get_by_role("link", name="Kit").click()
        expect(ui.attribute("surname")).to_contain_text("Second")
        alarms = ui.page.get_by_role("banner").get_by_role("status")
        expect(alarms).to_contain_text("1 alarm")
        alarms.get_by_role("link").click()
        expect(ui.table_row("removal-discarded")).to_contain_text("the removal of '/Kit'")
        ui.press("Acknowledge")
        expect(alarms).to_be_empty()

        watch_the_fabric(ui, b)


@needs_released
def test_the_machine_to_upgrade_is_named(open_tab, tmp_path):
    with Fleet(tmp_path, program=OLD_UDD) as fleet:
        a = fleet.found()
        b = fleet.join(a, "dc2")
        upgrade(a)
        eventually(lambda: view(a).peers[0].upgrade_needed)
        ui = open_tab().follow_link(fleet.enter_context(a.client()))
        expect(ui.page.get_by_role("banner").get_by_role("status")).to_contain_text("upgrade dc2")
        ui.go("fabric")
        card = ui.main.locator(".peers")
        expect(card).to_contain_text("another version")
        expect(card).to_contain_text("upgrade dc2")
        upgrade(b)
        expect(card).to_contain_text("in step")
        expect(card).not_to_contain_text("upgrade dc2")


def watch_the_fabric(ui, peer):
    ui.go("fabric")
    card = ui.main.locator(".peers")
    expect(card).to_contain_text("connected")
    expect(card.get_by_text("agree", exact=True)).to_be_visible()
    expect(card.get_by_role("img", name="round-trip")).to_be_visible()
    expect(ui.main.get_by_role("group", name="Machines and links")).to_contain_text("in step")
    ui.tab("Channels")
    expect(ui.table_row("ud/drs").first).to_contain_text("dc2")
    ui.tab("Messages")
    ui.main.get_by_label("Message").fill("<i>hello</i>")
    ui.press("Send")
    expect(ui.table_row("<i>hello</i>")).to_contain_text("delivered")

    ui.tab("Machines")
    peer.stop()
    expect(card).not_to_contain_text("connected")
    peer.start()
    ui.press("Redial dc2")
    expect(card).to_contain_text("connected")
    ui.press("Invite")
    ui.dialog.get_by_label("Machine name").fill("dc3")
    ui.confirm("Make a ticket")
    expect(ui.dialog.locator(".secret")).to_contain_text("udt1")
    expect(ui.dialog).to_contain_text("password")
