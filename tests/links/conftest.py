"""Two Spaces with a line between them. The office invites and has alice; the laptop joins and has bob."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.links.line import Line
from tests.support.cast import Owner, every
from tests.support.process import wait_until
from waypost.contract.links.code import LinkCode


def leading_to(code, *addresses):
    return replace(LinkCode.parse(code), addresses=list(addresses)).text()


def link_of(owner):
    [link] = owner.call("link.list").items
    return link


def inbox(agent):
    """Subjects, oldest first, without notices."""
    return [item.subject for item in every(agent.mail, box="inbox", limit=100) if item["from"] != "waypost"][::-1]


def reaches(sender, message, state):
    wait_until(lambda: sender.delivery(message).state == state)


class Ends:
    def __init__(self, office_server, laptop_server, closing):
        self.office, self.laptop = Owner(office_server), Owner(laptop_server)
        self.alice, self.bob = self.office.add("alice"), self.laptop.add("bob")
        self.line = closing.enter_context(Line(office_server.url))
        self._closing = closing
        self._relays = {"office": None, "laptop": None}
        closing.callback(self._part)

    def with_relay(self, server):
        self.relay = Owner(server)
        self.relay_line = self._closing.enter_context(Line(server.url))
        self.on_relay = {name: self.relay.add(name) for name in self._relays}
        self._relays = {name: {"url": self.relay_line.url, "token": each.token} for name, each in self.on_relay.items()}
        return self

    def relay_for(self, name):
        return self._relays[name]

    def invite(self, **fields):
        new = self.office.call("link.invite", name="laptop", share=["alice"], relay=self._relays["office"], **fields)
        return leading_to(new.code, self.line.url)

    def join(self, code, **fields):
        fields = {"name": "office", "share": ["bob"], "relay": self._relays["laptop"]} | fields
        return self.laptop.call("link.join", code=code, **fields)

    def link(self):
        self.join(self.invite())
        self.settle()
        return self

    def settle(self):
        wait_until(lambda: not any(link_of(owner).waiting for owner in (self.office, self.laptop) * 2))

    def _part(self):
        """So that a shared server does not go on serving the links of finished tests."""
        for owner in (self.office, self.laptop):
            for link in owner.call("link.list").items if owner.server.process.poll() is None else ():
                owner.call("link.remove", link_id=link.link_id)


@pytest.fixture
def new_ends(start_server):
    """It needs `start_server` so that a test's own servers outlast it."""
    with ExitStack() as closing:
        yield lambda office_server, laptop_server: Ends(office_server, laptop_server, closing)


@pytest.fixture
def ends(new_ends, server):
    return new_ends(server, server)
