"""A Space full of things that its member must never see, and those who try to.

`PRIVATE` marks what no walker may see. `SHARED` marks what the member may see, and nobody outside the Space.
"""

from tests.support.cast import Owner
from tests.support.people import Person

PRIVATE, SHARED = "zqprivate", "zqshared"
# It stands beside each marker, so that a search finds them without naming them.
NEEDLE = "needle"


def letter(marker):
    words = f"{NEEDLE} {marker}"
    attachments = [{"filename": f"{marker}.txt", "text": words}]
    return {"subject": words, "text": words, "metadata": {"about": marker}, "attachments": attachments}


class World:
    def __init__(self, server):
        self.server, self.admin = server, Owner(server, name=f"Here {SHARED}")
        admin = self.admin
        self.alice = alice = admin.add(f"Alice {SHARED}", handle="alice", memory=True)
        self.bob = bob = admin.add("bob")
        self.member = Person(admin, "dana")
        self.colleague = Person(admin, "erin", name=PRIVATE)
        self.removed = Person(admin, "gone", "owner")
        self.stranger = Person(Owner(server, name="There"), "olga", "owner")
        Owner(server, name=PRIVATE).add(PRIVATE)
        self.retired = admin.add(PRIVATE)
        self.group = admin.call("group.create", handle="hers", member_ids=["dana", "bob", self.retired.actor_id])
        admin.call("group.create", handle="theirs", member_ids=["erin", "bob"])
        admin.disable(self.retired)

        self.own = alice.send("dana", "erin", kind="question", **letter(SHARED))
        self.own_task = alice.task("hers", **letter(SHARED))
        self.shared_notes = self._notes(SHARED)
        admin.call("collection.share", collection_id=self.shared_notes, actor_ids=["hers"])
        alice.task("hers", after=[alice.task("bob", **letter(PRIVATE)).message_id], **letter(SHARED))
        self.colleague.reply(self.own, f"{NEEDLE} {PRIVATE}")
        # The result of her group's task is for its asker alone.
        self.done = alice.task("hers", **letter(SHARED))
        bob.claim(message_id=self.done.message_id)
        bob.complete(self.done, result={"filename": f"{PRIVATE}.txt", "text": PRIVATE})
        self.ids = self.work_in_private()
        admin.call("person.remove", actor_id="gone")

    def _notes(self, marker):
        made = self.admin.call("collection.create", source_actor_id=self.alice.actor_id, scope="s", display_name=marker)
        self.alice.publish(0, {f"{marker}.md": f"{NEEDLE} {marker}"}, collection_id=made.collection_id)
        return made.collection_id

    def work_in_private(self):
        """One of each thing that the member has no part in. Returns their ids."""
        admin, alice, bob = self.admin, self.alice, self.bob
        alice.send("owner", **letter(PRIVATE))
        alice.send("erin", due_in_seconds=1, **letter(PRIVATE))
        alice.task("theirs", **letter(PRIVATE))
        alice.send("alice", thread_id=self.own.thread_id, **letter(PRIVATE))
        task = alice.task("bob", **letter(PRIVATE))
        bob.progress(task, note=PRIVATE)
        bob.reserve(f"{PRIVATE}/", note=PRIVATE)
        collection_id = self._notes(PRIVATE)
        admin.call("token.label", token_id=bob.token_id, label=PRIVATE)
        channel = admin.call("channel.add", url=f"json://127.0.0.1:1/{task.message_id}", label=PRIVATE, batch="never")
        return {
            "url": self.server.url,
            "space_id": admin.space_id,
            "actor_id": bob.actor_id,
            "consumer_id": bob.consumer_id,
            "token_id": bob.token_id,
            "token": bob.token,
            "group_id": self.group.group_id,
            "message_id": task.message_id,
            "thread_id": task.thread_id,
            "obligation_id": task.obligations[0].obligation_id,
            "receipt_item_id": task.message_id,
            "revision_item_id": task.message_id,
            "blob_id": alice.get(task).attachment_ids[0],
            "upload_id": bob.prepare(b"").upload_id,
            "collection_id": collection_id,
            "wake_id": bob.call("wake.start", adapter="command", message_ids=[task.message_id]).wake_id,
            "submission_id": admin.inspect("submissions")[0].submission_id,
            "channel_id": channel.channel_id,
            "invitation_id": admin.call("person.invite", name="newcomer").invitation_id,
            "grant_id": "grt_none",
        }

    def walker(self, who):
        """The person, and the markers that she must never see."""
        return getattr(self, who), [PRIVATE] if who == "member" else [PRIVATE, SHARED]
