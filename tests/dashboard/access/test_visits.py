"""What a tab tells the server about itself holds whichever address it was opened at."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.relay import LINE_FAULTS
from tests.support.cast import Owner
from tests.support.dashboard import Tab


@pytest.mark.slow
def test_a_page_with_an_id_knows_the_zone_and_stays_live_after_a_reload_or_a_restart(start_site, open_browser, faults):
    faults.allow(LINE_FAULTS)
    site = start_site()
    owner = Owner(site)
    alice = owner.add("alice")
    owner.token_for(alice, expires_at="2099-01-01T00:00:00Z")
    local = "2099-01-01 05:45"
    tab = Tab(open_browser(site, timezone_id="Asia/Kathmandu"), owner.space_id).go("/agents/alice", tab="connections")
    expect(tab.rows.first).to_contain_text(local)

    tab.open_dialog("Rename")
    tab.reload()
    expect(tab.dialog).to_have_count(0)
    owner.token_for(alice)
    expect(tab.rows).to_have_count(3)

    site.restart()
    owner.token_for(alice)
    expect(tab.rows).to_have_count(4, timeout=60_000)
    expect(tab.main).to_contain_text(local)
