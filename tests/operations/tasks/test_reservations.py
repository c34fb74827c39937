import pytest

from tests.support.process import wait_until
from tests.support.timing import at_once
from tests.support.wire import refused
from waypost.contract.errors import WaypostError
from waypost.store import clock


def held(agent, **fields):
    return [(each.path, each.holder) for each in agent.call("reservation.list", **fields).items]


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("src/api/", "src/api/routes.py", True),
        ("src/api/**", "./src/api/v1/", True),
        ("src/api/routes.py", "src/", True),
        ("src/api/routes.py", "src\\api\\..\\api\\routes.py", True),
        ("src/api", "src/api/routes.py", True),
        ("caf\u00e9.md", "cafe\u0301.md", True),
        ("**", "README.md", True),
        ("README.md", ".", True),
        ("src/api/", "src/api2/routes.py", False),
        ("src/api.py", "src/api/", False),
        ("src/a_i/", "src/api/x", False),
        ("app/[id].tsx", "app/i.tsx", False),
    ],
)
def test_paths_overlap_where_one_is_or_holds_the_other(alice, bob, first, second, overlap):
    alice.reserve(first)
    assert bool(held(bob, paths=[second])) == overlap


def test_a_refusal_names_the_holder_its_note_and_its_end_and_takes_nothing(alice, bob):
    [taken] = alice.reserve("src/api/", note="Renaming routes").reservations
    with pytest.raises(WaypostError) as refusal:
        bob.reserve("docs/", "src/api/routes.py")
    details = refusal.value.to_wire()["details"]
    assert (refusal.value.code, refusal.value.code.http_status) == ("RESERVED", 409)
    assert (details["holder"], details["note"], details["ends_at"]) == ("alice", "Renaming routes", taken.ends_at)
    assert held(bob) == [("src/api/", "alice")]


def test_of_racing_agents_one_gets_a_path(owner):
    agents = [owner.add(f"agent-{number}") for number in range(5)]
    outcomes = at_once(*(lambda agent=agent: agent.reserve("src/") for agent in agents))
    assert sum(isinstance(outcome, WaypostError) for outcome in outcomes) == 4


def test_only_the_holder_gives_paths_back(alice, bob):
    alice.reserve("src/a.py", "src/b.py", "docs/")
    assert bob.reserve("src/", release=True).released == []
    assert alice.reserve("src/", release=True).released == ["src/a.py", "src/b.py"]
    assert (alice.reserve(release=True).released, held(bob)) == (["docs/"], [])


def test_projects_are_apart_but_a_reservation_with_none_meets_them_all(alice, bob, outsider):
    alice.reserve("src/", project="shop")
    bob.reserve("src/", project="blog")
    outsider.reserve("src/", project="shop")
    with refused("RESERVED"):
        bob.reserve("src/x.py")


@pytest.mark.parametrize("transport", ["http"])
def test_a_reservation_ends_with_its_lease(alice, bob):
    alice.reserve("src/", lease_seconds=1)
    wait_until(lambda: not held(bob))
    assert alice.reserve("src/", automatic=True).reservations == []
    bob.reserve("src/")


@pytest.mark.parametrize("to", ["team", "bob"])
def test_a_reservation_is_renewed_and_ends_with_the_task_that_it_was_taken_for(alice, bob, to):
    bob.reserve("notes/")
    task = alice.task(to)
    bob.claim(message_id=task.message_id)
    [taken] = bob.reserve("src/").reservations
    # A renewal in the same millisecond would give the same end.
    taken_by = clock.now()
    wait_until(lambda: clock.now() > taken_by)
    bob.progress(task)
    [renewed] = alice.call("reservation.list", paths=["src/"]).items
    assert (taken.message_id, renewed.ends_at > taken.ends_at) == (task.message_id, True)
    bob.complete(task, result="R")
    assert held(alice) == [("notes/", "bob")]


def test_a_reservation_lasts_as_long_as_its_tasks_long_lease_unless_given_its_own(alice, bob):
    alice.task("team")
    lease_ends_at = bob.claim(lease_seconds=7200).obligation.lease_ends_at
    assert bob.reserve("src/").reservations[0].ends_at >= lease_ends_at
    assert bob.reserve("docs/", lease_seconds=60).reservations[0].ends_at < lease_ends_at


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize("path", ["/etc/passwd", "../x", "src/*.py", " ", "C:\\src", "a\nb", "a/" * 100])
def test_a_path_outside_the_project_or_a_pattern_is_refused(alice, path):
    with refused("INVALID_ARGUMENT", "The path"):
        alice.reserve(path)


def test_a_note_passes_the_privacy_rules_of_any_agent_that_could_see_it(owner, alice, bob):
    owner.set_privacy("credential", all_agents=False, actor_ids=[bob.actor_id])
    assert alice.reserve("src/", note="Use sk-abcdefghijklmnop1234").reservations[0].note == "Use [REDACTED]"
    with refused("PRIVACY_BLOCKED"):
        alice.reserve("keys/sk-abcdefghijklmnop1234")


@pytest.mark.parametrize("transport", ["http"])
@pytest.mark.parametrize("asked", ["src/", "."])
def test_more_than_a_page_of_reservations_in_the_way_are_all_listed(alice, bob, asked):
    paths = [f"src/{number:03}.py" for number in range(150)]
    alice.reserve(*paths)
    first = bob.call("reservation.list", paths=[asked], limit=100)
    assert first.has_more
    second = bob.call("reservation.list", paths=[asked], limit=100, cursor=first.next_cursor)
    assert ([each.path for each in first.items + second.items], second.has_more) == (paths, False)
    with refused("RESERVED", "at least 100 more"):
        bob.reserve(asked)
