"""The Privacy page shows what is stored and nothing else, and the audit log says what each edit changed."""

import pytest
from playwright.sync_api import expect

from tests.support.wire import refused


def rules(owner):
    return [(rule.kind, rule.value, getattr(rule, "action", None)) for rule in owner.call("privacy.get").rules]


def standing(tab):
    return tab.main.locator("section header .badge")


def test_each_rule_is_saved_as_it_is_made_with_an_action_of_its_own(tab, owner, alice):
    page = tab.go("/management/privacy").page
    expect(standing(tab)).to_have_text("Off")
    page.get_by_label("On a match: Email addresses").select_option(label="Redact it")
    expect(standing(tab)).to_have_text("On")

    tab.open_dialog("Add a rule")
    tab.dialog.get_by_label("Kind of rule").select_option(label="Pattern")
    tab.dialog.get_by_label("On a match").select_option(label="Refuse the message")
    tab.dialog.get_by_label("Text, pattern or key").fill(" ")
    tab.button("Add").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Give the text")
    tab.dialog.get_by_label("Text, pattern or key").fill("order-(")
    tab.button("Add").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("not a valid pattern")
    tab.dialog.get_by_label("Text, pattern or key").fill(r"order-\d+")
    tab.dialog.get_by_label("Try a text").fill("see order-7")
    expect(tab.dialog.get_by_role("status")).to_contain_text("This would be refused")
    assert rules(owner) == [("email", None, "redact")]
    tab.submit("Add")
    assert rules(owner) == [("email", None, "redact"), ("regex", r"order-\d+", "block")]

    assert alice.get(alice.send(text="bob@example.com")).body.text == "[REDACTED]"
    with refused("PRIVACY_BLOCKED"):
        alice.send(text="order-7")
    expect(tab.rows).to_contain_text(["Pattern 2 ×1", "Email addresses ×1"])
    assert "bob@example.com" not in tab.everything_held()

    tab.go("/management/audit", type="privacy.set")
    expect(tab.rows).to_contain_text(["Added: Pattern 2 (Refuse the message)", "Turned on · Added: Email addresses"])
    expect(tab.rows.first).to_contain_text("The dashboardSigned in 20")
    assert "order-" not in tab.everything_held()


@pytest.mark.slow
def test_an_unsaved_rule_never_looks_live_and_an_edit_keeps_what_was_set_elsewhere(tab, owner):
    page = tab.go("/management/privacy").page
    tab.open_dialog("Add a rule")
    tab.dialog.get_by_label("Text, pattern or key").fill("swordfish")
    expect(tab.reload().dialog).to_have_count(0)
    expect(standing(tab)).to_have_text("Off")
    assert "swordfish" not in tab.everything_held()

    owner.set_privacy("phone", mode="block")
    page.get_by_label("On a match: Keys and tokens").select_option(label="Redact it")
    expect(page.get_by_label("On a match: Keys and tokens")).to_have_value("redact")
    expect(page.get_by_label("On a match: Phone numbers")).to_have_value("block")
    tab.button("Turn off").dblclick()
    expect(tab.main).to_contain_text("nothing is checked")
    assert rules(owner) == [("phone", None, None), ("credential", None, "redact")]


@pytest.mark.slow
def test_a_disabled_agent_stays_chosen_and_rules_for_nobody_are_not_on(tab, owner, alice, bob):
    owner.set_privacy("email", all_agents=False)
    expect(standing(tab.go("/management/privacy"))).to_have_text("Applies to nobody")
    tab.open_dialog("Change")
    tab.button("Save").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Tick at least one")

    owner.set_privacy("email", all_agents=False, actor_ids=[alice.actor_id])
    tab.dialog.get_by_label("bob (@bob)").check()
    tab.button("Save").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("changed elsewhere")

    owner.call("actor.disable", actor_id=alice.actor_id)
    tab.go("/management/privacy").open_dialog("Change")
    expect(tab.dialog.get_by_label("alice (@alice), disabled")).to_be_checked()
    tab.dialog.get_by_label("bob (@bob)").check()
    tab.submit("Save")
    assert set(owner.call("privacy.get").actor_ids) == {alice.actor_id, bob.actor_id}
    expect(standing(tab)).to_have_text("On")
    expect(tab.go("/management/audit").rows.first).to_contain_text("For @alice, @bob")
