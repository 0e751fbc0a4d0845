import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import spatial, stats

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics import scores as s
from stsepr_mesa.metrics.registry import MEASURES


def histograms(least):
    pairs = st.tuples(st.integers(least, 9), st.integers(least, 9))
    return st.lists(pairs, min_size=3, max_size=12).map(lambda bins: np.array(bins).T)


@given(histograms(1))
def test_scores_agree_with_scipy(sides):
    a, b = sides
    assume(np.ptp(a) and np.ptp(b))
    p, q, bins = a / a.sum(), b / b.sum(), np.arange(len(a))
    expected = {
        "rmse": spatial.distance.euclidean(p, q) / len(p) ** 0.5,
        "kl": stats.entropy(p, q),
        "hellinger": max(0, 1 - np.sqrt(p * q).sum()) ** 0.5,
        "pearson": stats.pearsonr(p, q).statistic,
        "spearman": stats.spearmanr(p, q).statistic,
        "jensen_shannon": spatial.distance.jensenshannon(p, q, base=2) ** 2,
        "wasserstein": stats.wasserstein_distance(bins, bins, p, q),
    }
    assert s.score_all(MEASURES["jump_length"], a, b) == pytest.approx(expected, abs=1e-7)


@given(histograms(0))
def test_identical_sides_score_exactly_best_and_others_stay_in_range(sides):
    a, b = sides
    assume(a.any() and b.any())
    for score in s.SCORES.values():
        same, other = score.function(a, a), score.function(a, b)
        assert same == score.best or (score.best == 1 and np.isnan(same))
        low, high = sorted([score.best, score.worst])
        assert low <= other <= high + 1e-12 or (score.best == 1 and np.isnan(other))
        assert not np.isinf(other)


def test_a_bin_empty_on_both_sides_changes_only_wasserstein():
    for key, score in s.SCORES.items():
        same = score.function([5, 1, 3], [1, 0, 4]) == pytest.approx(
            score.function([5, 0, 1, 3], [1, 0, 0, 4])
        )
        assert same == (key != "wasserstein")


def test_kl_gives_an_empty_bin_half_a_count():
    assert s.kl([5, 5], [10, 0]) == pytest.approx(stats.entropy([5, 5], [10, 0.5]))
    assert s.kl([10, 0], [5, 5]) == pytest.approx(np.log(2))
    assert s.kl([0.5, 0.5, 0], [0.8, 0, 0.2]) == pytest.approx(stats.entropy([1, 1, 0], [0.8, 0.1, 0.2]))


def test_kl_does_not_punish_a_small_sample_for_missing_rare_bins():
    assert s.kl([10**6] + [1] * 20, [10] + [0] * 20) < 1e-6


def test_midnight_is_next_to_23():
    late, early = np.eye(24)[[23, 1]]
    assert s.score_all(MEASURES["activity_per_hour"], late, early)["wasserstein"] == 2
    assert s.wasserstein(late, early) == 22


def test_a_side_with_no_counts_has_no_score():
    assert all(np.isnan(score.function([1, 2], [0, 0])) for score in s.SCORES.values())


def test_common_part_of_commuters():
    assert s.common_part_of_commuters([10, 0], [5, 15]) == pytest.approx(1 / 3)
    assert s.common_part_of_commuters([5, 15], [10, 0]) == pytest.approx(1 / 3)
    real, synthetic = pd.Series({("A", "B"): 10}), pd.Series({("B", "A"): 15, ("A", "B"): 5})
    assert s.common_part_of_commuters(real, synthetic) == pytest.approx(1 / 3)


@pytest.mark.parametrize(("other", "message"), [([1], "same bins"), ([1, -1], "not negative")])
def test_bad_counts_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        s.hellinger([1, 2], other)
