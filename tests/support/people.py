"""A person who has taken up an invitation, and calls with her sign-in's cookie."""

import re
import uuid
from urllib.parse import quote

import httpx

from tests.support.wire import OPERATIONS, data_of, decode, encode
from waypost.contract.operations.operation import AS_OWNER

PASSWORD = "correct horse battery"
# Every request gets a new client, since one that is shared would keep the cookie and send it in other tests.
_TLS = httpx.create_ssl_context()


def request(method, url, **options):
    return httpx.request(method, url, timeout=120, trust_env=False, verify=_TLS, **options)


def cookie_from(answer):
    data_of(decode(answer.text))
    return answer.cookies["waypost_admin"]


def accept(server, code, name, password=PASSWORD):
    given = {"code": code, "name": name, "password": password}
    return cookie_from(request("POST", f"{server.url}/admin/invitation", json=given))


def sign_in(server, name, password=PASSWORD):
    return cookie_from(request("POST", f"{server.url}/admin/session", json={"name": name, "password": password}))


class Person:
    """`name` is what she signs in with. It is unique on the server, which tests share."""

    def __init__(self, inviter, handle, role="member", name=None):
        invitation = inviter.call("person.invite", name=handle, role=role)
        self.server, self.space_id = inviter.server, inviter.space_id
        self.handle, self.actor_id = invitation.handle, invitation.actor_id
        self.name = name or f"p{uuid.uuid4().hex[:12]}"
        self.cookie = accept(self.server, invitation.code, self.name)

    def request(self, method, path, headers=None, **options):
        own = {"cookie": f"waypost_admin={self.cookie}", "origin": self.server.url, "content-type": "application/json"}
        return request(method, self.server.url + path, headers=own | (headers or {}), **options)

    def answer(self, name, fields, route=None):
        """The HTTP answer to an operation. An agent's is called as her own Actor."""
        operation, fields = OPERATIONS[name], dict(fields)
        method, path = (route or operation.routes[0]).split()
        path = path if operation.for_owner else AS_OWNER + path
        if "{space_id}" in path:
            fields.setdefault("space_id", self.space_id)
        path = re.sub(r"{(\w+)}", lambda match: quote(fields.pop(match[1]), safe=""), path)
        given = {name: value for name, value in fields.items() if value is not None}
        return self.request(method, path, **{"params": given} if method == "GET" else {"content": encode(given)})

    def call(self, operation, /, **fields):
        return data_of(decode(self.answer(operation, fields).text))

    def send(self, *to, text="Ready?", **fields):
        fields |= {"recipient_ids": list(to)} if to else {}
        return self.call("message.send", request_id=uuid.uuid4().hex, body={"text": text}, **fields)

    def reply(self, message, text):
        return self.send(text=text, in_reply_to=message.message_id)

    def subjects(self, view="inbox", **fields):
        return [each.subject for each in self.call("conversation.list", view=view, **fields).items]
