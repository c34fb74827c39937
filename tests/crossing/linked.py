"""Spaces that are linked to each other."""

from tests.links.conftest import leading_to
from tests.support.cast import Owner, every
from tests.support.process import wait_until


def link(inviter, inviters_name, inviter_shares, joiner, joiners_name, joiner_shares, through=None):
    """Each name is what the other side calls that one."""
    code = inviter.call("link.invite", name=joiners_name, share=inviter_shares).code
    code = leading_to(code, through.url) if through else code
    joiner.call("link.join", code=code, name=inviters_name, share=joiner_shares)
    settle(inviter, joiner)


def settle(*owners):
    """Until nothing waits on any of their links. A parcel may queue an answer, so all are looked at twice."""

    def is_quiet():
        links = (each for owner in (*owners, *owners) for each in owner.call("link.list").items)
        return not any(each.waiting for each in links if each.state == "active")

    wait_until(is_quiet)


def notices(agent):
    return [agent.get(item) for item in every(agent.mail, box="inbox") if item["from"] == "waypost"]


class Pair:
    """Home shares alice. Far shares bob, and the group crew, of dan and eve. Nobody shares carol."""

    def __init__(self, server, far_server=None, through=None):
        self.home, self.far = Owner(server), Owner(far_server or server)
        self.alice, self.carol = self.home.add("alice"), self.home.add("carol")
        self.bob, self.dan, self.eve = self.far.add("bob"), self.far.add("dan"), self.far.add("eve")
        self.far.call("group.create", handle="crew", member_ids=["dan", "eve"])
        link(self.home, "home", ["alice"], self.far, "far", ["bob", "crew"], through)

    def settle(self):
        settle(self.home, self.far)

    def latest(self, agent):
        """The last message to reach this agent, once all has crossed."""
        self.settle()
        return agent.mail(box="all", limit=1).items[0]

    def delivery(self, agent, message):
        self.settle()
        return agent.delivery(message)

    def part(self):
        """So that the shared server does not go on serving the links of finished tests."""
        for owner in (self.home, self.far):
            for each in owner.call("link.list").items:
                owner.call("link.remove", link_id=each.link_id)
