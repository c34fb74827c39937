"""The fixed cast: an owner with a Space of their own, and agents that call over HTTP or MCP."""

import hashlib
import uuid
from dataclasses import dataclass, replace

from tests.support.wire import OPERATIONS, TRANSPORTS, bearer, data_of, decode, http, over_http
from waypost.client import Client, OwnerClient

MAIL_SCOPES = ["message.send", "message.read", "receipt.write", "blob.write"]
ALL_SCOPES = [*MAIL_SCOPES, "space.observe", "blob.reference", "memory.read", "memory.write", "event.subscribe"]


def large(content):
    """Too large for the database to keep, so that it goes to the blob store."""
    return content.ljust(65 << 10)


def every(fetch, key="items", **fields):
    """The items of every page."""
    page = fetch(**fields)
    items = list(page[key])
    while page.has_more:
        page = fetch(**fields | {"cursor": page.next_cursor})
        items += page[key]
    return items


@dataclass(frozen=True)
class Agent:
    owner: "Owner"
    transport: str
    actor_id: str
    handle: str
    consumer_id: str
    token_id: str
    token: str
    collection_id: str | None = None

    @property
    def url(self):
        return self.owner.url

    def over(self, transport):
        return replace(self, transport=transport)

    def client(self):
        """The typed client, as this agent."""
        return Client(self.url, self.token)

    def call(self, operation, /, **fields):
        return TRANSPORTS[self.transport](self.url, self.token, operation, fields)

    def request(self, method, path, headers=None, **options):
        return http.request(method, self.url + path, headers=bearer(self.token) | (headers or {}), **options)

    def describe(self):
        return self.call("describe")

    def send(self, *to, subject="Plan", text="Ready?", **fields):
        """Each call has a `request_id` of its own, unless it is given one, or None."""
        fields = {"request_id": uuid.uuid4().hex, "subject": subject, "body": {"text": text}} | fields
        return self.call("message.send", **({"recipient_ids": list(to)} if to else {}) | fields)

    def reply(self, message, text="Yes.", **fields):
        return self.send(**{"subject": None, "text": text, "in_reply_to": message.message_id} | fields)

    def task(self, *to, **fields):
        return self.send(*to, kind="task", **fields)

    def claim(self, **fields):
        return self.call("task.claim", **fields).task

    def progress(self, message, **fields):
        return self.call("obligation.progress", obligation_id=self._obligation_id(message), **fields)

    def reserve(self, *paths, **fields):
        return self.call("reservation.reserve", paths=list(paths), **fields)

    def mail(self, **fields):
        return self.call("mail.list", **fields)

    def subjects(self, **fields):
        return [item.subject for item in every(self.mail, **fields)]

    def get(self, message):
        return self.call("message.get", message_id=message.message_id)

    def open(self, message, **fields):
        return self.call("message.open", message_id=message.message_id, **fields)

    def feed(self, **fields):
        return self.call("inbox.read", **fields)

    def ack(self, message, stage, **fields):
        return self.call("receipt.ack", items=[{"message_id": message.message_id, "stage": stage}], **fields)

    def obligations(self, **fields):
        return self.call("obligation.list", **fields)

    def delivery(self, message):
        """The one obligation of a message that this agent sees."""
        [obligation] = self.obligations(message_id=message.message_id).items
        return obligation

    def complete(self, message, **fields):
        return self.call("obligation.complete", obligation_id=self._obligation_id(message), **fields)

    def revise(self, message, action, note="Plans changed.", **fields):
        fields |= {"obligation_id": self._obligation_id(message), "action": action, "note": note}
        return self.call("obligation.revise", **fields)

    def _obligation_id(self, message):
        return message.obligation_id if "obligation_id" in message else message.obligations[0].obligation_id

    def prepare(self, content, **fields):
        facts = {"size_bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        return self.call("blob.prepare", **{"content_type": "application/octet-stream"} | facts | fields)

    def put(self, prepared, content, headers=None):
        headers = bearer(self.token) | vars(prepared.required_headers) | (headers or {})
        return data_of(decode(http.put(prepared.upload_url, headers=headers, content=content).text))

    def upload(self, content, **fields):
        prepared = self.prepare(content, **fields)
        self.put(prepared, content)
        return self.call("blob.commit", upload_id=prepared.upload_id)

    def download(self, blob_id):
        answer = self.request("GET", f"/v0/blobs/{blob_id}/content")
        return answer.content if answer.is_success else data_of(decode(answer.text))

    def publish(self, expected_revision, notes=None, **fields):
        """`notes` maps paths to texts."""
        if notes is not None:
            fields["items"] = [{"path": path, "text": text} for path, text in notes.items()]
        fields = {"collection_id": self.collection_id, "expected_revision": expected_revision} | fields
        return self.call("memory.publish", **fields)

    def memory(self, **fields):
        return self.call("memory.read", **{"collection_id": self.collection_id} | fields)

    def notes(self, **fields):
        return {item.path: item.text for item in every(self.memory, include_text=True, **fields)}


class Owner:
    """The admin secret, at work in a new Space. Its agents call over `transport`."""

    def __init__(self, server, transport="http", name="Test"):
        self.server, self.transport, self.space_id = server, transport, None
        self.space = self.call("space.create", display_name=name)
        self.space_id = self.space.space_id
        self.actor_id, self.consumer_id = self.space.default_actor_id, self.space.default_consumer_id

    @property
    def url(self):
        return self.server.url

    def client(self):
        """The typed client, in this Space."""
        return OwnerClient(self.url, self.server.secret, space_id=self.space_id)

    def call(self, operation, /, **fields):
        if "{space_id}" in OPERATIONS[operation].routes[0]:
            fields.setdefault("space_id", self.space_id)
        return over_http(self.url, self.server.secret, operation, fields)

    def request(self, method, path, **options):
        """A path that starts with `S/` is one of this Space."""
        path = f"/admin/v0/spaces/{self.space_id}{path[1:]}" if path.startswith("S/") else path
        return http.request(method, self.url + path, headers=bearer(self.server.secret), **options)

    def inspect(self, kind, **filters):
        rows = every(lambda **fields: self.call("inspect", **fields), kind=kind, **filters)
        # What is done to the whole server is in every Space's log, also if an earlier test did it.
        return [row for row in rows if kind != "audit" or row.created_at >= self.space.created_at]

    def add(self, name, preset="teammate", **fields):
        made = self.call("agent.create", display_name=name, preset=preset, **fields)
        ids = (made.actor_id, made.handle, made.consumer_id, made.token_id, made.token, made.collection_id)
        return Agent(self, self.transport, *ids)

    def token_for(self, agent, scopes=MAIL_SCOPES, *, expires_at=None, default_recipient_id=None, **grants):
        """The same Actor and Consumer with another token, which may write to everyone unless `grants` differ."""
        issued = self.call(
            "token.issue",
            actor_id=agent.actor_id,
            consumer_id=agent.consumer_id,
            scopes=scopes,
            resource_grants={"recipient_ids": ["*"]} | grants,
            expires_at=expires_at,
            default_recipient_id=default_recipient_id,
        )
        return replace(agent, token_id=issued.token_id, token=issued.token)

    def consumer_for(self, agent, scopes=MAIL_SCOPES, view="inbox", filter=None, **grants):
        """The same Actor on another installation."""
        consumer = self.call("consumer.create", actor_id=agent.actor_id, view=view, filter=filter)
        return self.token_for(replace(agent, consumer_id=consumer.consumer_id), scopes, **grants)

    def observer(self):
        return self.consumer_for(self.add("observer"), ["space.observe", "receipt.write"], view="space_log")

    def in_person(self):
        """The owner's own Actor with a token, to read and write mail as the dashboard does."""
        return self.token_for(Agent(self, self.transport, self.actor_id, "owner", self.consumer_id, "", ""))

    def revoke(self, agent):
        return self.call("token.revoke", token_id=agent.token_id)

    def disable(self, agent):
        return self.call("actor.disable", actor_id=agent.actor_id)

    def set_privacy(self, *rules, **fields):
        """A rule is a kind, or a (kind, value) pair. The policy redacts for all agents unless `fields` differ."""
        policy = {
            "expected_revision": self.call("privacy.get").revision,
            "enabled": True,
            "mode": "redact",
            "all_agents": True,
            "rules": [
                {"kind": rule} if isinstance(rule, str) else {"kind": rule[0], "value": rule[1]} for rule in rules
            ],
        }
        return self.call("privacy.set", **policy | fields)
