import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.metrics.registry import LEVELS
from stsepr_mesa.verify.advice import advise
from stsepr_mesa.verify.cases import Lesson
from stsepr_mesa.verify.entrants import BASELINE, Entrant
from stsepr_mesa.verify.measures import errors

TRUTH = pd.Series(np.ones(400))


def runs(error, rng, seeds=3):
    """Each person has their own error, the same under every seed."""
    made = TRUTH + rng.exponential(error, len(TRUTH))
    return [dict.fromkeys(LEVELS["individual"], errors(TRUTH, made))] * seeds


def advice(rng, **error):
    entrants = [Entrant(name, "empirical", name == "replay", name) for name in error]
    every = {name: runs(size, rng) for name, size in (error | {BASELINE.name: 0.05}).items()}
    return advise("individual", [*entrants, BASELINE], every)


def test_the_score_is_a_geometric_mean():
    run = dict(
        zip(LEVELS["collective"], (errors(TRUTH, TRUTH + e) for e in (0.1, 0.1, 1.6, 1.6)), strict=True)
    )
    found = advise("collective", [Entrant("one", "yours"), BASELINE], {"one": [run], BASELINE.name: [run]})
    assert found.scores["one"] == pytest.approx(0.4)


def test_the_baseline_is_never_the_advice_and_replay_is_pointed_out():
    found = advice(np.random.default_rng(0), plain=0.6, replay=0.2)
    assert (found.best.name, found.within_noise, found.best_without_replay.name) == ("replay", [], "plain")
    for words in ("beyond noise", "Repeating history does better", "not anonymous"):
        assert words in found.summary


def test_equal_models_are_within_noise_about_19_times_in_20():
    rng = np.random.default_rng(0)
    assert 0.9 < np.mean([bool(advice(rng, one=0.3, two=0.3).within_noise) for _ in range(150)]) < 0.99


def test_no_better_than_nothing_is_said():
    assert "no model suits" in advice(np.random.default_rng(0), one=1.2).summary


def test_a_lesson_counts_the_pairs_that_agree():
    points = {"a": (1, 5), "b": (2, 3), "c": (3, 4), "same x as c": (3, 1), "unscored": (9, np.nan)}
    assert Lesson("", "", "", 1, points).pairs == (4, 5)
    assert Lesson("", "", "", -1, points).pairs == (1, 5)
