"""The fit: repeatable, blind to who is who, safe on thin data, and checked when it is read back."""

import json

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, Profile, Scenario, load_inputs
from stsepr_mesa.evidence import sums
from stsepr_mesa.evidence.factors import Factor, fit_rates
from stsepr_mesa.movement.habits_fit import fit_mixture
from stsepr_mesa.space.rings import RING_KM
from stsepr_mesa.space.smoothing import smoothed
from tests.helpers import EXACT, on_map, records_on, ring_of_friends, scattered, wanderers
from tests.plus.towns import PLUS, run

TOWN = Scenario(records=wanderers(), friends=ring_of_friends(), **EXACT)


@pytest.fixture(scope="module")
def inputs():
    return load_inputs(TOWN)


@pytest.fixture(scope="module")
def saved(inputs, tmp_path_factory):
    path = tmp_path_factory.mktemp("plus") / "profile.json"
    inputs.profile.save(path)
    return path


@pytest.mark.slow
def test_neither_the_seed_nor_the_order_of_rows_changes_the_fit(tmp_path):
    pooled, saved = TOWN.replace(min_people=5), tmp_path / "first.json"
    load_inputs(pooled).profile.save(saved)
    shuffled = {key: getattr(TOWN, key).sample(frac=1, random_state=1) for key in ("records", "friends")}
    load_inputs(pooled.replace(seed=9, **shuffled)).profile.save(tmp_path / "again.json")
    first, again = (json.loads(path.read_bytes()) for path in (saved, tmp_path / "again.json"))
    del first["layout"], again["layout"]  # which remembers the order of the rows
    assert again == first


@pytest.mark.slow
def test_a_person_takes_nothing_from_the_real_one_with_their_id():
    records = wanderers()
    swapped = records.assign(uid="p" + (29 - records["uid"].str[1:].astype(int)).astype(str))
    pd.testing.assert_frame_equal(run(Scenario(records=records)), run(Scenario(records=swapped)))


@pytest.mark.slow
def test_with_friendships_too_nobody_inherits_a_home_or_a_level_of_activity(inputs):
    real = inputs.profile.tiles.snap(TOWN.records).groupby("uid")["tile"].agg(["first", "size"])
    runs = [run(TOWN, inputs, seed=seed).groupby("uid")["tile"].agg(["first", "size"]) for seed in range(20)]
    assert np.mean([made["first"] == real["first"] for made in runs]) < 0.1
    assert abs(np.mean([made["size"].corr(real["size"]) for made in runs])) < 0.15


@pytest.mark.slow
def test_a_sample_of_a_large_population_gives_its_rate(monkeypatch):
    records = wanderers(600, 7)
    monkeypatch.setattr(sums, "_SAMPLED_RECORDS", len(records) // 3)
    fits = load_inputs(Scenario(records=records, friends=ring_of_friends(600))).profile.fits
    assert fits["bursty"].levels @ fits["bursty"].daily == pytest.approx(len(records) / 600 / 7, rel=0.03)
    assert fits["attraction"].residents.sum() == 600


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "rows",
    [
        [("a", 3, 0)],
        [(f"p{number}", number + 0.5, number) for number in range(30)],
        [("a", 3, 0), ("a", 9, 1), ("a", 20, 0), ("b", 4, 2), ("b", 30, 3)],
    ],
    ids=["one record", "one record each", "two people"],
)
def test_thin_data_fall_back_on_the_priors(rows, tmp_path):
    named = {"uid": "uid"}  # ids that never recur are otherwise taken for numbers of rows
    load_inputs(Scenario(records=records_on(scattered(30), rows), columns=named)).profile.save(
        tmp_path / "thin.json"
    )
    habits = Profile.load(tmp_path / "thin.json").fits["habits"]
    assert (habits.rho, habits.gamma, habits.alpha, habits.loyalty) == pytest.approx((0.6, 0.21, 0.2, 1))
    gravity = ((1 + RING_KM[0]) / (1 + RING_KM)) ** 2
    np.testing.assert_allclose(habits.near[0], gravity, rtol=0.01)
    table = run(Scenario(profile=tmp_path / "thin.json", people=50, days=7))
    assert len(table) > 50
    assert table.notna().all(axis=None)


@pytest.mark.parametrize("supplied", [False, True])
def test_empty_arrays_come_back_with_their_type(inputs, supplied, tmp_path):
    scenario = on_map(scattered(40), PLUS, records=wanderers()) if supplied else TOWN
    profile = (load_inputs(scenario) if supplied else inputs).profile
    profile.save(tmp_path / "profile.json")
    loaded = Profile.load(tmp_path / "profile.json").fits
    assert loaded["attraction"].off_land.size == 0
    assert (loaded["attraction"].visitors.size == 0) == supplied
    for name, fit in profile.fits.items():
        for before, after in zip(fit, loaded[name], strict=True):
            np.testing.assert_array_equal(before, after, strict=True)


EDITS = {
    "negative": lambda values: (-1 - np.array(values or [0])).tolist(),
    "another shape": lambda values: [values, values] if values else [[1], [2]],
    "shorter": lambda values: values[1:] if isinstance(values, list) and len(values) > 1 else [[], []],
    "text": lambda values: np.full(np.shape(values) if values else 1, "x").tolist(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_fitted_array_can_be_damaged_unnoticed(saved, tmp_path, edit):
    fits = json.loads(saved.read_text())["fits"]
    for name in ("bursty", "habits", "attraction"):
        for key, values in fits[name].items():
            if edit == "negative" and key in ("temperament", "hours"):  # weights may be
                continue
            stored = json.loads(saved.read_text())
            stored["fits"][name][key] = EDITS[edit](values)
            (tmp_path / "odd.json").write_text(json.dumps(stored))
            with pytest.raises(InputError, match=r"odd\.json is not a whole profile"):
                Profile.load(tmp_path / "odd.json")


@pytest.mark.parametrize(
    ("name", "key", "edit"),
    [
        ("bursty", "resolution", lambda _: 0),
        ("bursty", "levels", lambda values: [0] * len(values)),
        ("habits", "near", lambda rows: [row[::-1] for row in rows]),
        ("habits", "back", lambda rows: [[0] * len(row) for row in rows]),
        ("habits", "alpha", lambda _: 1.5),
        ("attraction", "visitors", lambda _: []),
        ("attraction", "residents", lambda values: [0] * len(values)),
        ("attraction", "off_land", lambda _: [0.5]),
    ],
)
def test_a_value_that_compiled_code_cannot_take_is_named(saved, tmp_path, name, key, edit):
    stored = json.loads(saved.read_text())
    stored["fits"][name][key] = edit(stored["fits"][name][key])
    (tmp_path / "odd.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=key):
        Profile.load(tmp_path / "odd.json")


def test_factors_recover_a_product_of_rates():
    row, column = np.indices((3, 4)).reshape(2, -1)
    rates = np.array([1, 2, 5])[row] * np.array([0, 0.5, 1, 3])[column]
    factors = [Factor(row, 3, 1), Factor(column, 4, 1, may_be_zero=True)]
    by_row, by_column = fit_rates(1e5 * rates, np.full(12, 1e5), factors)
    np.testing.assert_allclose(by_row[row] * by_column[column], rates, rtol=1e-3)


def test_a_mixture_finds_shares_that_no_single_person_shows():
    rng, chances = np.random.default_rng(0), np.array([0.2, 0.7])
    group = np.arange(8000) % 2
    hits = rng.binomial(4, chances[1 * (rng.random(8000) < np.array([0.25, 0.9])[group])])[:, None]
    shares = fit_mixture(
        hits * np.log(chances) + (4 - hits) * np.log1p(-chances), np.eye(2)[:, group], prior=0
    )
    np.testing.assert_allclose(shares[:, 1], [0.25, 0.9], atol=0.03)


def test_smoothing_takes_the_same_from_every_count_and_loses_nothing():
    nearest = np.array([[0, 4], [1, 4], [2, 5], [3, 5]])
    # Two tiles were seen once and one twice, so each gives 2 / (2 + 2·1) to itself and its neighbour.
    spread = smoothed(np.array([1, 1, 2, 50]), nearest, np.ones(6))
    np.testing.assert_allclose(spread, [0.75, 0.75, 1.75, 49.75, 0.5, 0.5])
    np.testing.assert_allclose(smoothed(np.array([4, 3, 2, 50]), nearest, np.ones(6)), [4, 3, 2, 50, 0, 0])
