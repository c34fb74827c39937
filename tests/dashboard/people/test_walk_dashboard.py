"""Every page, section, dialog and handler, driven over a tab's socket with whatever a browser could send."""

import importlib
import inspect
import json
import pkgutil
import re
import uuid

import pytest
import reflex as rx
from reflex_base.registry import RegistrationContext

from tests.dashboard.people.world import NEEDLE, PRIVATE, SHARED, World
from tests.dashboard.sockets import HYDRATE, Tab, cookie_of
from waypost import pages
from waypost.contract.invitations.inviting import INVITATION_PAGE
from waypost.state.frame import DialogState, Frame
from waypost.state.page import PAGE_ROLES, PageState
from waypost.state.roles import DECLARED

for _module in pkgutil.walk_packages(pages.__path__, f"{pages.__name__}."):
    importlib.import_module(_module.name)

# They show nothing of any Space, and are for those who are not signed in too.
PUBLIC_PAGES = {"/login", "/dashboard", INVITATION_PAGE}
PAGES = {options["route"]: options.get("on_load") for _, options in RegistrationContext.get().decorated_pages}
REFUSALS = ("Only an owner of this Space may", "Only the server's admin may")


def below(state):
    for child in sorted(state.get_substates(), key=lambda each: each.__name__):
        yield child
        yield from below(child)


STATES = [state for state in below(rx.State) if state.__module__.startswith("waypost.")]


class Walker(Tab):
    def do(self, address, state, handler, payload):
        """Run a handler, and return what the tab is told of it."""
        start, end = len(self.heard), uuid.uuid4().hex
        self.send(f"{state.get_full_name()}.{handler}", address, **payload)
        # This one is answered after all that the handler caused, with a redirect that holds the word.
        self.send(f"{Frame.get_full_name()}.search", address, form={"q": end})
        last = self.hear(end)
        return self.heard[start:].removesuffix(last)


def loading(address, route, state_name=None):
    _, (_, own_state) = PAGES[route].args
    return address, PageState, "load", {"route": route, "state_name": state_name or json.loads(str(own_state))}


def addresses(world, route):
    ids = world.ids
    records = {
        "/messages/[id]": [ids["message_id"], world.own.message_id, world.own_task.message_id, world.done.message_id],
        "/resources/[id]": [ids["collection_id"], world.shared_notes],
        "/agents/[id]": [ids["actor_id"], world.retired.actor_id],
    }
    queries = {
        "/": ["tab=agents", f"q={NEEDLE}", f"m={ids['message_id']}", f"m={world.own.message_id}"],
        "/resources": ["tab=room", "tab=files", f"tab=files&q={NEEDLE}", f"tab=notes&q={NEEDLE}"],
        "/resources/[id]": ["tab=sharing", "tab=revisions", "base=0"],
    }
    paths = [route.replace("[id]", each) for each in records[route]] if "[" in route else [route]
    return [f"{path}?space={ids['space_id']}&{query}" for path in paths for query in ["", *queries.get(route, [])]]


def payload_for(world, handler):
    ids = world.ids
    form = {name: value for name, value in ids.items() if name != "token"}
    form |= {"name": "walked", "role": "owner", "q": NEEDLE, "view": "agents", "deed": "archive", "through": "999999"}
    draft = {"author": world.member.actor_id, "kind": "reply", "name": "n", "request_id": "r", "press": "p"}
    draft["fields"] = [["message_id", ids["message_id"]], ["text", "walked"], ["blob_id", ids["blob_id"]]]
    known = {"fields": form, "form": form, "draft": draft, "by": 1, "is_hidden": False, "utc_offset": "+00:00"}
    return {name: known.get(name, ids.get(name, "")) for name in list(inspect.signature(handler.fn).parameters)[1:]}


def test_every_page_and_state_declares_a_role():
    assert set(PAGES) - set(PAGE_ROLES) == PUBLIC_PAGES
    assert [state.__name__ for state in STATES if state not in DECLARED] == []


def test_a_member_opens_her_own_pages_and_is_refused_the_rest(world):
    with Walker(world.server, world.member.cookie) as tab:
        tab.send(HYDRATE)
        for route, role in PAGE_ROLES.items():
            tab.do(*loading("/", "/"))
            first, *_ = [tab.do(*loading(address, route)) for address in addresses(world, route)]
            assert any(refusal in first for refusal in REFUSALS) == (role != "member"), route
    assert SHARED in tab.heard
    assert PRIVATE not in tab.heard


@pytest.mark.slow
def test_the_same_pages_show_the_markers_to_the_admin(world):
    """So the walk would see a leak."""
    for route in ("/", "/tasks", "/messages/[id]", "/resources", "/resources/[id]", "/agents", "/management/messages"):
        with Walker(world.server, cookie_of(world.server)) as tab:
            told = tab.do(*loading(addresses(world, route)[0], route))
        # The list of Spaces holds one.
        assert told.count(PRIVATE) > 1, route


def events(world):
    """(address, state, handler, payload) for every page, for each state as a page and as a dialog, and each handler."""
    ids = world.ids
    inbox = f"/?space={ids['space_id']}"
    subjects = [[ids[name], "cancel", ids["message_id"]] for name in ("obligation_id", "blob_id", "actor_id")]
    subjects += [
        [ids[name], ids["message_id"]] for name in ("collection_id", "token_id", "submission_id", "channel_id")
    ]
    for route in PAGE_ROLES:
        yield from (loading(address, route) for address in addresses(world, route))
    for state in STATES:
        if issubclass(state, Frame):
            # The browser names the state that a page loads, and the one that a dialog opens.
            yield loading(f"/{ids['message_id']}?space={ids['space_id']}", "/", state.get_name())
            yield loading(inbox, "/")
            for subject in subjects if issubclass(state, DialogState) else subjects[:1]:
                yield inbox, Frame, "open_dialog", {"name": state.get_name(), "subject": subject}
        for name, handler in state.event_handlers.items():
            if name != "sign_out":
                yield loading(inbox, "/")
                yield inbox, state, name, payload_for(world, handler)


def changed_by(told):
    """The dashboard's vars in these frames, but for the language, which Reflex sends again with each new address."""
    updates = [json.loads(frame)[1] for frame in re.split(r"2?42/_event,", told) if frame.startswith("[")]
    deltas = [values for update in updates for state, values in update.get("delta", {}).items() if "waypost" in state]
    return {name for values in deltas for name in values if not name.startswith("language")}


@pytest.mark.slow
@pytest.mark.parametrize("who", ["member", "stranger"])
def test_no_page_dialog_or_handler_gives_away_or_changes_what_is_not_hers(start_site, who):
    world = World(start_site(send_limit_per_hour=0))
    person, markers = world.walker(who)
    audit_before, ran = world.admin.inspect("audit"), set()
    with Walker(world.server, person.cookie) as tab:
        tab.send(HYDRATE)
        for address, state, handler, payload in events(world):
            if changed_by(tab.do(address, state, handler, payload)):
                ran.add(DECLARED[state])
        tab.do(*loading(f"/?space={world.admin.space_id}", "/"))
        world.bob.send("alice", subject=PRIVATE)
        world.alice.send("dana", subject="Pushed")
        if who == "member":
            tab.hear("Pushed")
        tab.send(HYDRATE)
        tab.do("/", Frame, "tick", {})
    assert [marker for marker in markers if marker in tab.heard] == []
    # The stranger's tab falls back to her own Space, where she is an owner.
    assert ran == ({"member"} if who == "member" else {"member", "owner"})
    changes = {entry.operation for entry in world.admin.inspect("audit") if entry not in audit_before}
    assert changes <= {"sign_in_link.create"}


@pytest.mark.slow
def test_a_removed_person_is_sent_to_sign_in_whatever_she_asks(world):
    asked = list({str(event): event for event in events(world)}.values())
    # A socket that is not signed in may say only so much.
    for start in range(0, len(asked), 200):
        with Tab(world.server, world.removed.cookie) as tab:
            for address, state, handler, payload in asked[start : start + 200]:
                tab.send(f"{state.get_full_name()}.{handler}", address, **payload)
                assert "/login" in tab.hear("_redirect")
        assert [marker for marker in (PRIVATE, SHARED) if marker in tab.heard] == []
