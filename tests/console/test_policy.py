from playwright.sync_api import expect

from ud_proto.api.payloads.sign_in import PolicyRules


def test_a_groups_rules_are_set_refused_and_taken_away(ui, client):
    group = client.create("/", "oncall", "group")
    client.set_policy(group, PolicyRules(lockout_failures=5, lockout_seconds=100))
    ui.row("oncall").click()
    ui.expect_title("oncall")
    ui.tab("Policy")
    ui.press("Change")
    ui.dialog.get_by_label("Fewest characters").fill("500")
    ui.press("Save", ui.dialog)
    expect(ui.dialog.get_by_role("alert")).to_contain_text("from 1 to 128")
    ui.dialog.get_by_label("Fewest characters").fill("16")
    ui.dialog.get_by_label("Maximum password age").fill("90")
    ui.dialog.get_by_label("Require a second factor").select_option("Yes")
    ui.dialog.get_by_label("Failures that lock").fill("")
    ui.confirm("Save")
    expect(ui.table_row("Maximum password age")).to_contain_text("90 days")
    assert client.policies()[1].rules == PolicyRules(
        min_length=16, max_age_seconds=90 * 86_400, require_second_factor=True, lockout_seconds=100
    )
    ui.go("policies")
    expect(ui.table_row("Fewest characters")).to_contain_text(["12", "16"])
    expect(ui.table_row("oncall")).to_be_visible()
