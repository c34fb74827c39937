"""`waypost link`, as two owners use it."""

from tests.cli.commands.conftest import shell, waypost  # noqa: F401
from tests.links.conftest import link_of, reaches
from tests.support.process import wait_until


def test_invite_join_list_set_and_remove(waypost, ends, server):  # noqa: F811
    office, laptop = (waypost.with_options("--space", each.space_id) for each in (ends.office, ends.laptop))
    ends.office.add("carol")
    assert "There is no link" in office("link", "list").out
    invited = office("link", "invite", "Laptop", "--share", "alice", "@carol")
    assert "loopback only" in invited.err and "Shared from here: alice, carol." in invited.err
    joined = laptop("link", "join", invited.out.split()[3], "--name", "office", "--share", "bob")
    assert "office is active" in joined.out and "Shared from there: alice@office, carol@office." in joined.out
    assert "links two servers" in waypost("join", invited.out.split()[3], status=1).err

    assert office.data("link", "set", "laptop", "--unshare", "Carol")["shared"] == ["alice"]
    assert office.data("link", "set", "laptop", "--share", "carol", "--share", "alice")["shared"] == ["alice", "carol"]
    assert "does not share dave" in office("link", "set", "laptop", "--unshare", "dave", status=None).err
    assert "Say what to change" in office("link", "set", "laptop", status=None).err
    relay = ["--relay", server.url]
    assert "standard input" in office("link", "set", "laptop", *relay, status=None).err
    token = ends.with_relay(server).on_relay["office"].token
    assert "until the other side has named it" in office("link", "set", "laptop", *relay, stdin=f"{token}\r\n").out

    assert "joined does the dialing" in office("link", "set", "laptop", "--address", server.url, status=1).err
    assert laptop.data("link", "set", "office", "--address", ends.line.url)["addresses"] == [ends.line.url]
    reaches(ends.bob, ends.bob.send("alice@office"), "DELIVERED_CONFIRMED")
    wait_until(lambda: ends.line.seen)
    ends.settle()
    assert "alice@office, carol@office" in laptop("link", "list").out
    assert laptop("link", "remove", "office").out == "The link office is removed.\n"
    assert "No such link" in laptop("link", "remove", "office", status=1).err


def test_sharing_says_which_agents_lack_the_rights_to_use_the_link(waypost, ends):  # noqa: F811
    office = waypost.with_options("--space", ends.office.space_id)
    office("agent", "add", "reporter")
    office("agent", "add", "helper", "--preset", "assistant")
    office("agent", "add", "mate", "--preset", "teammate")
    invited = office("link", "invite", "laptop", "--share", "reporter", "helper", "mate", "owner", "team")
    assert "reporter can't read mail, nor write there" in invited.err
    assert "helper may answer what it is asked from there, but not write first" in invited.err
    assert invited.err.count("To change that: waypost agent set") == 2
    ends.join(invited.out.split()[3])
    wait_until(lambda: link_of(ends.office).peer_handles)

    assert "any mail from this server" in waypost("send", "bob@laptop", "-s", "Hi", "-m", "", "--profile", "mate").out
    office("agent", "set", "reporter", "--preset", "teammate")
    assert "helper may answer" in office("link", "list").out
    office("token", "issue", "helper", "--preset", "assistant", "--to", "bob@laptop")
    assert "To change that" not in office("link", "list").out
