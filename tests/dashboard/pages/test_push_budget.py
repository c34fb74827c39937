import pytest

from waypost.state.live import Budget


def test_a_quiet_server_pushes_at_once():
    budget = Budget(now=0)
    assert [budget.spend(0.02, now) for now in range(0, 100, 2)] == [0] * 50


@pytest.mark.parametrize("cost", [0.002, 0.02, 0.09])
def test_under_unending_change_pushes_take_a_small_share_and_never_stop(cost):
    budget, now, rounds = Budget(now=0), 0, 0
    while now < 300:
        now, rounds = now + cost, rounds + 1
        pause = budget.spend(cost, now)
        assert pause <= 5
        now += pause
    assert rounds * cost / now < 0.025
