from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.integrations.test_oauth import App
from tests.support.cast import Owner
from tests.support.markers import traces_of
from tests.support.wire import refused

pytestmark = pytest.mark.slow


def rights_of(agent):
    [row] = agent.owner.inspect("tokens", actor_id=agent.actor_id, state="active")
    return row.scopes, vars(row.resource_grants), row.default_recipient_id, row.expires_at, row.label


def test_changing_rights_starts_from_the_present_ones_and_replaces_the_token(tab, owner, server, alice, bob):
    scout, gone = owner.add("scout", "report"), owner.add("gone")
    owner.revoke(scout)
    scout = owner.token_for(
        scout,
        ["message.send", "memory.read"],
        recipient_ids=[bob.actor_id, gone.actor_id],
        memory_read_collection_ids=[bob.collection_id],
        blob_reference_ids=[alice.upload(b"notes", filename="notes.txt").blob_id],
        default_recipient_id=bob.actor_id,
        expires_at="2999-01-01T00:00:00Z",
    )
    owner.call("token.label", token_id=scout.token_id, label="Laptop")
    owner.disable(gone)
    _, grants, *others = rights_of(scout)

    tab.go("/agents/scout", tab="connections")
    expect(tab.rows.first).to_contain_text("Writes to @bob by default · May read: bob · May attach: notes.txt")
    expect(tab.rows.first).not_to_contain_text("tok_")
    tab.open_dialog("Change rights")
    tab.dialog.get_by_label("Read its mail").check()
    tab.button("Change rights").dblclick()
    reader = replace(scout, token=tab.new_token())
    expect(tab.dialog).to_contain_text("The old token has ended.")
    expect(tab.dialog).to_contain_text("on the machine where @scout runs")
    assert reader.open(bob.send("scout")).subject == "Plan"
    scopes, new_grants, *new_others = rights_of(scout)
    assert scopes == ["memory.read", "message.read", "message.send", "receipt.write"] and new_others == others
    assert {name: set(ids) for name, ids in new_grants.items()} == {name: set(ids) for name, ids in grants.items()}
    with refused("UNAUTHENTICATED"):
        scout.describe()
    tab.submit("Done")

    tab.open_dialog("Change rights")
    tab.button("Report only").click()
    expect(tab.dialog.get_by_label("Read its mail")).not_to_be_checked()
    tab.dialog.get_by_label("Keep the old token").check()
    tab.button("Change rights").click()
    expect(tab.dialog).to_contain_text("The old token works")
    assert "message.read" in reader.describe().scopes
    tab.submit("Done")

    # The new token was never taken up. Ending it at once must also end the one that is in use.
    tab.open_dialog("Rotate")
    tab.button("Rotate").click()
    expect(tab.dialog).to_contain_text("The old token has ended.")
    assert rights_of(scout)[:3] == (["message.send"], {name: [] for name in grants}, owner.actor_id)


def test_one_of_several_tokens_is_labelled_and_picked(tab, owner, alice):
    tab.go("/agents/alice", tab="connections").open_dialog("Label")
    tab.dialog.get_by_label("Label").fill("<b>工作电脑</b>")
    tab.submit("Save")
    tab.open_dialog("Issue a token")
    tab.dialog.get_by_label("Label").fill("Nightly job")
    tab.button("Issue a token").click()
    tab.submit("Done")
    expect(tab.rows).to_contain_text(["Nightly job", "<b>工作电脑</b>"])
    tab.open_dialog("Change rights")
    expect(tab.dialog.get_by_label("Read its mail")).not_to_be_checked()
    tab.dialog.get_by_label("Which token").select_option(alice.token_id)
    expect(tab.dialog.get_by_label("Read its mail")).to_be_checked()
    expect(tab.go("/management/audit").main).to_contain_text("Label: <b>工作电脑</b>")


def test_a_leaked_value_finds_its_token_in_another_space_and_is_kept_nowhere(tab, server):
    other = Owner(server)
    other.add("bystander")
    app = App(other)
    leaked = app.connect()
    app.refresh(leaked)
    heard = []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: heard.append(frame)))
    tab.page.on("request", lambda request: heard.append(request.url))

    def find(value):
        tab.dialog.get_by_label("The token's value").fill(value)
        tab.button("Find").click()

    tab.go("/management/connections").open_dialog("Find a token")
    for value, refusal in ((leaked["access_token"][:-1], "one whole token"), ("wp_" + "0" * 64, "knows no token")):
        find(value)
        expect(tab.dialog.get_by_role("alert")).to_contain_text(refusal)
    find(f"Authorization: Bearer {leaked['access_token']} ")
    expect(tab.rows).to_contain_text(["App at app.test: Cloud assistant"])
    expect(tab.rows.get_by_role("button")).to_have_text(["Label", "Revoke"])
    tab.open_dialog("Revoke")
    tab.submit("Revoke")
    assert not app.works(leaked)

    tab.reload()
    seen = tab.everything_held() + tab.page.url + "".join(heard) + str(other.inspect("audit"))
    assert leaked["access_token"][3:-1] not in seen + server.log
    assert traces_of(leaked["access_token"][3:-1], server) == []
    assert other.call("token.find", token=leaked["refresh_token"]).space_id == other.space_id


def test_readers_and_refused_rights_are_told_in_words(tab, owner, alice, bob):
    owner.call("token.label", token_id=alice.token_id, label="Laptop")
    owner.consumer_for(alice, filter={"producer_ids": [bob.actor_id]})
    tab.go("/agents/alice").open_dialog("Issue a token")
    readers = ["1. Its own mail · Laptop", "2. Its own mail · Only from one sender"]
    expect(tab.dialog.locator("[name=consumer_id] option")).to_have_text(readers)

    tab.dialog.get_by_role("radio", name="Chosen ones").check()
    tab.button("Issue a token").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Tick at least one")
    tab.dialog.get_by_role("radio", name="Everyone").check()
    tab.dialog.get_by_text("Collections, files and default recipient").click()
    for typed, said in (("计划.txt", "The list of file ids is not valid"), ("plan", "“plan” is not the id of a")):
        tab.dialog.locator("[name=blob_ids]").fill(typed)
        tab.button("Issue a token").click()
        expect(tab.dialog.get_by_role("alert")).to_contain_text(said)

    expect(tab.go("/management/consumers").main).to_contain_text("Only from one sender")
    expect(tab.main).not_to_contain_text("producer_ids")
