import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence import trees
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.evidence.trees import Cases, Question, check_tree, grow, histograms, leaf, quantile, split
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.pooling import PooledMap

QUESTION = Question((6, 4), 3)


def grown(person, features, answer, weight=1.0, min_people=5, question=QUESTION):
    zeros = np.zeros(len(person), np.int64)
    records = Stays(person, zeros, zeros, zeros, pd.RangeIndex(person.max() + 1))
    tiles = Places(gpd.GeoSeries.from_xy([9.0], [45.0], crs=4326), None)
    cases = Cases(person, features, answer, weight + zeros, zeros == 0)
    return grow(Sums(records, PooledMap.of_public(tiles, min_people), "none"), question, lambda _: cases)


def test_a_tree_finds_a_threshold_and_a_single_value():
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=2000), rng.integers(4, size=2000)
    tree = grown(np.arange(2000), (a, b), np.where(b == 2, 2, 1 * (a > 3)))
    assert len([*histograms(tree, 3)]) == 3
    for situation, answer in {(3, 0): 0, (4, 3): 1, (0, 2): 2, (5, 2): 2}.items():
        assert {int(quantile(tree, situation, share, 0)) for share in (0, 0.5, 0.999)} == {answer}


def test_a_value_that_no_case_had_goes_with_the_higher():
    for seed in range(20):  # splitting the higher off would be as good, but for rounding
        rng = np.random.default_rng(seed)
        high = rng.integers(2, size=200)
        tree = grown(np.arange(200), (5 * high, 0), high * rng.integers(1, 3, size=200))
        assert quantile(tree, (2, 0), 0.5, 0) >= 1


def test_a_doubted_feature_needs_more_evidence():
    feature, row = np.divmod(np.arange(400), 200)
    for more, leaves in ((20, 1), (60, 2)):
        answer = 1 * (row < 80 + more * feature)
        sure, doubted = (
            len([*histograms(grown(np.arange(400), (feature, 0), answer, question=question), 3)])
            for question in (QUESTION, QUESTION._replace(doubted=0))
        )
        assert (sure, doubted) == (2, leaves)


@given(
    st.lists(st.integers(0, 9), min_size=2, max_size=8).filter(any), st.integers(0, 9), st.floats(0, 0.999)
)
def test_a_lowest_answer_bars_those_below_it(counts, lowest, share):
    tree = leaf(np.array(counts))
    assert trees.quantile_from(tree, (0,), share, lowest) == quantile(tree, (0,), share, 2**lowest - 1)


def test_weights_set_the_shares():
    answer = np.arange(400) % 2
    (counts,) = histograms(grown(np.arange(400), (0, 0), answer, 0.5 + answer), 3)
    assert (counts / counts.sum()).tolist() == [0.25, 0.75, 0]


@pytest.mark.parametrize(("odd", "min_people", "leaves"), [(14, 5, 1), (15, 5, 2), (15, 16, 1)])
def test_no_leaf_is_of_few_people_however_much_they_say(odd, min_people, leaves):
    person = np.append(np.repeat(np.arange(odd), 64), odd + np.arange(200))
    is_odd = 1 * (person < odd)
    assert trees.FEWEST_IN_LEAF == 15
    assert len([*histograms(grown(person, (is_odd, 0), is_odd, min_people=min_people), 3)]) == leaves


def test_fewer_than_min_people_give_no_tree():
    assert not len(grown(np.repeat(np.arange(4), 50), (0, 0), np.zeros(200, int)))


@given(st.lists(st.integers(0, 9), min_size=2, max_size=8).filter(any), st.integers(0, 255))
def test_quantiles_follow_the_counts_of_the_answers_not_barred(counts, barred):
    allowed = np.array([count * (not barred >> answer & 1) for answer, count in enumerate(counts)])
    shares = (np.arange(allowed.sum() or 1) + 0.5) / (allowed.sum() or 1)
    drawn = [int(quantile(leaf(np.array(counts)), (0,), share, barred)) for share in shares]
    assert drawn == (np.repeat(np.arange(len(counts)), allowed).tolist() or [-1])


def test_tilting_reaches_the_wanted_shares_and_keeps_the_odds_ratio():
    tree = split(0, 2, leaf(np.array([6000, 2000])), leaf(np.array([3000, 9000])))
    left, right = histograms(trees.tilted(tree, np.array([0.2, 0.8])), 2)
    assert (left + right) / 20_000 == pytest.approx([0.2, 0.8], abs=1e-3)
    assert left[0] / left[1] * right[1] / right[0] == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize(("place", "value"), [(0, 2), (2, 0), (2, 99), (4, 0), (5, 2), (6, 9), (7, -1)])
def test_a_damaged_tree_is_refused(place, value):
    tree = split(1, 2, leaf(np.array([6, 2])), leaf(np.array([0, 3, 9])))
    check_tree(tree, QUESTION, "answers")
    tree[place] = value
    with pytest.raises(ValueError, match="tree of answers is damaged"):
        check_tree(tree, QUESTION, "answers")
