import pytest
from playwright.sync_api import expect

from tests.integrations.test_oauth import App
from tests.integrations.test_oauth_documents import app as documented_app  # noqa: F401
from tests.integrations.test_oauth_documents import site  # noqa: F401
from tests.support.dashboard import Tab

pytestmark = pytest.mark.slow


def test_someone_who_is_signed_in_is_led_on_and_never_to_another_site(tab, server):
    for address, arrival in {
        "/login?next=/management/messages%3Flimit%3D10": "/management/messages?limit=10",
        "/login?next=//localhost/": "/",
        "/dashboard": "/",
    }.items():
        tab.page.goto(address)
        expect(tab.main).to_have_attribute("data-loaded", arrival)
        assert tab.page.url == server.url + arrival


def test_consent_starts_from_a_new_agent_for_each_app(tab, owner, alice, receiver):
    def ask():
        tab.go(App(owner, receiver.url).ask(redirect_uri=receiver.url).headers["location"])

    ask()
    tab.page.get_by_label("It acts as").select_option(alice.actor_id)
    expect(tab.page.get_by_label("Name")).to_be_hidden()
    expect(tab.main).not_to_contain_text("Its details come from")
    tab.button("Allow").click()
    tab.page.wait_for_url(f"{receiver.url}?*")
    ask()
    expect(tab.page.get_by_label("It acts as")).to_have_value("")


def test_consent_shows_the_host_of_the_apps_document(frontend, site, documented_app, open_browser):  # noqa: F811
    site.publish()
    page = open_browser(documented_app.owner.server)
    page.goto(documented_app.ask().headers["location"])
    expect(page.get_by_role("main")).to_contain_text(f"Its details come from127.0.0.1:{site.server_port}")


def test_a_password_is_typed_twice_and_the_sign_in_page_says_what_was_done(start_site, open_browser):
    server, password = start_site(), "密码 long enough"
    tab = Tab(open_browser(server), None)
    page = tab.page

    def set_password(first, second):
        page.get_by_label("New password").fill(first)
        page.get_by_label("Repeat the password").fill(second)
        tab.button("Set password").click()

    def sign_in(secret):
        page.get_by_label("Admin secret or password").fill(secret)
        tab.button("Sign in").click()

    page.goto("/management/settings")
    set_password(password, "密码 long enuogh")
    expect(page.get_by_role("alert")).to_contain_text("The two passwords differ")
    set_password(password, password)
    expect(tab.main).to_contain_text("The password is set")
    sign_in("wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the admin secret or the password.")
    sign_in(password)
    expect(tab.main).to_have_attribute("data-loaded", "/management/settings")
    assert "long enough" not in tab.everything_held()

    tab.open_dialog("Remove password")
    tab.button("Remove password").click()
    expect(tab.main).to_contain_text("The password is removed")
    sign_in(server.secret)
    expect(tab.button("Set password")).to_be_visible()
    expect(tab.button("Remove password")).to_have_count(0)
    set_password("x" * 2000, "x" * 2000)
    expect(page.get_by_role("alert")).to_contain_text("too long")
    tab.button("Sign out").click()
    expect(tab.main).to_have_attribute("data-loaded", "/login")
    expect(tab.main).not_to_contain_text("The password is")
