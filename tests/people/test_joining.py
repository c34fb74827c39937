"""Invitations, passwords and sign-ins of people, and what an owner of one Space can't do to someone in two."""

import uuid
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.cast import MAIL_SCOPES, Agent, Owner
from tests.support.people import PASSWORD, Person, accept, request, sign_in
from tests.support.wire import refused

pytestmark = pytest.mark.both_engines


@pytest.fixture
def server(start_server):
    """Failed sign-ins count against an address, and all tests have the same."""
    return start_server()


def spaces_of(person):
    return [space.space_id for space in person.call("space.list").spaces]


def test_a_link_lets_one_person_in_once_and_she_finds_the_mail_that_waited(server, owner, alice):
    invitation = owner.call("person.invite", name="Dana Li", request_id="k")
    assert dict(parse_qsl(urlsplit(invitation.url).query)) == {"code": invitation.code}
    replay = owner.call("person.invite", name="Dana Li", request_id="k")
    assert (replay.code, replay.url) == (None, None)
    assert invitation.code not in str(owner.inspect("audit"))
    assert "waits until they join" in alice.send("dana-li", subject="Early").honest_note
    for taken in ("owner", "all", "alice"):
        with refused("INVALID_ARGUMENT", f"@{taken} is taken"):
            owner.call("person.invite", name=taken)
    for name, password, cause in [
        ("owner", PASSWORD, "another name"),
        ("a b", PASSWORD, "letter"),
        ("dana", "short", "8"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            accept(server, invitation.code, name, password)

    dana = Person(owner, "Dana Li", name="Dana")
    assert dana.actor_id == invitation.actor_id
    with refused("UNAUTHENTICATED", "withdrawn"):
        accept(server, invitation.code, "another")
    with refused("INVALID_ARGUMENT", "has joined this Space already"):
        owner.call("person.invite", name="dana-li")
    dana.cookie = sign_in(server, "DANA")
    assert (dana.subjects("new"), spaces_of(dana)) == (["Early"], [owner.space_id])
    for name, password in [("dana", server.secret), ("nobody", PASSWORD), ("owner", PASSWORD)]:
        with refused("UNAUTHENTICATED"):
            sign_in(server, name, password)
    by_form = request("POST", f"{server.url}/admin/session", data={"name": "da\0na", "admin_secret": PASSWORD})
    assert by_form.headers["location"] == "/login?error=wrong_name"


def test_an_owner_cannot_take_over_someone_who_is_in_another_space_too(server, owner):
    dana, olga = Person(owner, "dana", name="dana"), Person(Owner(server), "olga", "owner")
    code = olga.call("person.invite", name="dana").code
    with refused("INVALID_ARGUMENT", "Someone signs in with this name"):
        accept(server, code, "dana", "a password of olga's")
    dana.cookie = accept(server, code, "dana")
    assert spaces_of(dana) == [owner.space_id, olga.space_id]
    assert spaces_of(olga) == [olga.space_id]

    [there] = [each for each in olga.call("person.list").items if each.handle == "dana"]
    with refused("FORBIDDEN", "admin"):
        olga.call("person.reset_password", actor_id="dana")
    space = olga.call("overview").space
    assert (olga.call("overview").free_bytes, olga.call("overview").database_bytes) == (None, None)
    for actor_id in (there.actor_id, space.default_actor_id):
        consumer_id = olga.call("consumer.create", actor_id=actor_id, view="inbox").consumer_id
        rights = {"actor_id": actor_id, "consumer_id": consumer_id, "scopes": MAIL_SCOPES}
        token_id = owner.call("token.issue", space_id=olga.space_id, **rights).token_id
        for operation, fields in [
            ("token.issue", rights),
            ("token.rotate", {"token_id": token_id}),
            ("token.hand_over", {"token_id": token_id}),
            ("backlog.move", {"actor_id": actor_id, "to_actor_id": olga.actor_id}),
        ]:
            with refused("FORBIDDEN", "another person's"):
                olga.call(operation, **fields)

    link = request("GET", olga.call("sign_in_link.create").url)
    olga.cookie = link.cookies["waypost_admin"]
    assert spaces_of(olga) == [olga.space_id]
    olga.call("person.remove", actor_id="dana")
    assert spaces_of(dana) == [owner.space_id]
    with refused("NOT_FOUND"):
        dana.call("inbox.counts", space_id=olga.space_id)

    owner.call("password.set", password="the admin's own")
    entries = olga.call("inspect", kind="audit").items
    assert (entries[0].operation, entries[0].by, entries[0].actor_id) == ("person.remove", "@olga", there.actor_id)
    assert {"password.set", "sign_in_link.create"}.isdisjoint(entry.operation for entry in entries)
    assert owner.inspect("audit")[0].operation == "password.set"


@pytest.mark.parametrize("change", ["person.set_role", "person.remove"])
def test_an_owner_who_loses_that_role_keeps_no_other_way_in(server, owner, change):
    olga = Person(owner, "olga", "owner")
    consumer_id = olga.call("consumer.create", actor_id=olga.actor_id, view="space_log").consumer_id
    issued = olga.call("token.issue", actor_id=olga.actor_id, consumer_id=consumer_id, scopes=["space.observe"])
    spare = olga.call("person.invite", name="spare", role="owner")
    owner.call(change, actor_id="olga", **{"role": "member"} if change == "person.set_role" else {})
    owner.call("actor.enable", actor_id=olga.actor_id)
    with refused("UNAUTHENTICATED"):
        Agent(owner, "http", olga.actor_id, "olga", consumer_id, issued.token_id, issued.token).describe()
    with refused("UNAUTHENTICATED", "withdrawn"):
        accept(server, spare.code, "spare")
    with refused("FORBIDDEN" if change == "person.set_role" else "UNAUTHENTICATED"):
        olga.call("overview")


def test_the_admin_resets_a_forgotten_password_and_only_the_newest_link_sets_it(server, owner):
    dana = Person(owner, "dana", name="dana")
    earlier, reset = (owner.call("person.reset_password", actor_id="dana") for _ in range(2))
    ordinary = Owner(server).call("person.invite", name="dana")
    with refused("UNAUTHENTICATED"):
        spaces_of(dana)
    with refused("INVALID_ARGUMENT", "Someone signs in"):
        accept(server, ordinary.code, "dana", "a stranger's choice")
    with refused("UNAUTHENTICATED", "withdrawn"):
        accept(server, earlier.code, "dana", "a stranger's choice")
    accept(server, reset.code, "dana", "her new password")
    with refused("UNAUTHENTICATED", "used"):
        accept(server, reset.code, "dana", "a stranger's choice")
    dana.cookie = sign_in(server, "dana", "her new password")

    owner.call("actor.disable", actor_id=dana.actor_id)
    with refused("UNAUTHENTICATED"):
        spaces_of(dana)
    owner.call("actor.enable", actor_id=dana.actor_id)
    server.folder.rotate_admin_secret()
    with refused("UNAUTHENTICATED"):
        spaces_of(dana)
    sign_in(server, "dana", "her new password")


def test_a_disabled_owner_cannot_come_back_by_a_link_that_she_made(server, owner):
    olga = Person(owner, "olga", "owner")
    hers, the_admins = olga.call("person.invite", name="spare", role="owner"), owner.call("person.invite", name="fay")
    owner.call("actor.disable", actor_id=olga.actor_id)
    with refused("UNAUTHENTICATED", "withdrawn"):
        accept(server, hers.code, "spare")
    accept(server, the_admins.code, "fay")


@pytest.mark.slow
def test_guesses_at_one_name_are_limited_from_however_many_addresses(start_server):
    server = start_server(public_origin="https://mail.example")
    Person(Owner(server), "dana", name="dana")

    def status(name, password, number):
        given, forwarded = {"name": name, "password": password}, {"x-forwarded-for": f"192.0.2.{number}"}
        return request("POST", f"{server.url}/admin/session", json=given, headers=forwarded).status_code

    assert [status("dana", uuid.uuid4().hex, 1) for _ in range(12)] == [401] * 10 + [429] * 2
    assert status("dana", PASSWORD, 2) == 200
    assert [status("Dana", uuid.uuid4().hex, number) for number in range(3, 14)] == [401] * 10 + [429]
    assert status("owner", server.secret, 14) == 200


def test_an_invitation_does_not_bring_back_one_who_was_retired(owner):
    actor_id = owner.call("person.invite", name="dana").actor_id
    owner.call("actor.retire", actor_id=actor_id)
    with refused("FORBIDDEN", "is retired"):
        owner.call("person.invite", name=actor_id)


def test_the_form_does_not_tell_a_right_code_from_a_wrong_one_past_the_limit(server, owner):
    def cause(code):
        form = {"code": code, "name": "dana", "password": PASSWORD, "repeated": PASSWORD}
        answer = request("POST", f"{server.url}/admin/invitation", data=form, headers={"origin": server.url})
        return dict(parse_qsl(urlsplit(answer.headers["location"]).query)).get("error")

    code = owner.call("person.invite", name="dana").code
    assert [cause(uuid.uuid4().hex) for _ in range(11)] == ["UNAUTHENTICATED"] * 10 + ["RATE_LIMITED"]
    assert cause(code) == "RATE_LIMITED"
