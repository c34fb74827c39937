"""With pruning, steady traffic leaves a store of steady size."""

import pytest

from benchmarks import years


@pytest.mark.slow
def test_a_year_with_ninety_days_kept_grows_only_by_its_retry_keys(tmp_path):
    days = years.simulate(tmp_path, rounds_a_visit=12, days_between_visits=10)

    sizes = {day.day: day.store_bytes for day in days}
    print(f"{years.growth_for_each_key(days):.0f} bytes a key;", {day: sizes[day] for day in (10, 90, 180, 360)})
    assert days[-1].pruned_keys > 2000
    assert years.growth_for_each_key(days) < 150
    assert sizes[360] - sizes[180] < (sizes[90] - sizes[10]) / 5
