import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, Person
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.verify import protocol, verify
from stsepr_mesa.verify.twins import Twins
from tests.verify.town import LETTERS, STEP_KM, STOPS, Stepper, commuters, records


def values(result, model):
    return result.scores[result.scores["model"] == model].groupby("measure")["value"].mean().to_dict()


def test_a_whole_verification_by_hand():
    # On day 4 Ann really goes A→C→A, and her twin A→B→C.
    result = verify(records=records(ann="AB AB AB ACA"), tiles=STOPS, models=[Stepper()], seeds=1)
    entropy = np.log2(3) - 2 / 3
    assert values(result, "Stepper") == pytest.approx(
        {
            "visit_counts": 2 / 3,
            "od_matrix": 1,
            "user_counts": 2 / 3,
            "location_entropy": np.nan,
            "average_jump_length": 0.5,
            "maximum_jump_length": 0.5,
            "distinct_locations": 0.5,
            "uncorrelated_entropy": np.log2(3) / entropy - 1,
            "radius_of_gyration": 1 - np.sqrt(2 / 3) / np.sqrt(8 / 9),
            "common_part_of_commuters": 0,
        },
        nan_ok=True,
        rel=1e-6,
    )
    assert values(result, "repeat history")["visit_counts"] == pytest.approx(2 / 3)  # A→B→A
    taxonomy = result.cases[0].taxonomy
    assert (taxonomy.locations, taxonomy.records_a_day, taxonomy.hops_a_day) == (3, 9 / 4, 5 / 4)
    assert taxonomy.spacing == pytest.approx(1000 * STEP_KM)


def test_history_is_three_quarters_of_the_observed_days_unless_set():
    table = records(ann="AB AB - - - - - - - - AB AB AB AB AB AB")
    for settings, count in (({}, 6), ({"history_share": 0.5}, 4), ({"history_days": 1}, 1)):
        (case,) = verify(records=table, models=[Stepper()], seeds=1, **settings).cases
        assert (len(case.history), len(case.verification)) == (count, 8 - count)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["check-ins", "cellular", "payment"])
def test_no_destination_of_the_verification_period_reaches_a_model(monkeypatch, form):
    """Two worlds differ only in those destinations, which in one are many, new and far away."""
    rng = np.random.default_rng(1)
    table = commuters(people=12)
    later = (table["datetime"] >= "2024-01-07") & (table["datetime"].dt.hour > 8)
    moved = table.assign(lat=table["lat"].mask(later, rng.uniform(51, 55, len(table))))

    def shown_and_made(world):
        calls, own = [], Stepper()

        class Spy(Twins):
            def follow(self, itinerary, *more, **parameters):
                tile = super().follow(itinerary, *more, **parameters)
                calls.append((self.history, self.tiles.to_json(), itinerary, tile))
                return tile

        monkeypatch.setattr(protocol, "Twins", Spy)
        if form == "payment":
            ends = world.groupby(["uid", world["datetime"].dt.date])[["datetime", "lat", "lng"]].shift(-1)
            world = world.join(ends.add_prefix("end_")).dropna()
        result = verify(records=world, kind=form, models=[*CATALOGUE, own], seeds=1)
        return [*calls, (own.history, own.tiles.to_json(), own.itineraries[0], 0)], result

    (first, one), (second, other) = shown_and_made(table), shown_and_made(moved)
    assert len(first) == len(second) > len(CATALOGUE)
    for (history, tiles, itinerary, tile), again in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(history, again[0])
        assert tiles == again[1]
        pd.testing.assert_frame_equal(itinerary, again[2])
        np.testing.assert_array_equal(tile, again[3])
    assert (one.cases[0].out_of_reach, other.cases[0].out_of_reach) == (0, 1)
    assert not one.mape.equals(other.mape)


def test_a_start_that_history_never_saw_moves_to_the_nearest_candidate():
    own = Stepper()
    verify(records=records(ann="AC AC AC EA"), kind="cellular", models=[own], seeds=1)
    start, hop = own.itineraries[0]["tile"]
    assert (len(own.tiles), own.tiles.lat[start], hop) == (2, 50.02, -1)


def test_from_history_takes_the_start_and_hops_from_a_past_day():
    own = Stepper()
    table = records(ann="BAB BAB BAB CA", new="- - - DC")
    verify(records=table, tiles=STOPS, models=[own], seeds=1, from_history=True)
    (itinerary,) = own.itineraries
    assert itinerary["uid"].tolist() == ["ann"] * 3 + ["new"] * 3
    assert itinerary["tile"].tolist() == [1, -1, -1] * 2
    assert itinerary["datetime"].dt.strftime("%d %H").tolist() == ["04 08", "04 09", "04 10"] * 2


def test_creatures_of_habit_suit_buscope_and_seeds_repeat():
    settings = {"records": commuters(), "models": ["rwp", "levy", "buscope"], "seeds": 2}
    result = verify(**settings)
    for name in ("buscope", "repeat history"):
        assert set(result.mape.query("model == @name")["mape"]) == {0}
        assert values(result, name)["common_part_of_commuters"] == 1
    assert [advice.best.name for advice in result.cases[0].advice.values()] == ["buscope"] * 2
    assert list(result.mape["model"].unique())[1:5] == [f"levy α={alpha}" for alpha in (1, 2, 3, 4)]
    assert result.scores.query("model == 'rwp' and measure == 'od_matrix'")["value"].nunique() == 2
    pd.testing.assert_frame_equal(result.scores, verify(**settings).scores)


def test_trajectories_made_elsewhere():
    table = commuters(people=10)
    files = {
        "copy": table,
        "strangers": table.assign(uid="x" + table["uid"]),
        "half": table[: len(table) // 2],
    }
    result = verify(records=table, models=[], trajectories=files)
    assert set(result.mape.query("model == 'copy'")["mape"].dropna()) == {0}
    assert values(result, "strangers")["od_matrix"] == 0
    assert np.isnan(values(result, "strangers")["radius_of_gyration"])
    assert values(result, "half")["radius_of_gyration"] == 0.5
    assert "5 of 10 real people have no twin" in " ".join(result.cases[0].notes)


def test_a_person_subclass_takes_part():
    class Northward(Person):
        def select_location(self, action):
            return (self.tile + 1) % len(LETTERS)

    models = [{"model": "rwp", "person": Northward}, Stepper()]
    result = verify(records=commuters(people=5), tiles=STOPS, models=models, seeds=1)
    assert values(result, "rwp with Northward") == pytest.approx(values(result, "Stepper"), nan_ok=True)


def test_records_beyond_the_tiles_are_left_out():
    table = records(ann="AB AB ABA ABA")
    table.loc[[5, 8], "lat"] = 60
    table = pd.concat([table, records(bob="AB AB AB AB")])
    (case,) = verify(records=table, tiles=STOPS, models=[Stepper()], seeds=1).cases
    assert case.hops == 1
    assert "Left out 2 of 18 records" in " ".join(case.notes)


class Idle(Stepper):
    def follow(self, itinerary, seed):
        return itinerary["tile"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"records": None}, "give records"),
        ({"records": records(ann="AB")}, "cover one day"),
        ({"records": records(ann="A B A B")}, "no hops"),
        ({"history_days": 4}, "leaves none of the 4"),
        ({"history_share": 1}, "history_share = 1: should be less than 1"),
        ({"sedes": 2}, "Did you mean 'seeds'"),
        ({"tile_size": [500, -1]}, "tile_size = -1"),
        ({"models": ["levi"]}, "the models are"),
        ({"models": ["rwp", "rwp"]}, "entered twice"),
        ({"models": [{"model": "epr", "rho": 5}]}, "rho = 5"),
        ({"models": [{"model": "epr", "records": "x"}]}, "not a parameter"),
        ({"models": [Stepper]}, "an object with fit and follow"),
        ({"models": [Idle()]}, "Idle: follow must return 2 whole numbers"),
        ({"trajectories": {"early": records(ann="AB")}}, "early has no record in the verification period"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        verify(**{"records": records(ann="AB AB AB AB"), "models": [Stepper()], "seeds": 1} | settings)
