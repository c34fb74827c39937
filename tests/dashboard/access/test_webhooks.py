import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def test_the_owner_adds_renews_and_removes_a_webhook_and_each_state_is_true(tab, owner, server, alice, bob, receiver):
    card = tab.page.locator("section", has=tab.page.get_by_role("heading", name="Webhooks"))

    def renew(outcome):
        tab.open_dialog("Renew")
        tab.submit("Renew")
        expect(tab.page.get_by_text(outcome)).to_be_visible()

    def arrives(message):
        wait_until(lambda: any(each.json["id"] == message.message_id for each in receiver.received))

    tab.go("/agents/bob").open_dialog("Add a webhook")
    tab.dialog.get_by_label("Address").fill(f"{receiver.url}?key=hunter2")
    tab.button("Make one").click()
    box = tab.dialog.get_by_role("textbox", name="Signing secret")
    expect(box).not_to_have_value("")
    secret, echo = box.input_value(), receiver.echo
    receiver.echo = lambda _: {}
    tab.button("Add").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("did not repeat the challenge")
    receiver.echo = echo
    tab.submit("Add")
    arrives(alice.send("bob"))
    Webhook(secret).verify(receiver.received[0].body, receiver.received[0].headers)
    tab.reload()
    audited = str(owner.inspect("audit"))
    assert secret not in tab.everything_held() + audited + server.log and "hunter2" not in audited

    owner.disable(bob)
    expect(card).to_contain_text("The agent is disabled")
    tab.button("Enable").click()
    expect(card).to_contain_text("Active")
    arrives(alice.send("bob"))

    rotated = owner.call("token.rotate", token_id=bob.token_id)
    expect(card).to_contain_text("Its token is no longer in force")
    meanwhile = alice.send("bob")
    renew("Webhook renewed")
    arrives(meanwhile)

    receiver.answers = [401]
    alice.send("bob")
    expect(card).to_contain_text("Held back")
    receiver.answers, receiver.usual = [500], 410
    alice.send("bob")
    renew("Webhook renewed")
    expect(card).to_contain_text("Stopped")
    expect(card).not_to_contain_text("To be retried")

    receiver.usual = 200
    owner.call("token.rotate", token_id=rotated.token_id, preset="assistant")
    renew("Started anew")
    arrives(alice.send("bob"))
    tab.open_dialog("Remove")
    tab.submit("Remove")
    expect(card).not_to_contain_text(receiver.url)
    assert owner.call("subscription.inspect", actor_id=bob.actor_id).items == []
    expect(tab.go("/management/audit").rows.first).to_contain_text(f"At 127.0.0.1:{receiver.port}")
