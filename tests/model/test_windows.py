"""Schedules are written a window ahead, and stays and records derive from the moves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Purpose, Scenario
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import move_table
from tests.baseline.cases import CASES
from tests.helpers import Timetable, on_map, scattered


def lived(setup, window):
    simulation, most = Simulation(replace(setup, window=window)), 0
    while not simulation.finished:
        simulation.step()
        most = max(most, len(simulation.world.activities))
    return move_table(simulation), most


@pytest.mark.parametrize("name", CASES)
def test_where_the_windows_end_makes_no_difference(name):
    setup = MobilityModel(Scenario(**CASES[name]), engine="compiled").simulation.setup
    (daily, held), (at_once, everything) = lived(setup, 1), lived(setup, 1000)
    pd.testing.assert_frame_equal(daily, at_once)
    assert held < everything / 2 or setup.parameters.memory_days


@pytest.mark.parametrize("name", ["sts-epr-plus", "roads", "waits on roads", "hours", "restraint"])
def test_every_record_lies_inside_a_stay_of_that_person_on_that_tile(name):
    """Where each move is a record. `test_lives.py` has the same for whole days."""
    model = MobilityModel(Scenario(**CASES[name], whole_days=False), engine="compiled")
    records, stays = model.run(), model.stays()
    assert list(stays) == ["uid", "datetime", "leaving_datetime", "lat", "lng", "tile", "purpose", "mode"]
    by_time = (table.sort_values("datetime", kind="stable") for table in (records, stays))
    both = pd.merge_asof(*by_time, on="datetime", by="uid", suffixes=("", "_stay"))
    assert (both["tile"] == both["tile_stay"]).all()
    assert (both["leaving_datetime"] <= both["leaving_datetime_stay"]).all()
    # A published model has no repeats: an outing that finds no place begins a stay on the same tile.
    repeats = (records["action"] == "stay") & (model.scenario.model == "sts-epr-plus")
    assert len(stays) == (~repeats).sum()
    travel = (stays["datetime"] - stays.groupby("uid")["leaving_datetime"].shift()).dropna()
    assert travel.min() >= pd.Timedelta(0)
    assert (travel.max() > pd.Timedelta(0)) == ("roads" in name)


def test_a_diary_may_give_any_purpose():
    day = [
        Purpose.EDUCATION,
        Purpose.SHOP,
        Purpose.SAME,
        Purpose.LEISURE,
        Purpose.WORK,
        Purpose.OTHER,
        Purpose.HOME,
    ]
    scheduler = Timetable(*enumerate(day, 1))
    scheduler.has_work = True
    model = MobilityModel(on_map(scattered(30), "ditras", people=1, days=1), scheduler=scheduler)
    model.run_to_end()
    stays, person = model.stays(), model.population().iloc[0]
    assert stays["purpose"].tolist() == ["home", "education", "shop", "leisure", "work", "other", "home"]
    assert np.array_equal(stays["tile"] == person["work"], stays["purpose"].isin(["education", "work"]))
    assert stays["datetime"].dt.hour.tolist() == [0, 1, 2, 4, 5, 6, 7]
