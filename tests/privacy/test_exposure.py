"""How many known points single out a real person, and find one in a run."""

import numpy as np
import pytest

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.metrics.exposure import Points, exposure
from stsepr_mesa.report.exposure import exposure_of
from stsepr_mesa.runs.folder import write_run_report
from tests.helpers import wanderers
from tests.surveys import survey_files


def points(*trails):
    """From each person's tiles, one an hour."""
    rows = [(person, tile, hour) for person, trail in enumerate(trails) for hour, tile in enumerate(trail)]
    return Points.of(*np.array(rows).T)


def test_twins_hide_each_other_and_a_copy_is_found():
    real = points([1, 2, 3, 4], [1, 2, 3, 4], [5, 6, 7, 8], [9, 9, 9])
    # One has the third person's trail. Two others have one of the fourth's points each, which finds nobody.
    synthetic = [points([9, 0], [0, 9]), points([5, 6, 7, 8, 0])]
    rows = exposure(real, synthetic, np.random.default_rng(0))
    assert rows == [(2, 4, 0.5, 0.25), (3, 4, 0.5, 0.25), (4, 3, pytest.approx(1 / 3), pytest.approx(1 / 3))]


def ran(scenario):
    tables = read_tables(scenario)
    model = MobilityModel(scenario, engine="compiled", inputs=load_inputs(scenario, tables=tables))
    model.run_to_end()
    return model, tables


@pytest.mark.slow
def test_a_run_of_strangers_finds_few_and_the_report_says_so(tmp_path):
    model, tables = ran(Scenario(records=wanderers(), model="sts-epr"))
    two, _, four = exposure_of(model, tables)
    assert four.singled_out >= two.singled_out > 0.5
    assert four.found < 0.1
    for given in (None, tables):
        write_run_report(model, tmp_path, "test", tables=given)
        assert ("Singled out" in (tmp_path / "report.html").read_text("utf-8")) == (given is not None)


@pytest.mark.slow
def test_people_are_all_found_in_the_run_that_made_them():
    model, tables = ran(Scenario(records=wanderers(), model="sts-epr", timezone="Europe/London"))
    rows = exposure_of(model, tables._replace(records=model.trajectories()))
    assert [row.found for row in rows] == [1, 1, 1]


@pytest.mark.slow
def test_a_survey_is_sought_by_its_arrivals(tmp_path):
    model, tables = ran(Scenario(**survey_files(tmp_path)))
    two, three = exposure_of(model, tables)  # nobody makes four trips
    assert two.singled_out > 0.9 > 0.2 > two.found >= three.found
    write_run_report(model, tmp_path, "test", tables=tables)
    assert "Singled out" in (tmp_path / "report.html").read_text("utf-8")
