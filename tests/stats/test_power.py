import math

import numpy as np
import pytest
from statsmodels.stats.power import NormalIndPower

from taulab import stats
from tests.support.cells import cells, only, stack

PILOT = cells([1, 2] * 50, 3)


def test_a_pilot_with_one_arm_assumes_h_and_says_so():
    row = only(stats.plan(PILOT, effect=0.05, trials=3))
    spread = math.sqrt(2 * (1 / 3) / 3 + 0.1**2)
    assert row["tasks"] == math.ceil(NormalIndPower().solve_power(0.05 / spread, alpha=0.05, power=0.8, ratio=0))
    assert row["episodes"] == 6 * row["tasks"]
    assert (row["h"], row["better_buy"]) == (0.1, "tasks") and "assumed" in row["note"]


def test_the_detectable_effect_needs_the_tasks_and_trials_at_hand():
    row = only(stats.plan(PILOT))
    again = only(stats.plan(PILOT, effect=row["detectable_effect"] * 1.0001))
    assert (again["tasks"], again["trials_needed"]) == (100, 3)
    assert row["with_double_tasks"] < row["with_double_trials"] < row["detectable_effect"]


def test_a_pilot_without_noise_claims_no_detectable_effect():
    row = only(stats.plan(stack(*(cells([3] * 20, 3, emotion=emotion) for emotion in ("neutral", "dread")))))
    assert (row["rerun"], row["h"]) == (0, 0)
    assert row["detectable_effect"] is row["with_double_tasks"] is row["with_double_trials"] is None
    assert "no rerun noise" in row["note"]


def test_no_number_of_trials_makes_up_for_too_few_tasks():
    assert only(stats.plan(PILOT, effect=0.02))["trials_needed"] is None


@pytest.mark.parametrize("h", [0.1, 0.25])
def test_h_is_recovered_from_two_arms(h):
    generator = np.random.default_rng(0)
    chances = 0.45 + h * generator.choice([-1, 1], 999)
    frame = stack(
        cells(generator.binomial(9, 0.5, 999), 9, emotion="neutral"),
        cells(generator.binomial(9, chances), 9, emotion="anger"),
    )
    assert only(stats.plan(frame))["h"] == pytest.approx(h, abs=0.03)


def test_one_trial_per_cell_gives_a_safe_plan():
    row = only(stats.plan(cells([1, 0] * 10)))
    assert row["rerun"] == pytest.approx(0.25) and "upper bound" in row["note"]


@pytest.mark.parametrize("options", [{"effect": 5}, {"effect": 0}, {"effect": math.nan}, {"trials": 0}, {"h": -1}])
def test_impossible_requests_are_refused(options):
    with pytest.raises(stats.AnalysisError):
        stats.plan(PILOT, **options)


def test_a_small_plan_says_that_it_is_optimistic():
    assert "less power" in only(stats.plan(PILOT, effect=0.2))["note"]
    assert "less power" not in only(stats.plan(PILOT, effect=0.1))["note"]
