import pytest
from playwright.sync_api import expect

from tests.cli.commands.conftest import shell  # noqa: F401
from tests.cli.joining.conftest import far, machine  # noqa: F401
from tests.support.process import ServerProcess


@pytest.fixture
def server(frontend, tmp_path):
    with ServerProcess(tmp_path / "site", seats="127.0.0.1:0") as own:
        yield own


@pytest.mark.slow
def test_an_agents_page_shows_each_seat_from_its_join_until_its_token_ends(tab, owner, far):  # noqa: F811
    invited = owner.call("agent.invite", display_name="builder")
    tab.go("/agents/builder")
    seats = tab.page.locator("section.card", has=tab.page.get_by_role("heading", name="Seats"))
    expect(tab.page.get_by_text("What it may do")).to_be_visible()
    expect(seats).to_have_count(0)
    far("join", invited.code)
    expect(seats).to_contain_text("127.0.0.1")
    seats.get_by_role("button", name="Revoke").click()
    expect(tab.dialog).to_be_visible()
    tab.submit("Revoke")
    expect(seats).to_have_count(0)
    assert "revoked" in far("whoami", status=1).err
