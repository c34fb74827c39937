import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support.cast import Agent
from tests.support.data import Place
from tests.support.wire import refused


def connect(tab, name):
    tab.open_dialog("Connect an agent")
    tab.dialog.get_by_label("Name", exact=True).fill(name)
    tab.button("Create agent").click()
    return tab.new_token()


def test_an_agent_is_send_only_unless_changed_and_gets_no_collection(tab, owner):
    token = connect(tab.go("/agents"), "Night watch")
    rights = Agent(owner, "http", "", "", "", "", token).describe()
    assert (rights.scopes, rights.allowed_recipient_ids) == (["message.send"], [owner.actor_id])
    assert owner.inspect("collections") == []


@pytest.mark.parametrize("leave", ["close", "reload"])
def test_a_token_appears_once_and_is_then_in_no_page_state_log_list_or_file(tab, owner, site, leave):
    frames = []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    tab.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: frames.append(frame)))
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    token = connect(tab.go("/agents"), "Scout")
    tab.button("Copy the token").click()
    assert tab.page.evaluate("navigator.clipboard.readText()") == token

    if leave == "close":
        tab.submit("Done")
        assert token not in tab.everything_held()
    # A reload is sent the tab's whole state.
    tab.reload()
    expect(tab.dialog).to_have_count(0)
    for path in ("/agents/scout?tab=connections", "/management/submissions", "/management/audit"):
        assert token not in tab.everything_held() + tab.go(path).everything_held()

    [carrier] = [frame for frame in frames if token in frame]
    update = json.loads(carrier[carrier.index("[") :])[1]
    assert not update.get("delta") and [event["name"] for event in update["events"]] == ["_set_value"] * 2
    assert token not in site.log + str([owner.inspect(kind) for kind in ("tokens", "audit", "submissions")])
    assert Place.of(site).files_with(token) == []


def test_a_new_token_has_the_chosen_rights_and_leaves_the_old_one_alone(tab, owner, alice, bob):
    tab.go("/agents/alice").open_dialog("Issue a token")
    expect(tab.dialog).to_contain_text("leaves the old ones as they are")
    tab.dialog.get_by_label("Read memory").check()
    tab.dialog.get_by_label("Chosen ones").check()
    tab.dialog.locator("[name=recipient]").and_(tab.page.get_by_label("bob (@bob)")).check()
    tab.dialog.get_by_label("Expires after").select_option(label="1 week")
    tab.dialog.get_by_text("Collections, files and default recipient").click()
    tab.dialog.get_by_role("group", name="that it may read").get_by_label("@bob").check()
    tab.button("Issue a token").click()

    rights = replace(alice, token=tab.new_token()).describe()
    assert rights.scopes == ["memory.read", "message.send"]
    assert rights.resource_grants.recipient_ids == [bob.actor_id]
    assert rights.resource_grants.memory_read_collection_ids == [bob.collection_id]
    assert owner.inspect("tokens", actor_id=alice.actor_id)[0].expires_at
    assert "message.read" in alice.describe().scopes
    tab.follow("See its connections")
    expect(tab.rows.first).to_contain_text("May write to: @bob · No default recipient · May read: bob")


def test_rotating_and_revoking_say_what_follows_and_then_do_it(tab, alice):
    alice.send(subject="Kept")
    tab.go("/agents/alice", tab="connections").open_dialog("Rotate")
    expect(tab.dialog).to_contain_text("What it has published stays")
    tab.button("Rotate").click()
    rotated = replace(alice, token=tab.new_token())
    tab.submit("Done")
    assert rotated.describe().handle == "alice"
    with refused("UNAUTHENTICATED"):
        alice.describe()

    tab.open_dialog("Revoke")
    expect(tab.dialog).to_contain_text("New calls with this token are refused")
    tab.submit("Revoke")
    with refused("UNAUTHENTICATED"):
        rotated.describe()
    expect(tab.main).to_contain_text("it has no valid token")
    tab.follow("No label", tab.rows.last)
    tab.follow("Send a message")
    expect(tab.main).to_contain_text("Kept")


def test_an_agent_is_disabled_its_backlog_moved_and_it_is_enabled_again(tab, owner, alice, bob):
    owner.in_person().send("alice", subject="Owed", kind="task")
    tab.go("/agents").follow("alice")
    tab.open_dialog("Disable")
    expect(tab.dialog).to_contain_text("What it has published stays")
    tab.submit("Disable")
    with refused("UNAUTHENTICATED"):
        alice.describe()
    expect(tab.go("/management/connections").main).to_contain_text("Agent disabled")
    tab.go("/agents").follow("alice")
    tab.open_dialog("Move backlog")
    expect(tab.dialog.get_by_label("Successor")).to_have_value("")
    tab.dialog.get_by_label("Successor").select_option(label="bob (@bob)")
    tab.submit("Move backlog")
    assert bob.subjects() == ["Owed"]
    tab.button("Enable").click()
    expect(tab.button("Disable")).to_be_visible()
    assert alice.describe().owed_count == 0


def test_each_consumer_shows_its_own_progress(tab, alice, bob):
    bob.send("alice")
    alice.call("receipt.ack", items=[], checkpoint_cursor=alice.feed().next_cursor)
    tab.go("/agents/alice", tab="consumers").open_dialog("Add a reader")
    tab.submit("Add")
    expect(tab.rows).to_have_count(2)
    expect(tab.rows.filter(has_text="at item")).to_contain_text([alice.consumer_id])


@pytest.mark.slow
def test_a_client_identity_is_created_and_listed_apart_from_agents(tab, owner, alice):
    tab.go("/agents").follow("Clients")
    tab.open_dialog("New client")
    tab.dialog.get_by_label("Name", exact=True).fill("Backup script")
    tab.submit("Create")
    tab.open_dialog("Issue a token")
    tab.button("Issue a token").click()
    replace(alice, token=tab.new_token()).send(subject="Backed up")
    expect(tab.go("/agents").rows).to_have_count(1)
    expect(tab.go("/agents", kind="client").rows).to_contain_text(["Backup script"])


@pytest.mark.slow
def test_a_refusal_is_shown_in_the_dialog_and_keeps_what_was_typed(tab, alice):
    tab.go("/agents").open_dialog("Connect an agent")
    tab.dialog.get_by_label("Name", exact=True).fill("Second")
    tab.dialog.get_by_text("Handle and description").click()
    tab.dialog.get_by_label("Handle", exact=True).fill("ALICE")
    tab.button("Create agent").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("alice", ignore_case=True)
    expect(tab.dialog.get_by_label("Name", exact=True)).to_have_value("Second")


@pytest.mark.slow
def test_a_dialog_holds_the_keyboard_and_gives_it_back(tab):
    tab.go("/agents").button("Connect an agent").press("Enter")
    expect(tab.dialog.get_by_label("Name", exact=True)).to_be_focused()
    tab.press("Shift+Tab")
    expect(tab.button("Close")).to_be_focused()
    tab.press("Escape")
    expect(tab.dialog).to_have_count(0)
    expect(tab.button("Connect an agent")).to_be_focused()


@pytest.mark.slow
def test_an_agents_unread_count_is_zero_once_it_has_read(tab, alice, bob):
    sent = bob.send("alice")
    counts = tab.go("/agents", q="alice").rows.locator("[data-kind=number]")
    expect(counts).to_have_text(["1", "0", "0"])
    alice.open(sent)
    expect(counts).to_have_text(["0", "0", "0"])


def test_mail_with_no_recipient_goes_to_you_if_the_form_says_so(tab, owner, alice, bob):
    owner.call("primary_assistant.set", expected_revision=0, actor_id=bob.actor_id)
    tab.go("/agents/alice").open_dialog("Issue a token")
    tab.dialog.get_by_label("Chosen ones").check()
    for actor_id in (owner.actor_id, bob.actor_id):
        tab.dialog.locator(f"[name=recipient][value={actor_id}]").check()
    tab.button("Issue a token").click()
    assert replace(alice, token=tab.new_token()).send().obligations[0].recipient_id == owner.actor_id
