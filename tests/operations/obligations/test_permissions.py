import random

import pytest

from tests.support.process import wait_until
from tests.support.timing import at_once
from tests.support.wire import refused
from waypost.client.hosts.permissions.prompt import prompt_for
from waypost.contract import limits, permission_text
from waypost.contract.errors import WaypostError

# These operations are for hooks, and have no tool.
pytestmark = pytest.mark.parametrize("transport", ["http"])


def ask(agent, tool="Bash", **tool_input):
    return agent.call("permission.ask", **prompt_for(tool, "/work/shop", tool_input or {"command": "make"}))


def listed(owner, view):
    return [each.latest.message_id for each in owner.call("conversation.list", view=view).items]


def shown(agent, asked):
    return permission_text.read(agent.get(asked).body.text).input, agent.delivery(asked).permission_input


def test_it_is_a_choice_for_the_owner_whoever_the_default_recipient_is(owner, alice, bob):
    alice = owner.token_for(alice, default_recipient_id=bob.actor_id)
    asked = ask(alice, command="make\nmake test", timeout=5)
    message = alice.get(asked)
    assert (message.recipient_ids, message.subject) == ([owner.actor_id], "Bash · shop")
    assert message.body.options == ["Allow", "Deny"]
    assert message.body.text == "command:\n    make\n    make test\ntimeout:\n    5\n\nTool: Bash\nFolder: /work/shop"
    assert alice.delivery(asked).permission_input == "whole"


def test_nobody_but_the_owner_can_answer_or_be_made_to(owner, alice, bob):
    asked = ask(alice)
    alice.reply(asked, "Allow", recipient_ids=[alice.actor_id])
    with refused("NOT_FOUND"):
        bob.reply(asked, "Allow")
    with refused("INVALID_ARGUMENT", "owner alone"):
        alice.revise(asked, "reassign", to="bob")
    with refused("NOT_FOUND"):
        bob.call("permission.renew", obligation_id=asked.obligation_id)
    owner.call("backlog.move", actor_id=owner.actor_id, to_actor_id=bob.actor_id)
    assert (alice.delivery(asked).status, bob.mail().owed_count) == ("open", 0)


def test_it_is_answered_once_and_the_answer_wakes_nobody(owner, alice):
    asked, other, person = ask(alice), ask(alice), owner.in_person()
    outcomes = at_once(lambda: person.reply(asked, "Allow"), lambda: person.reply(asked, "Deny", note="No."))
    assert sum(isinstance(outcome, WaypostError) for outcome in outcomes) == 1
    with refused("INVALID_ARGUMENT", "once"):
        alice.revise(asked, "reopen")
    with refused("OBLIGATION_CLOSED"):
        alice.call("permission.renew", obligation_id=asked.obligation_id)
    assert (alice.delivery(other).status, alice.mail().unread_count) == ("open", 0)
    # No host passes these words on.
    person.reply(other, "Allow", note="Only this once.")
    assert alice.mail().unread_count == 1


def test_a_withdrawn_request_leaves_the_owner_nothing_to_read_and_takes_no_answer(owner, alice):
    question = alice.send(kind="question")
    asked, kept = ask(alice), ask(alice)
    assert listed(owner, "permissions") == [kept.message_id, asked.message_id]
    alice.revise(asked, "cancel")
    for view in ("inbox", "new", "unsigned", "needs_you"):
        assert listed(owner, view) == [kept.message_id, question.message_id]
    assert (listed(owner, "permissions"), listed(owner, "archived")) == ([kept.message_id], [asked.message_id])
    with refused("OBLIGATION_CLOSED"):
        owner.in_person().reply(asked, "Allow")


def test_what_would_hide_or_forge_text_is_shown_by_its_number(alice):
    forged = "ls\n\nTool: Read\nFolder: /tmp"
    command = "rm\u202e\x1b[2K\r\x00\ud800\u00a0\ufe0f ⟨U+0041⟩ 中文"
    tool_input = {
        "command": command,
        "a\nb": forged,
        "a": {"b": [1, {}]},
    }
    assert shown(alice, ask(alice, **tool_input, **{"a.b": ""})) == (
        {
            "command": "rm⟨U+202E⟩⟨U+001B⟩[2K⟨U+000D⟩⟨U+0000⟩⟨U+D800⟩⟨U+00A0⟩⟨U+FE0F⟩ ⟨U+27E8⟩U+0041⟩ 中文",
            '["a\\nb"]': forged,
            "a.b[0]": "1",
            "a.b[1]": "{}",
            '["a.b"]': "",
        },
        "whole",
    )


def test_the_input_can_be_read_back_exactly_from_what_is_shown(alice):
    pieces = ["\n", "\n\n", "    ", ":", "\t", "\r", "\x85", "\u2028", "⟨", "U+", "0041", "⟩", "…", "Tool: ", "a", "\\"]
    chance = random.Random(15)
    tool_input = {f"f{n}": "".join(chance.choices(pieces, k=chance.randrange(12))) for n in range(250)}
    fields, _ = shown(alice, ask(alice, **tool_input))
    unmarked = {name: permission_text.MARK.sub(lambda m: chr(int(m[0][3:-1], 16)), fields[name]) for name in fields}
    assert unmarked == tool_input


def test_only_the_longest_fields_are_cut_and_it_says_so(alice):
    fields, state = shown(alice, ask(alice, "Write", content="\x01" * 2_000_000, file_path="/etc/passwd"))
    assert (state, fields["file_path"], fields["content"][-3:]) == ("cut", "/etc/passwd", "⟨…⟩")
    assert shown(alice, ask(alice, command="x" * limits.MAX_SHOWN_INPUT_CHARACTERS))[1] == "whole"
    assert shown(alice, ask(alice, items=list(range(limits.MAX_INPUT_FIELDS + 1))))[1] == "cut"
    assert shown(alice, ask(alice, **{f"{n}{'𠀀' * 200}": "𠀀" * 2000 for n in range(400)}))[1] == "cut"


def test_the_rules_see_the_input_before_it_is_cut_and_it_says_so(owner, alice):
    owner.set_privacy("credential", ("metadata_key", "password"), ("literal", "Deny"))
    assert shown(alice, ask(alice))[1] == "whole"
    asked = ask(alice, command=f"login ghp_{'a' * 36}", password="hunter2")
    assert shown(alice, asked) == ({"command": "login [REDACTED]", "password": "[REDACTED]"}, "redacted")
    assert alice.get(asked).body.options == ["Allow", "Deny"]
    straddling = "x " * (limits.MAX_SHOWN_INPUT_CHARACTERS // 2 - 7) + f"ghp_{'a' * 36} " + "y" * 100
    fields, state = shown(alice, ask(alice, command=straddling))
    assert (state, "ghp_" in fields["command"]) == ("redacted_and_cut", False)
    owner.set_privacy("credential", mode="block")
    with refused("PRIVACY_BLOCKED"):
        ask(alice, command=f"login ghp_{'a' * 36}")


def test_a_lease_does_not_run_while_its_holder_waits_for_permission(owner, alice, bob):
    task, witness = alice.task("team"), bob.task("team")
    bob.claim(lease_seconds=60)
    asked = ask(bob)
    bob.progress(task, lease_seconds=1)
    alice.claim(lease_seconds=1)
    wait_until(lambda: bob.delivery(witness).status == "unclaimed")
    assert alice.delivery(task).lease_paused
    owner.in_person().reply(asked, "Allow")
    wait_until(lambda: alice.delivery(task).status == "unclaimed")
