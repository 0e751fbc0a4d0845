import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.records import read_records
from stsepr_mesa.metrics.comparison import compare, compare_summaries
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.scores import SCORES
from stsepr_mesa.metrics.summary import Reference, reference, summarise
from stsepr_mesa.metrics.verdict import grade
from stsepr_mesa.space.squares import SquareTiles
from tests.metrics.tables import crowd, ring, snapped

REAL = crowd(120)


def divergences(comparison):
    return comparison.scores.query("score == 'kl'").set_index("measure")["value"]


def findings(comparison):
    return {finding.measure.key: finding for finding in comparison.findings}


def noted(comparison, words):
    return any(words in text for text in comparison.notes)


def test_a_file_against_its_shuffled_self(tmp_path):
    REAL.rename(columns={"uid": "wanderer"}).to_csv(tmp_path / "real.csv", index=False)
    shuffled = REAL.sample(frac=1, random_state=0)
    comparison = compare(tmp_path / "real.csv", shuffled, ring(120), columns={"uid": "wanderer"})
    assert list(comparison.scores) == ["measure", "score", "value", "floor"]
    assert len(comparison.scores.dropna()) == len(MEASURES) * len(SCORES)
    assert (divergences(comparison) == 0).all()
    assert comparison.verdict.startswith("Of 15 measures, 13 are within noise and 2 have too little to tell.")
    assert comparison.verdict in repr(comparison)


def test_other_people_of_one_population_are_within_noise():
    found = findings(compare(crowd(400), crowd(400, 1)))
    absent = [found.pop(key) for key in ("weekly_rhythm", "places_by_time")]  # this crowd has neither pattern
    assert {finding.grade for finding in found.values()} == {"within noise"}
    assert {finding.grade for finding in absent} <= {"within noise", "too little to tell"}


def test_the_verdict_says_what_differs_and_which_way():
    thrice = pd.concat([REAL.assign(datetime=REAL["datetime"] + pd.Timedelta(seconds=s)) for s in range(3)])
    found = findings(compare(REAL, thrice))
    assert found["records_per_person"].grade == "far"
    assert "synthetic people make 3.0 times as many records" in found["records_per_person"].direction
    assert found["uncorrelated_entropy"].grade == "within noise"


@pytest.mark.parametrize(
    ("divergence", "floor", "expected"),
    [
        (0.029, 0.01, "within noise"),
        (0.031, 0.01, "far"),
        (0.019, 0.001, "close"),
        (0.0, np.nan, "close"),
        (np.nan, 0.01, "not measured"),
    ],
)
def test_grades(divergence, floor, expected):
    assert grade(divergence, floor) == expected


def test_real_points_and_their_own_tile_centres_are_alike():
    comparison = compare(REAL, snapped(REAL)[0])
    assert (divergences(comparison) == 0).all()
    assert not comparison.notes


@pytest.mark.slow
@pytest.mark.parametrize("size", [400, 750, 2000])
def test_centres_of_a_coarser_tiling_get_a_note(size):
    coarse, tiles = snapped(REAL, size=size)
    assert noted(compare(REAL, coarse), "coarser tiling")
    assert not compare(REAL, coarse, tiles=tiles).notes


def test_a_small_run_on_the_same_tiles_is_not_called_coarser():
    few = snapped(REAL)[0].drop_duplicates("uid")[:5]
    twice = pd.concat([few, few.assign(datetime=few["datetime"] + pd.Timedelta(hours=1))])
    assert not noted(compare(REAL, twice), "coarser")


def test_default_tiles_are_the_real_grid_extended():
    elsewhere = crowd(300, 1).eval("lat = lat + 3")
    comparison = compare(REAL, elsewhere)
    assert comparison.tiles.grid == SquareTiles.over_points(REAL["lat"], REAL["lng"], 250).grid
    assert comparison.synthetic.records == len(elsewhere)


@pytest.mark.slow
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("real_has_zone", [True, False])
def test_both_sides_are_on_the_local_clock(zone, real_has_zone):
    naive = REAL[REAL["datetime"] < "2024-03-30"]
    local = naive.assign(datetime=naive["datetime"].dt.tz_localize("Europe/Rome"))
    synthetic = local.assign(datetime=local["datetime"].dt.tz_convert(zone)) if zone else naive
    real, timezone = (local, None) if real_has_zone else (naive, "Europe/Rome")
    assert (divergences(compare(real, synthetic, timezone=timezone)) == 0).all()


def test_friendships_are_not_lent_to_strangers_whose_numbers_match_by_chance():
    strangers = crowd(400, 1)
    comparison = compare(REAL, strangers, ring(120))
    assert "mobility_similarity" not in findings(comparison)
    assert noted(comparison, "other ids")
    own = compare(REAL, strangers, ring(120), synthetic_friends=ring(400))
    assert own.synthetic.histograms["mobility_similarity"].sum() == 400


def test_notes_on_size_name_the_measures():
    larger = compare(REAL, crowd(300, 1))
    assert noted(larger, "Visits per location grows")
    assert findings(larger)["visits_per_location"].grade == "not measured"
    assert noted(compare(REAL, REAL[REAL["datetime"] < "2024-03-11"]), "span 7 and the real ones 30")
    few = compare(crowd(5), crowd(5, 1))
    assert noted(few, "no noise floor")
    assert few.scores["floor"].isna().all()


def test_nobody_moves():
    placed = REAL.drop_duplicates("uid").assign(datetime=REAL["datetime"].min(), action="start")
    comparison = compare(REAL, placed)
    assert comparison.headline.startswith("There is too little to tell")
    rooted = compare(REAL, REAL.assign(lat=45.0, lng=9.0))
    assert "Flows: not measured; the synthetic data have no moves" in rooted.verdict
    with pytest.raises(InputError, match="all placements"):
        compare(placed, REAL)


@pytest.mark.parametrize("size", [0, -250, np.nan])
def test_a_bad_tile_size_is_refused(size):
    with pytest.raises(InputError, match=f"tile_size = {size}"):
        compare(REAL, REAL, tile_size=size)


def test_summaries_of_different_tilings_are_refused():
    table, tiles = snapped(REAL)
    with pytest.raises(ValueError, match="summarised on the tiles"):
        compare_summaries(reference(table, tiles), summarise(*snapped(REAL, size=900)), tiles)


@pytest.mark.slow
@pytest.mark.parametrize("city", ["nyc", "london"])
def test_real_people_against_other_real_people_are_seldom_beyond_noise(real_data, city):
    records = read_records(real_data / f"foursquare/trajectories_{city}.csv")
    friends = read_friends(real_data / f"foursquare/social_graph_{city}.csv")
    table, tiles = snapped(records)
    grades = []
    for seed in range(8):
        half = table["uid"].isin(table["uid"].drop_duplicates().sample(frac=0.5, random_state=seed))
        real = reference(table[half], tiles, friends)
        other = summarise(table[~half], tiles, friends, real.summary.outages, real.summary.zones)
        grades += [finding.grade for finding in compare_summaries(real, other, tiles).counted]
    assert "far" not in grades
    assert grades.count("within noise") >= 0.8 * len(grades)


def test_a_reference_from_before_a_measure_is_compared_without_it():
    table, tiles = snapped(crowd(30))
    stored = reference(table, tiles).to_json()
    for part in stored["summary"]["histograms"], stored["summary"]["typical"], stored["floor"]:
        del part["jump_length"]
    real = Reference.from_json(stored)
    comparison = compare_summaries(real, summarise(table, tiles, zones=real.summary.zones), tiles)
    assert set(MEASURES) - set(comparison.scores["measure"]) == {
        "jump_length",
        "mobility_similarity",
        "company",
    }
    assert comparison.unscored == ("Jump length",)
