import asyncio

import httpx
import pytest

from waypost.client import AsyncOwnerClient, Client, Code, WaypostError

CHOICE = {"subject": "Deploy?", "body": {"text": "Now?", "options": ["Approve", "Reject"]}, "expect": "choice"}


def members(owner_cli):
    groups = owner_cli.data("group", "list")
    handles = {id_: actor["handle"] for id_, actor in groups["actors"].items()}
    return {group["handle"]: sorted(handles[id_] for id_ in group["member_ids"]) for group in groups["items"]}


def obligation(client, message_id):
    return client.list_obligations(message_id=message_id).items[0]


def test_groups_are_made_changed_and_removed(owner_cli):
    assert "reviewers has 1 member: alice." in owner_cli("group", "add", "reviewers", "alice").out
    owner_cli("group", "join", "reviewers", "bob")
    owner_cli("group", "leave", "reviewers", "alice")
    assert members(owner_cli) == {"team": ["alice", "bob"], "reviewers": ["bob"]}
    assert "NOT_FOUND" in owner_cli("group", "join", "reviewers", "nobody", status=1).err
    owner_cli("group", "remove", "reviewers")
    owner_cli("group", "remove", "team", status=1)
    assert list(members(owner_cli)) == ["team"]


def test_a_token_can_be_issued_for_a_group(owner_cli, cast):
    owner_cli("group", "add", "reviewers", "bob")
    with Client(cast.url, owner_cli("token", "issue", "alice", "--to", "@Reviewers").out.strip()) as client:
        me = client.describe()
    assert [entry.handle for entry in (*me.groups, *me.directory)] == ["reviewers", "bob"]
    assert "reviewers" in owner_cli("token", "list", "alice").out
    assert "reviewers" in owner_cli("agent", "show", "alice").out.partition("WRITES TO")[2]


def test_teammates_outside_the_team_join_it_in_one_step(owner_cli):
    assert "in the team" not in owner_cli("agent", "add", "caller", "--preset", "teammate", "--no-team").out
    owner_cli("agent", "add", "carol")
    owner_cli("agent", "set", "carol", "--preset", "teammate")
    owner_cli("agent", "add", "monitor")
    assert "outside the team: carol." in owner_cli("group", "list").out
    owner_cli("group", "fill-team")
    assert members(owner_cli) == {"team": ["alice", "bob", "carol"]}


def test_the_owner_adds_tasks_and_sees_them_cross_the_board(owner_cli, bob):
    design = owner_cli.data("tasks", "add", "-s", "Design", "--needs-acceptance")["message_id"]
    owner_cli("tasks", "add", "-s", "Build", "--after", design)

    def counts():
        board = owner_cli.data("tasks")
        return [len(board[name]["items"]) for name in ("blocked", "free", "in_progress", "to_accept", "done")]

    assert counts() == [1, 1, 0, 0, 0]
    assert "Waits for: Design (unclaimed)\n" in owner_cli("tasks").out
    assert bob.claim().task.sender == "owner"
    bob.progress(design, note="Half\x1b[2J\nway")
    bob.reserve(["docs/"])
    shown = owner_cli("tasks").out
    assert all(text in shown for text in ("In progress: 1", "until", "Half\\u001b[2J way", "docs/"))
    bob.complete(design, result="A queue.")
    assert counts() == [1, 0, 0, 1, 0]
    assert "Half" not in owner_cli("tasks").out
    result = owner_cli("inbox", "show", design).out.partition("bob's answer:")[2].split()[0]
    assert owner_cli("inbox", "show", result).out.endswith("A queue.\n")
    waiting = owner_cli("inbox").out
    assert ("1 result to accept" in waiting, "Nothing needs you" in waiting) == (True, False)
    owner_cli("tasks", "accept", design)
    assert "Nothing needs you" in owner_cli("inbox").out
    assert counts() == [0, 1, 0, 0, 1]


def test_the_owner_stands_in_for_any_asker_and_ends_any_reservation(owner_cli, alice, bob, cast):
    cast.admin.create_agent("carol", preset="teammate")
    task = alice.send(["team"], subject="Build", body="", kind="task", needs_acceptance=True).message_id
    bob.claim()
    owner_cli("tasks", "release", task)
    assert obligation(alice, task).status == "unclaimed"
    bob.claim()
    bob.complete(task, result="Draft")
    again = owner_cli.data("tasks", "reopen", task, "-m", "More.")["new_obligation_id"]
    moved = owner_cli.data("tasks", "reassign", again, "carol")["new_obligation_id"]
    assert (obligation(alice, moved).to, obligation(alice, moved).sender) == ("carol", "alice")
    owner_cli("tasks", "cancel", moved)
    assert obligation(alice, moved).status == "cancelled"

    bob.reserve(["src/a.py", "b.py"], project="shop")
    assert "Released 1 reservation: src/a.py" in owner_cli("tasks", "unreserve", "src/").out
    assert [held.path for held in bob.list_reservations().items] == ["b.py"]


def test_a_reserved_path_is_erased(owner_cli, bob):
    bob.reserve(["keys/hunter2/"])
    erasing = ("erase", "--reason", "A secret", "--reserved-path")
    assert "0 reservations" in owner_cli(*erasing, "keys/hunter", "--yes").out
    assert "1 reservation of" in owner_cli(*erasing, "keys/hunter2", status=1).err
    owner_cli(*erasing, "keys/hunter2", stdin="y\n")
    assert bob.list_reservations().items == []
    owner_cli("erase", "--reason", "A secret", status=2)


def test_looking_signs_nothing(owner_cli, alice):
    asked = alice.send(["owner"], **CHOICE).message_id
    news = alice.send(["owner"], subject="News", body="x").message_id
    assert (asked in (listed := owner_cli("inbox").out), news in listed) == (True, False)
    assert news in owner_cli("inbox", "--all").out
    assert "Option 2:   Reject" in owner_cli("inbox", "show", asked).out
    owner_cli("digest")
    assert obligation(alice, asked).receipts == []
    owner_cli("inbox", "ack", news)
    assert obligation(alice, news).state == "READ"


@pytest.mark.parametrize("how", [["Reject"], ["reject"], ["--option", "2"]])
def test_a_choice_is_made_only_with_one_of_its_options(owner_cli, alice, how):
    asked = alice.send(["owner"], **CHOICE).message_id
    for wrong in (["Rejct"], ["--option", "3"], ["--option", "0"]):
        assert "1: Approve; 2: Reject" in owner_cli("inbox", "answer", asked, *wrong, status=2).err
    owner_cli("inbox", "answer", asked, "Hang on", "--comment")
    assert obligation(alice, asked).status == "open"
    owner_cli("inbox", "answer", asked, *how, "--note", "Friday.")
    chosen = obligation(alice, asked)
    assert (chosen.option, chosen.note, chosen.chosen_by, chosen.state) == ("Reject", "Friday.", "owner", "READ")
    assert "OBLIGATION_CLOSED" in owner_cli("inbox", "answer", asked, "Approve", status=1).err


@pytest.mark.parametrize(
    ("kind", "more", "status"),
    [("question", [], "closed"), ("task", [], "closed"), ("task", ["--decline"], "declined")],
)
def test_an_answer_ends_a_question_or_a_task(owner_cli, alice, kind, more, status):
    asked = alice.send(["owner"], subject="Port?", body="", kind=kind).message_id
    owner_cli("inbox", "answer", asked, "8080", *more)
    answer = alice.wait_for_answer(asked, wait_seconds=0)
    assert (answer.status, answer.text) == (status, "8080")
    assert "Nothing needs you" in owner_cli("inbox").out


def test_the_digest_keeps_what_is_open_and_drops_what_is_older(owner_cli, alice, bob):
    alice.send(["owner"], **CHOICE)
    task = alice.send(["bob"], subject="Build", body="", kind="task").message_id
    bob.complete(task, result="Built.")
    shown = owner_cli("digest", "--since", "1d").out
    assert all(text in shown for text in ("Needs you: 1", "Overdue: 0", "Mail: 1", "Done: 1", "Build"))
    now = owner_cli.data("digest", "--since", "0s")
    assert (len(now["needs_you"]["items"]), now["mail"]["items"], now["board"]["done"]["count"]) == (1, [], 0)
    owner_cli("digest", "--since", "999999w", status=2)


def test_only_the_admin_secret_acts_as_the_owner_and_only_in_the_named_space(server, cast, alice):
    def describe(secret, space_id=cast.admin.space_id, path="/v0/describe"):
        url = f"{server.url}/admin/v0/spaces/{space_id}/as-owner{path}"
        return httpx.get(url, headers={"authorization": f"Bearer {secret}"}, trust_env=False)

    me = describe(server.secret).json()["data"]
    assert (me["handle"], me["space_id"]) == ("owner", cast.admin.space_id)
    assert describe(cast.tokens["alice"]).status_code == 401
    assert describe(server.secret, "spc_none").status_code == 404
    assert describe(server.secret, path="/admin/v0/spaces").status_code == 404
    elsewhere = cast.admin.create_space("Elsewhere").space_id
    private = alice.send(["bob"], subject="Plan", body="x").message_id
    assert describe(server.secret, elsewhere, f"/v0/messages/{private}").status_code == 404


def test_the_owners_actor_sends_files_but_keeps_no_webhook(server, cast, bob, tmp_path):
    async def act():
        async with (
            AsyncOwnerClient(server.url, server.secret, space_id=cast.admin.space_id) as admin,
            await admin.as_actor() as owner,
        ):
            blob = await owner.upload(b"The plan", filename="plan.txt")
            await owner.send(["bob"], subject="Plan", body="", attachment_ids=[blob.blob_id])
            delivery = {"mode": "webhook", "url": f"{server.url}/hook", "secret": "whsec_" + "A" * 32}
            with pytest.raises(WaypostError, match="subscribe with one") as refusal:
                await owner.subscribe(["waypost.message.committed.v1"], delivery=delivery)
            assert refusal.value.code == Code.FORBIDDEN
            return blob.blob_id

    bob.download(asyncio.run(act()), tmp_path / "plan")
    assert (tmp_path / "plan").read_bytes() == b"The plan"


def test_a_blocked_task_names_first_what_keeps_it_blocked_for_good(owner_cli, bob):
    done, free, dropped = (owner_cli.data("tasks", "add", "-s", name)["message_id"] for name in ("A", "B", "C"))
    owner_cli("tasks", "add", "-s", "Ship", "--after", done, "--after", free, "--after", dropped)
    bob.claim()
    bob.complete(done, result="Done.")
    owner_cli("tasks", "cancel", dropped)
    assert "Waits for: C (cancelled) and 1 more\n" in owner_cli("tasks").out


def test_a_release_stops_only_the_holder_and_a_second_one_tells_nobody(owner_cli, alice, bob):
    task = alice.send(["team"], subject="Parser", body="Write it.", kind="task").message_id
    bob.claim()
    for _ in range(2):
        assert "is unclaimed" in owner_cli("tasks", "release", task).out
    told = ["This task was released to its group. If you were working on it, stop."]
    assert [[item.preview for item in each.list_mail().items] for each in (alice, bob)] == [told, told]
