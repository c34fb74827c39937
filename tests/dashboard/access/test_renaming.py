import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_an_agent_a_collection_and_a_space_are_renamed_but_never_to_a_taken_name(tab, owner, alice, bob):
    def rename(old, taken, new):
        tab.open_dialog("Rename")
        name = tab.dialog.get_by_label("Name", exact=True)
        expect(name).to_have_value(old)
        name.fill(taken)
        tab.dialog.get_by_label("Description").fill(f"All about {new}")
        tab.button("Save").click()
        expect(tab.dialog.get_by_role("alert")).to_contain_text(f"The name “{taken}” is taken")
        name.fill(new)
        tab.submit("Save")
        expect(tab.main).to_contain_text(f"All about {new}")

    tab.go("/agents/alice")
    rename("alice", "BOB", "<i>评审</i>")
    expect(tab.main.get_by_role("heading", level=1)).to_have_text("<i>评审</i>")
    tab.go(f"/resources/{alice.collection_id}")
    rename("alice", "bob", "Runbook")
    tab.go("/management/settings")
    rename(owner.space.display_name, "Home", "Workshop")
    expect(tab.page.locator(".space-switcher option:checked")).to_have_text("Workshop")
    tab.page.get_by_label("Name of a new Space").fill("workshop")
    tab.button("Create Space").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("is taken")

    expect(tab.go("/management/audit").rows).to_contain_text(
        [
            "Name: Workshop",
            "Name before: alice · Collection: Runbook",
            "Description: All about <i>评审</i> · Name before",
        ]
    )
