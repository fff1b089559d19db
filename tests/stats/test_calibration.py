import pytest

from tests.support import calibration

LAYOUTS = pytest.mark.parametrize("sizes", [[50], [5] * 10], ids=["1x50", "10x5"])
QUICK = {"resamples": 1000}


@LAYOUTS
@pytest.mark.parametrize("agent", [calibration.WEAK, calibration.STRONG], ids=["weak", "strong"])
def test_intervals_cover_the_true_pass_k(agent, sizes):
    assert min(calibration.pass_k_coverage(agent, sizes, 400, **QUICK)) >= 0.92


def test_the_percentile_bootstrap_fails_the_same_check():
    assert calibration.pass_k_coverage(calibration.WEAK, [50], 100, interval="percentile", **QUICK)[1] < 0.5


@LAYOUTS
def test_differences_are_covered_and_false_positives_are_rare(sizes):
    world = (calibration.MIDDLING, sizes, 400)
    assert calibration.difference_calibration(*world, loss=0.2, **QUICK)[0] >= 0.92
    assert calibration.difference_calibration(*world, loss=0, **QUICK)[1] <= 0.06


def test_intervals_cover_the_true_components():
    assert min(calibration.variance_coverage([50], 300, **QUICK).values()) >= 0.88


@pytest.mark.parametrize("shares", [[1], [1, 1, 4]], ids=["one domain", "unequal domains"])
def test_the_planned_tasks_give_80_percent_power_with_the_real_test(shares):
    assert calibration.planned_power(0.05, 3, shares, 600, **QUICK)[1] == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(("effect", "trials"), [(0.2, 1), (0.2, 3), (0.2, 10)])
def test_so_do_small_plans(effect, trials):
    tasks, power = calibration.planned_power(effect, trials, [1], 600, **QUICK)
    assert tasks < 100 and power == pytest.approx(0.8, abs=0.05)
