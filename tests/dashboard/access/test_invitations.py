import json

import pytest
from playwright.sync_api import expect

from tests.support import forking
from tests.support.process import environment
from tests.support.wire import refused


def line_in(tab):
    box = tab.dialog.get_by_role("textbox", name="Line to run", exact=True)
    expect(box).not_to_have_value("")
    return box.input_value()


@pytest.mark.slow
def test_the_line_connects_an_agent_and_brings_its_next_token_unless_it_is_withdrawn(tab, owner, site, tmp_path):
    def there(line):
        words = [forking.WAYPOST, *line.rpartition("waypost ")[2].split(), "--json"]
        return forking.run(words, env=environment(config_dir=tmp_path), text=True)

    tab.go("/agents").open_dialog("Connect an agent")
    tab.dialog.get_by_label("Name", exact=True).fill("Scout")
    tab.button("Create agent").click()
    line, token = line_in(tab), tab.new_token()
    expect(tab.dialog).to_contain_text("No other machine can use this line")
    assert json.loads(there(line).stdout)["handle"] == "scout"
    expect(tab.dialog).to_contain_text("First call seen")
    with refused("UNAUTHENTICATED"), site.agent(token) as by_hand:
        by_hand.describe()
    tab.submit("Done")
    expect(tab.main).not_to_contain_text("Open invitations")

    def rotate():
        tab.go("/agents/scout", tab="connections").open_dialog("Change rights")
        tab.dialog.get_by_label("Read its mail").check()
        tab.dialog.get_by_label("Keep the old token").check()
        tab.button("Change rights").click()
        return line_in(tab)

    mislaid = rotate()
    tab.reload()
    assert mislaid.split()[-1] not in tab.everything_held()
    tab.go("/agents").open_dialog("Withdraw")
    tab.submit("Withdraw")
    expect(tab.main).not_to_contain_text("Open invitations")
    assert "was withdrawn" in there(mislaid).stderr
    assert json.loads(there("waypost whoami").stdout)["scopes"] == ["message.send"]

    assert "message.read" in json.loads(there(rotate()).stdout)["scopes"]
    assert len(owner.call("actor.get", actor_id="scout").tokens) == 1
