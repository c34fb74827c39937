"""Every operation, called by a member, by another Space's owner and by a removed person."""

import io
import zipfile

import pytest

from tests.dashboard.people.world import NEEDLE, PRIVATE, SHARED
from tests.support.probes import probes
from tests.support.wire import OPERATIONS, decode
from waypost.contract.operations.operation import ROLES
from waypost.contract.owner.inspection import InspectKind

# Values for the required fields that are no ids. A new one fails the walk until it is here.
VALUES = {
    **dict.fromkeys(("display_name", "scope", "handle", "reason", "text", "archive_id", "name"), "walked"),
    **dict.fromkeys(("expected_revision", "from_revision"), 0),
    **dict.fromkeys(("enabled", "all_agents"), False),
    **{"to_revision": 1, "through": 10**9, "query": NEEDLE, "view": "inbox", "mode": "redact", "role": "owner"},
    **{"scopes": ["space.observe"], "kind": "user", "subscription_id": "sub_none"},
    **{"link_id": "lnk_none", "code": "wpl_none"},
    **{"confirm_name": "not its name", "older_than_seconds": 365 * 86400},
    **{"secret": "whsec_" + "A" * 32, "event_types": ["waypost.message.committed.v1"]},
}
# Only the dashboard calls those without a route, and the walk of its handlers covers them.
ROUTED = {name: operation for name, operation in OPERATIONS.items() if operation.routes}


def calls(ids):
    """(operation, route, fields) for each way of asking for the things with these ids."""
    values = VALUES | ids | {"actor_ids": [ids["actor_id"]], "message_ids": [ids["message_id"]]}
    values |= {"source_actor_id": ids["actor_id"], "to_actor_id": ids["actor_id"], "url": "json://127.0.0.1:1/"}
    variants = {
        "inspect": [{"kind": kind} for kind in InspectKind.__args__],
        "conversation.list": [{"view": view, "query": query} for view in ("inbox", "sent") for query in (None, NEEDLE)],
        "inbox.mark_read": [{"thread_ids": [ids["thread_id"]]}],
        "inbox.archive": [{"thread_ids": [ids["thread_id"]]}],
        "inbox.unarchive": [{"thread_ids": [ids["thread_id"]]}],
        "erase": [{"message_id": ids["message_id"]}],
        "erase.preview": [{"ids": [ids["message_id"]]}, {"query": NEEDLE}],
        "subscription.add": [{"url": ids["url"]}],
        **{name: [{"display_name": "walked"}] for name in ("space.edit", "actor.edit", "collection.edit")},
        "oauth.allow": [{"display_name": "walked"}],
    }
    for name, operation in ROUTED.items():
        for route in operation.routes if operation.for_owner else []:
            required = {
                field: values[field] for field, about in operation.request.model_fields.items() if about.is_required()
            }
            in_space = {"space_id": ids["space_id"]} if "{space_id}" in route else {}
            yield from ((name, route, required | in_space | more) for more in variants.get(name, [{}]))
    searches = [("mail.list", {"box": "all"}), ("mail.list", {"query": NEEDLE}), ("memory.search", {"query": NEEDLE})]
    for name, fields in [*probes(ids), *searches, ("obligation.list", {"side": "claimable"})]:
        yield name, None, fields | {"space_id": ids["space_id"]}


def said(answer):
    if answer.headers["content-type"] != "application/zip":
        return f"{answer.headers} {answer.text}"
    archive = zipfile.ZipFile(io.BytesIO(answer.content))
    return " ".join(archive.read(name).decode() for name in archive.namelist())


def content(answer):
    """Without what differs from one answer to the next."""
    kind = answer.headers["content-type"]
    return str(answer.json()["data"]) if "json" in kind else said(answer) if "zip" in kind else answer.text


def code_of(answer):
    return None if answer.is_success else decode(answer.text).error.code


def hers(world):
    """The ids of things that the member may see, beside which lies much that she may not."""
    blob_id = world.alice.get(world.own).attachment_ids[0]
    own = {"blob_id": blob_id, "collection_id": world.shared_notes}
    messages = (world.own, world.own_task, world.done)
    return [world.ids | own | {"message_id": each.message_id, "thread_id": each.thread_id} for each in messages]


def test_every_operation_declares_a_role_that_can_be_met_and_is_walked(world):
    assert [name for name, operation in OPERATIONS.items() if operation.role not in ROLES] == []
    assert {name for name, _, _ in calls(world.ids)} == set(ROUTED)
    about_no_space = {
        name: operation
        for name, operation in OPERATIONS.items()
        if operation.for_owner and "space_id" not in operation.request.model_fields
    }
    assert [name for name, each in about_no_space.items() if (each.role == "admin") == each.spaceless] == []


def test_a_member_gets_only_what_her_role_allows_and_never_what_is_private(world):
    for name, route, fields in calls(world.ids):
        answer = world.member.answer(name, fields, route)
        assert PRIVATE not in said(answer), name
        if OPERATIONS[name].role != "member":
            assert (name, code_of(answer)) == (name, "FORBIDDEN")
        else:
            assert code_of(answer) in (None, "NOT_FOUND", "FORBIDDEN", "INVALID_ARGUMENT"), (name, answer.text)
    assert world.member.request("GET", "/metrics").status_code == 403
    assert world.member.answer("conversation.list", {"view": "agents"}).status_code == 403


READS = (
    *("conversation.list", "conversation.get", "message.inspect", "inbox.counts", "task.board", "directory"),
    *("group.list", "space.list", "channel.list", "blob.preview", "blob.inspect", "collection.list"),
    *("collection.search", "collection.revisions", "collection.read", "collection.compare", "collection.export"),
)


def test_nothing_that_others_do_in_private_changes_what_a_member_is_told(world):
    def everything(person):
        asked = [each for ids in hers(world) for each in calls(ids) if each[0] in READS]
        answers = [(name, person.answer(name, fields, route)) for name, route, fields in asked]
        assert [(name, answer.text) for name, answer in answers if not answer.is_success] == []
        return [(name, content(answer)) for name, answer in answers]

    before = everything(world.member)
    assert SHARED in str(before)
    assert [name for name, text in before if PRIVATE in text] == []
    world.work_in_private()
    assert everything(world.member) == before


def test_the_same_calls_show_the_markers_to_an_owner_of_the_space(world):
    """So the walk would see a leak."""
    world.admin.call("person.set_role", actor_id="erin", role="owner")
    try:
        asked = [each for each in calls(world.ids) if each[0] in (*READS, "inspect", "overview")]
        showing = {
            name for name, route, fields in asked if PRIVATE in said(world.colleague.answer(name, fields, route))
        }
    finally:
        world.admin.call("person.set_role", actor_id="erin", role="member")
    assert {*READS, "inspect", "overview"} - showing == {"inbox.counts", "space.list", "channel.list"}


@pytest.mark.parametrize("asked_in", ["this Space", "her own"])
def test_another_spaces_owner_finds_nothing_of_this_one_or_of_the_server(world, asked_in):
    stranger = world.stranger
    space_id = stranger.space_id if asked_in == "her own" else world.admin.space_id
    for name, route, fields in calls(world.ids | {"space_id": space_id}):
        answer, operation = stranger.answer(name, fields, route), OPERATIONS[name]
        assert [marker for marker in (PRIVATE, SHARED) if marker in said(answer)] == [], name
        assert code_of(answer) != "INTERNAL_ERROR", name
        if fields.get("space_id") == world.admin.space_id or "token_id" in fields:
            assert (name, code_of(answer)) == (name, "NOT_FOUND")
        elif operation.role == "admin":
            assert (name, code_of(answer)) == (name, "FORBIDDEN")
    assert stranger.request("GET", "/metrics").status_code == 403
    assert world.bob.describe().handle == "bob"


def test_a_removed_person_is_not_signed_in(world):
    for name, route, fields in calls(world.ids):
        assert (name, code_of(world.removed.answer(name, fields, route))) == (name, "UNAUTHENTICATED")
    for path in ("/metrics", "/admin/session"):
        assert world.removed.request("GET", path).status_code == 401
