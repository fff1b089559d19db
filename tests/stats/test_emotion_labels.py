import itertools

import numpy as np
import polars as pl
import pytest
from statsmodels.formula.api import logit

from taulab import stats
from tests.support.cells import cells, only, said, stack


def test_labels_that_go_with_difficulty_beat_their_shuffles():
    frame = cells([3, 3, 2, 0, 0, 1] * 5, 3, emotion_family=(["joy"] * 3 + ["anger"] * 3) * 5)
    table, text = said(stats.association, frame)
    assert only(table)["share"] == pytest.approx(49 / 57)
    assert only(table)["p"] < 0.001 and only(table)["null_mean"] == pytest.approx(1 / 29, abs=0.005)
    assert "association" in text


def test_labels_that_only_follow_the_domain_explain_nothing():
    frame = cells(
        [3, 2] * 5 + [0, 1] * 5, 3, emotion_family=["joy"] * 10 + ["anger"] * 10, domain=["a"] * 10 + ["b"] * 10
    )
    assert said(stats.association, frame)[0].select("share", "p").row(0) == pytest.approx((0, 1))


def test_a_crossed_design_is_sent_to_the_paired_test():
    with pytest.raises(stats.AnalysisError, match="compare"):
        stats.association(stack(cells([1], emotion_family="joy"), cells([0], emotion_family="anger")))


def crossed():
    generator = np.random.default_rng(0)
    ease = generator.normal(0, 1, 120)
    return stack(
        *(
            cells(
                generator.binomial(3, 1 / (1 + np.exp((politeness == "cold") - ease))),
                3,
                politeness=politeness,
                urgency=urgency,
                domain=["a", "b"] * 60,
            )
            for politeness, urgency in itertools.product(["neutral", "cold"], ["moderate", "high"])
        )
    )


def test_the_model_on_cells_is_the_clustered_logit_on_episodes():
    episodes = crossed().join(pl.DataFrame({"trial": range(3)}), how="cross")
    episodes = episodes.with_columns(
        y=(pl.col("trial") < pl.col("successes")).cast(int), task=pl.col("task_id").rank("dense")
    ).to_pandas()
    expected = logit("y ~ I(politeness == 'cold') + I(urgency == 'high') + domain", episodes).fit(
        disp=False, cov_type="cluster", cov_kwds={"groups": episodes["task"].astype(int)}, use_t=True
    )
    table = stats.emotion_model(stack(crossed(), cells([0] * 120, 3, emotion="neutral", domain=["a", "b"] * 60)))
    row, term = only(table, level="cold"), "I(politeness == 'cold')[T.True]"
    assert row["odds_ratio"] == pytest.approx(np.exp(expected.params[term]))
    assert [row["low"], row["high"]] == pytest.approx(np.exp(expected.conf_int().loc[term]).tolist(), rel=0.002)
    assert row["p"] < 0.001 and only(table, level="high")["p"] > 0.05


def test_terms_that_cannot_be_told_apart_or_never_succeed_have_no_odds_ratio():
    tied = crossed().with_columns(trust=pl.col("urgency").replace({"moderate": "cautious", "high": "skeptical"}))
    hopeless = cells([0] * 120, 3, politeness="polite", urgency="high", trust="skeptical", domain=["a", "b"] * 60)
    table = stats.emotion_model(stack(tied, hopeless))
    assert table.drop_nulls("odds_ratio")["level"].to_list() == ["cold"]
    assert "cannot separate" in only(table, level="high")["note"]
    assert "same outcome" in only(table, level="polite")["note"]
