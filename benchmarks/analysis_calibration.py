"""Coverage of the 95% intervals, the test's false positives and the planner's power, on simulated benchmarks.

python -m benchmarks.analysis_calibration
"""

from tests.support import calibration

BENCHMARKS, RESAMPLES = 1000, 2000
AGENTS = {"weak": calibration.WEAK, "middling": calibration.MIDDLING, "strong": calibration.STRONG}
LAYOUTS = {"1 × 50": [50], "10 × 5": [5] * 10}


def show(*fields):
    print("| " + " | ".join(f"{x:.3f}" if isinstance(x, float) else str(x) for x in fields) + " |", flush=True)


def main():
    show("tasks", "agent", "pass^1", "pass^3", "pass^3, percentile", "difference", "false positives")
    for layout, sizes in LAYOUTS.items():
        for agent, beta in AGENTS.items():
            world = (beta, sizes, BENCHMARKS)
            show(
                layout,
                agent,
                *calibration.pass_k_coverage(*world, resamples=RESAMPLES),
                calibration.pass_k_coverage(*world, resamples=RESAMPLES, interval="percentile")[1],
                calibration.difference_calibration(*world, loss=0.2, resamples=RESAMPLES)[0],
                calibration.difference_calibration(*world, loss=0, resamples=RESAMPLES)[1],
            )
    show("tasks", "task", "emotion", "simulator", "interaction", "rerun")
    for layout, sizes in (LAYOUTS | {"4 × 50": [50] * 4}).items():
        show(layout, *calibration.variance_coverage(sizes, BENCHMARKS, resamples=RESAMPLES).values())
    show_power()


def show_power():
    show("effect", "trials", "domains", "tasks", "power", "tasks by the formula", "their power")
    plans = [(0.05, 3, [1]), *((effect, trials, [1]) for effect in (0.1, 0.15, 0.2, 0.3) for trials in (1, 3, 10))]
    for effect, trials, shares in (*plans, (0.05, 3, [1, 1, 4]), (0.2, 3, [1, 1, 4])):
        planned, plain = (
            calibration.planned_power(effect, trials, shares, BENCHMARKS, column=column, resamples=RESAMPLES)
            for column in ("tasks", "tasks_by_formula")
        )
        show(effect, trials, ":".join(map(str, shares)), *planned, *plain)


if __name__ == "__main__":
    main()
