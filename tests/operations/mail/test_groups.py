import pytest

from tests.support.wire import refused

KEY = "sk-abcdefghijklmnop1234"


def reached(sent):
    return {each.recipient_id for each in sent.obligations}


@pytest.mark.parametrize("handle", ["team", "@Team", "all", "everyone", "*"])
def test_the_team_stands_for_its_enabled_members_less_the_sender(owner, alice, bob, carol, handle):
    owner.disable(owner.add("gone"))
    owner.add("outside", team=False)
    owner.add("helper", "assistant")
    assert reached(alice.send(handle, "bob")) == {bob.actor_id, carol.actor_id}
    assert [item.to for item in carol.mail().items] == [["team", "bob"]]


def test_mail_to_a_group_with_nobody_else_in_it_is_refused(alice):
    with refused("INVALID_ARGUMENT", "no enabled member"):
        alice.send("team")


def test_the_owner_makes_changes_and_removes_a_group(owner, alice, bob, carol):
    group = owner.call("group.create", handle="backend", member_ids=[bob.actor_id])
    assert owner.call("group.change", group_id="backend", add=["carol"], remove=["bob"]).member_ids == [carol.actor_id]
    assert [(each.handle, each.members) for each in alice.describe().groups[:1]] == [("backend", ["carol"])]
    task = alice.task("backend")
    with refused("INVALID_ARGUMENT", "unfinished tasks"):
        owner.call("group.remove", group_id=group.group_id)
    alice.revise(task, "cancel")
    owner.call("group.remove", group_id=group.group_id)
    with refused("NOT_FOUND"):
        alice.send("backend")
    assert alice.mail(box="sent").items[0].to == ["backend"]
    owner.call("group.create", handle="backend")


def test_a_group_is_no_agent_and_shares_their_handles(owner, alice):
    [team] = owner.call("group.list").items
    for handle in ("alice", "team", "everyone"):
        with refused("INVALID_ARGUMENT", "taken"):
            owner.call("group.create", handle=handle)
    with refused("FORBIDDEN", "is a group"):
        owner.call("group.create", handle="nested", member_ids=["team"])
    with refused("FORBIDDEN", "is a group"):
        owner.call("consumer.create", actor_id=team.group_id, view="inbox")
    with refused("FORBIDDEN", "keeps @team"):
        owner.call("group.remove", group_id="team")
    assert [each.handle for each in owner.call("actor.list").items] == ["alice", "owner"]


def test_the_owner_is_shown_which_teammates_are_outside_the_team_unless_it_kept_them_out(owner, alice, bob):
    outside = owner.token_for(owner.add("promoted", "assistant"))
    owner.add("caller", team=False)
    owner.call("group.change", group_id="team", remove=["bob"])
    owner.add("helper", "assistant")
    assert owner.call("group.list").outside_team_ids == [outside.actor_id]


def test_a_grant_may_name_a_group_and_then_covers_its_members(owner, alice, bob, carol):
    group = owner.call("group.create", handle="backend", member_ids=["bob"])
    narrow = owner.token_for(alice, recipient_ids=["backend"])
    assert narrow.describe().resource_grants.recipient_ids == [group.group_id]
    assert reached(narrow.send("backend")) == reached(narrow.send("bob")) == {bob.actor_id}
    for other in ("team", "carol"):
        with refused("NOT_FOUND"):
            narrow.send(other)


def test_who_joins_later_can_read_and_search_earlier_mail_and_owes_nothing(owner, alice, bob):
    sent = alice.send("team", subject="Freeze", kind="question", attachments=[{"filename": "a.txt", "text": "A"}])
    alice.send("bob", subject="Freeze in private")
    late = owner.add("late")
    assert late.subjects(box="all") == late.subjects(query="freeze") == ["Freeze"]
    assert late.download(late.open(sent).attachment_ids[0]) == b"A"
    assert (late.mail().unread_count, late.mail().owed_count, late.feed().items) == (0, 0, [])
    assert reached(late.reply(sent)) == {alice.actor_id}
    owner.call("group.change", group_id="team", remove=["late", "bob"])
    assert (late.subjects(query="freeze", **{"from": "alice"}), len(bob.subjects(query="freeze"))) == ([], 2)


def test_earlier_mail_that_the_privacy_rules_match_is_kept_from_a_new_member(owner, alice, bob):
    secret, _ = alice.task("team", subject="Deploy", text=KEY), alice.task("team", subject="Deploy again")
    owner.set_privacy("credential")
    late, later = owner.add("late"), owner.add("later", team=False)
    assert vars(owner.call("group.change", group_id="team", add=["later"]).withheld) == {later.actor_id: 1}
    for agent in (late, later):
        assert agent.subjects(box="all") == agent.subjects(query="deploy") == ["Deploy again"]
        assert (agent.mail().claimable_count, len(agent.obligations(side="claimable").items)) == (1, 1)
        for attempt in (agent.get, lambda task, agent=agent: agent.claim(message_id=task.message_id)):
            with refused("NOT_FOUND"):
                attempt(secret)
    assert (late.claim().subject, late.claim()) == ("Deploy again", None)


def test_a_task_is_screened_for_every_member_who_could_claim_it(owner, alice, bob):
    owner.set_privacy("credential", all_agents=False, actor_ids=[bob.actor_id])
    alice.task("team", text=KEY)
    assert bob.claim().body.text == "[REDACTED]"


def test_reply_all_reaches_those_whom_the_sender_may_write_to_and_names_the_rest(owner, alice, bob, carol):
    sent = alice.send("bob", "carol", "owner")
    assert reached(bob.reply(sent, reply_all=True)) == {alice.actor_id, carol.actor_id, owner.actor_id}
    narrow = owner.token_for(bob, recipient_ids=[alice.actor_id, owner.actor_id]).reply(sent, reply_all=True)
    assert (reached(narrow), narrow.not_reached) == ({alice.actor_id, owner.actor_id}, ["carol"])
    assert "@carol" in narrow.honest_note


def test_reply_all_to_a_groups_mail_goes_to_the_group_as_it_is_now(owner, alice, bob):
    sent, late = alice.send("team"), owner.add("late")
    assert reached(bob.reply(sent, reply_all=True)) == {alice.actor_id, late.actor_id}


def test_an_invitation_brings_someone_in_and_shows_no_earlier_mail(owner, alice, bob, carol):
    sent = alice.send("bob")
    with refused("FORBIDDEN", "`invite`"):
        bob.reply(sent, recipient_ids=["carol"])
    with refused("NOT_FOUND"):
        owner.token_for(bob, recipient_ids=[alice.actor_id]).reply(sent, invite=["carol"])
    invitation = bob.reply(sent, invite=["carol"])
    assert reached(invitation) == {alice.actor_id, carol.actor_id}
    assert [item.message_id for item in carol.mail(box="all", thread_id=sent.thread_id).items] == [
        invitation.message_id
    ]
    assert reached(carol.reply(invitation, reply_all=True)) == {alice.actor_id, bob.actor_id}


def test_the_directory_and_a_sends_answer_say_when_a_recipient_last_read_anything(alice, bob):
    first = alice.send("bob")
    bob.ack(first, "received")
    assert alice.send("bob").obligations[0].last_read_at is None
    read_at = bob.open(first).obligation.receipts[-1].signed_at
    listed = {each.handle: each.last_read_at for each in alice.describe().directory}
    assert listed == {"bob": read_at, "owner": None}
    assert [alice.task(to).obligations[0].last_read_at for to in ("bob", "team")] == [read_at] * 2


def test_the_privacy_rules_hold_for_a_member_that_was_disabled_when_the_mail_came(owner, alice, bob, carol):
    owner.set_privacy("credential", all_agents=False, actor_ids=[carol.actor_id])
    owner.disable(carol)
    news, task, direct = alice.send("team", text=KEY), alice.task("team"), alice.task("bob", text=KEY)
    bob.claim()
    bob.progress(task, note=KEY)
    with refused("PRIVACY_BLOCKED"):
        alice.revise(direct, "reassign", to="team")
    owner.call("actor.enable", actor_id=carol.actor_id)
    assert (carol.get(news).body.text, carol.delivery(task).note) == ("[REDACTED]", "[REDACTED]")
