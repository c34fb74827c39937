import base64
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.wire import refused

ADDRESS = "li.lei@example.com"


def text_file(text, filename="notes.txt"):
    return {"filename": filename, "text": text}


def events(owner):
    return owner.call("privacy.audit").events


def test_the_policy_is_off_at_first_and_changes_by_revision(owner, alice, bob):
    assert (owner.call("privacy.get").enabled, owner.call("privacy.get").revision) == (False, 0)
    earlier = alice.send("bob", text=ADDRESS)
    assert owner.set_privacy("email") == {"revision": 1, "updated": True}
    with refused("REVISION_CONFLICT"):
        owner.set_privacy("phone", expected_revision=0)
    assert [rule.kind for rule in owner.call("privacy.get").rules] == ["email"]
    assert (bob.get(earlier).body.text, bob.get(alice.send("bob", text=ADDRESS)).body.text) == (ADDRESS, "[REDACTED]")
    owner.set_privacy("email", enabled=False)
    assert bob.get(alice.send("bob", text=ADDRESS)).body.text == ADDRESS


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_rules_own_action_outweighs_the_mode_and_a_refusal_outweighs_a_redaction(owner, alice, bob, mode):
    rules = [{"kind": "email", "action": "redact"}, {"kind": "literal", "value": "swordfish", "action": "block"}]
    owner.set_privacy(mode=mode, rules=rules)
    assert bob.get(alice.send("bob", text=ADDRESS)).body.text == "[REDACTED]"
    for fields in ({"text": f"{ADDRESS} swordfish"}, {"text": ADDRESS, "attachments": [text_file("swordfish")]}):
        with refused("PRIVACY_BLOCKED"):
            alice.send("bob", **fields)
    assert [owner.call("privacy.preview", text=text).would_block for text in (ADDRESS, "swordfish")] == [False, True]


def test_the_audit_log_says_which_rules_changed_and_never_their_text(owner):
    owner.set_privacy("email", ("literal", "swordfish"))
    owner.set_privacy(("literal", "swordfish"), mode="block", allow_uninspected_attachments=True)
    entries = owner.inspect("audit", type="privacy.set")
    assert entries[0].details["changes"] == {
        "allow_uninspected_attachments": True,
        "rules_removed": [{"rule_id": "rule-1", "kind": "email", "action": "redact"}],
        "rules_changed": [{"rule_id": "rule-1", "kind": "literal", "action": "block"}],
    }
    assert "swordfish" not in str(entries)


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize(
    ("rule", "matched", "spared"),
    [
        ("email", [ADDRESS, "a+b@mail.example.co.uk"], ["@bob", "a@b"]),
        ("phone", ["13812345678", "+86 138 1234 5678", "(415) 555-0123", "010-12345678"], ["2027-01-02", "1,234,567"]),
        ("identity_number", ["11010119900307123X", "110101199003071234"], ["1101011990030712", "1" * 19]),
        (
            "credential",
            ["sk-" + "a" * 20, "ghp_" + "a" * 36, "AKIA" + "A" * 16, "Bearer abc.def-123", "Bearer+abc.def-123"],
            ["risk-assessment-notes", "Bearer of news"],
        ),
        (("literal", "a.c (内部)"), ["a.c (内部)"], ["abc (内部)"]),
        (("regex", r"PRJ-\d+"), ["PRJ-42"], ["PRJ-x"]),
    ],
)
def test_each_kind_of_rule_matches_its_own_shapes(owner, rule, matched, spared):
    owner.set_privacy(rule)
    for text in matched:
        preview = owner.call("privacy.preview", text=f"号码{text}。And {text}")
        assert (preview.filtered_text, preview.would_block) == ("号码[REDACTED]。And [REDACTED]", False)
        assert preview.hits == [{"rule_id": "rule-1", "field": "text", "count": 2}]
    assert [owner.call("privacy.preview", text=text).filtered_text for text in spared] == spared
    assert events(owner) == []


def test_matched_text_is_in_no_field_and_no_file_of_the_data_folder(server, owner, alice, bob):
    word, witness = f"secret{uuid.uuid4().hex}", f"witness{uuid.uuid4().hex}"
    address = f"{word}@example.com"
    owner.set_privacy("email", ("metadata_key", "password"))
    task = alice.send(
        "bob",
        kind="task",
        subject=f"To {address}",
        body={"text": f"{witness} {address}", "options": [address]},
        source={"url": f"mailto:{address}", "native_thread_id": address},
        metadata={"deep": [{"PassWord": {"value": word}}, address], address: 1},
        attachments=[
            text_file(address, address),
            {"filename": "b", "base64": base64.b64encode(address.encode()).decode()},
        ],
    )
    opened = bob.open(task)
    assert (opened.subject, opened.body) == (
        "To [REDACTED]",
        {"text": f"{witness} [REDACTED]", "options": ["[REDACTED]"]},
    )
    assert opened.metadata == {"deep": [{"PassWord": "[REDACTED]"}, "[REDACTED]"], "[REDACTED]": 1}
    assert [bob.download(file.blob_id) for file in opened.attachments] == [b"[REDACTED]"] * 2
    bob.complete(task, note=address, result=text_file(f"Wrote to {address}"))
    alice.revise(task, "reopen", address)
    with refused("PRIVACY_BLOCKED"):
        alice.publish(0, {"contacts.md": address}, request_id="k")
    owner.set_privacy("email", mode="block")
    with refused("PRIVACY_BLOCKED"):
        alice.send("bob", text=address, attachments=[text_file(address)])

    assert (bob.subjects(query=word), len(bob.subjects(query=witness))) == ([], 1)
    assert word not in repr([owner.inspect(kind) for kind in ("messages", "feed", "blobs", "audit")] + events(owner))
    assert Place.of(server).holders_of(witness)
    assert Place.of(server).holders_of(word) == []
    assert word not in server.log


def test_the_policy_applies_when_the_sender_or_any_recipient_is_selected(owner, alice, bob):
    person, script = owner.in_person(), owner.call("actor.create", display_name="script", kind="client")

    def is_redacted(sender, *to):
        return sender.get(sender.send(*to, text=ADDRESS)).body.text == "[REDACTED]"

    owner.set_privacy("email")
    assert [is_redacted(alice, "owner"), is_redacted(person, "bob"), is_redacted(person, script.handle)] == [
        True,
        True,
        False,
    ]
    owner.set_privacy("email", all_agents=False, actor_ids=[bob.actor_id])
    assert [is_redacted(bob, "owner"), is_redacted(alice, "owner", "bob"), is_redacted(alice, "owner")] == [
        True,
        True,
        False,
    ]


def test_a_blocked_send_is_audited_without_its_text_and_replays_as_blocked(owner, alice, bob):
    owner.set_privacy("email", mode="block")
    assert owner.call("privacy.preview", text=ADDRESS).would_block
    with refused("PRIVACY_BLOCKED") as refusal:
        alice.send("bob", text=ADDRESS, request_id="k")
    owner.set_privacy(enabled=False)
    with refused("PRIVACY_BLOCKED"):
        alice.send("bob", text=ADDRESS, request_id="k")
    [event] = events(owner)
    assert (event.action, event.actor_id, event.policy_revision) == ("blocked", alice.actor_id, 1)
    assert ADDRESS not in repr([event, refusal.value.to_wire()])
    assert bob.subjects() == []


def test_retries_are_compared_before_filtering(owner, alice):
    owner.set_privacy("email")
    assert alice.send(text=ADDRESS, request_id="k") == alice.send(text=ADDRESS, request_id="k")
    with refused("IDEMPOTENCY_CONFLICT"):
        alice.send(text="other@example.com", request_id="k")
    assert [event.action for event in events(owner)] == ["redacted"]


@pytest.mark.parametrize("content", [b"\x89PNG\xff", "the 密码 is 机密".encode("gbk"), ADDRESS.encode("utf-16-le")])
def test_a_file_that_cannot_be_inspected_is_refused_unless_allowed(owner, alice, bob, content):
    blob_id = alice.upload(content, content_type="text/plain").blob_id
    owner.set_privacy("email")
    with refused("PRIVACY_BLOCKED", "inspected"):
        alice.send("bob", attachment_ids=[blob_id])
    owner.set_privacy("email", allow_uninspected_attachments=True)
    blob_id = alice.upload(content, content_type="text/plain").blob_id
    assert bob.get(alice.send("bob", attachment_ids=[blob_id])).attachment_ids == [blob_id]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_a_byte_order_mark_is_redacted_in_its_own_encoding(owner, alice, bob, encoding):
    for is_allowed in (False, True):
        owner.set_privacy("email", ("regex", "^机密"), allow_uninspected_attachments=is_allowed)
        log = alice.upload(f"\ufeff机密 for {ADDRESS} 🎉\r\n".encode(encoding))
        [copy_id] = bob.get(alice.send("bob", attachment_ids=[log.blob_id])).attachment_ids
        assert bob.download(copy_id) == "\ufeff[REDACTED] for [REDACTED] 🎉\r\n".encode(encoding)
    assert (len(bob.subjects(query="redacted")), bob.subjects(query="example")) == (2, [])


@pytest.mark.parametrize("start", [b"caf\xe9 ", "PS C:\\> ".encode("utf-16")])
def test_a_match_that_is_readable_but_cannot_be_taken_out_refuses_the_file(owner, alice, bob, start):
    owner.set_privacy("email", allow_uninspected_attachments=True)
    blob_id = alice.upload(start + ADDRESS.encode()).blob_id
    with refused("PRIVACY_BLOCKED", "can't be redacted"):
        alice.send("bob", attachment_ids=[blob_id])
    with refused("NOT_FOUND"):
        alice.call("blob.get", blob_id=blob_id)
    assert bob.subjects() == []


@pytest.mark.parametrize("item", [{"text": ADDRESS}, {"path": ADDRESS}, {"metadata": {"to": ADDRESS}}])
def test_memory_is_never_rewritten_so_a_match_refuses_it(owner, alice, item):
    owner.set_privacy("email")
    with refused("PRIVACY_BLOCKED"):
        alice.publish(0, items=[{"path": "a", "text": "A"} | item])
    assert alice.publish(0, {"a": "A"}).revision == 1


def test_a_rule_applies_to_an_item_id_only_if_the_writer_chose_it(owner, alice):
    owner.set_privacy(("regex", "mem_"))
    with refused("PRIVACY_BLOCKED", "item_id"):
        alice.publish(0, items=[{"item_id": "mem_chosen", "path": "a", "text": "A"}])
    assert alice.publish(0, {"a": "A"}).revision == 1


def test_earlier_mail_that_matches_is_not_handed_to_a_selected_actor(owner, alice, bob):
    sent, carol = alice.send("bob", text=ADDRESS), owner.add("carol")
    owner.set_privacy("email", all_agents=False, actor_ids=[carol.actor_id])
    with refused("PRIVACY_BLOCKED"):
        owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=carol.actor_id)
    with refused("PRIVACY_BLOCKED"):
        owner.call("thread.add_member", thread_id=sent.thread_id, actor_id=carol.actor_id, include_history=True)
    assert (carol.subjects(box="all"), alice.delivery(sent).status) == ([], "closed")


def test_what_the_rules_have_already_redacted_can_be_handed_on(owner, alice, bob):
    owner.set_privacy("email", ("metadata_key", "password"))
    alice.send("bob", text=ADDRESS, metadata={"password": "hunter2"})
    assert owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=owner.add("carol").actor_id).moved == 1


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize("rules", [[("regex", "(")], [("regex", r"(a)\1")], ["literal"], [("email", "x")], ["name"]])
def test_a_rule_that_cannot_be_used_is_refused(owner, rules):
    with refused("INVALID_ARGUMENT"):
        owner.set_privacy(*rules)
    with refused("RESOURCE_LIMIT"):
        owner.set_privacy(*["email"] * 33)
    assert owner.call("privacy.get").revision == 0


def test_an_owners_pattern_cannot_stall_the_server(server):
    owner, bystander = Owner(server), Owner(server).add("bystander")
    alice = owner.add("alice")
    # Exponential for an engine that backtracks.
    owner.set_privacy(("regex", "(a+)+$"))
    assert alice.get(alice.send(text="a" * 200_000 + "!")).body.text.endswith("a!")
    # Quadratic for any engine that lists every match.
    owner.set_privacy(("regex", "a*b|a"))
    with ThreadPoolExecutor(1) as pool:
        slow, served_meanwhile = pool.submit(alice.send, text="a" * 250_000), 0
        while not slow.done() and served_meanwhile < 10:
            bystander.send()
            served_meanwhile += 1
        with refused("PRIVACY_BLOCKED", "too long"):
            slow.result()
    assert served_meanwhile == 10


def test_a_files_type_is_filtered_and_a_redacted_subject_keeps_within_its_limit(owner, alice, bob):
    owner.set_privacy("email")
    file = text_file("Clean") | {"content_type": f"text/plain; name={ADDRESS}"}
    opened = bob.open(alice.send("bob", subject="a@b.co " * 146, attachments=[file]))
    assert opened.attachments[0].content_type == "application/octet-stream"
    assert opened.subject == ("[REDACTED] " * 146)[:1024]
