"""The Links card, and how an outside Actor looks."""

import pytest
from playwright.sync_api import expect

from tests.crossing.linked import settle
from tests.support.cast import Owner
from tests.support.dashboard import Tab


@pytest.mark.slow
def test_two_owners_link_their_spaces_write_change_what_is_shared_and_part(open_browser, site):
    home, far = Owner(site), Owner(site)
    alice, bob = home.add("alice"), far.add("bob")
    here, there = (Tab(open_browser(site), owner.space_id).go("/management/settings") for owner in (home, far))

    here.open_dialog("Invite a server")
    here.dialog.get_by_label("Your name for it").fill("far")
    here.dialog.get_by_label("alice (@alice)").check()
    here.button("Make a code").click()
    box = here.dialog.get_by_label("Code", exact=True)
    expect(box).not_to_have_value("")
    code = box.input_value()
    here.submit("Close")
    assert code not in here.everything_held()
    card = here.main.get_by_role("group", name="far")
    expect(card).to_contain_text("Invited")

    there.open_dialog("Join with a code")
    there.dialog.get_by_label("Code", exact=True).fill(code)
    there.dialog.get_by_label("Your name for it").fill("home")
    there.dialog.get_by_label("bob (@bob)").check()
    there.submit("Join")
    expect(card).to_contain_text("bob@far")
    expect(card).to_contain_text("Linked")

    sent = alice.task("bob@far")
    settle(home, far)
    expect(here.open(sent).main).to_contain_text("On its server, not read")
    expect(there.open(bob.mail().items[0]).message).to_contain_text("Outside")
    here.go("/agents", kind="outside").follow("bob@far")
    expect(here.main).to_contain_text("It has no token here.")
    expect(here.button("Disable")).to_have_count(0)

    there.go("/management/settings").open_dialog("Change")
    there.dialog.get_by_label("bob (@bob)").uncheck()
    there.submit("Save")
    settle(home, far)
    assert alice.delivery(sent).status == "failed"

    here.go("/management/settings").open_dialog("Remove link")
    here.submit("Remove link")
    expect(card).to_have_count(0)
    far.call("link.remove", link_id="home")
