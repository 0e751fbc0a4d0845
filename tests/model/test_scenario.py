"""Scenarios from Python and from files."""

import json
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from stsepr_mesa import InputError, Scenario


def test_a_named_model_brings_its_defaults_but_keeps_what_was_given():
    scenario = Scenario.load("nyc", model="sts-epr", gamma=0.3)
    assert (scenario.rho, scenario.alpha, scenario.speed, scenario.by_degree) == (0.6, 0.2, None, False)
    epr = scenario.replace(model="epr")
    assert (epr.gamma, epr.alpha, epr.min_wait) == (0.3, 0, 1 / 3)
    assert epr.replace(model="sts-epr") == scenario
    with pytest.raises(ValidationError, match="frozen"):
        scenario.rho = 0.1


def test_a_file_extends_its_base_and_each_path_is_relative_to_its_own_file(tmp_path, monkeypatch):
    (tmp_path / "city").mkdir()
    (tmp_path / "city" / "base.toml").write_text(
        'records = "r.csv"\nrho = 0.3\ngamma = 0.1\nstart = 2024-05-01'
    )
    (tmp_path / "mine.toml").write_text('base = "city/base.toml"\nfriends = "f.csv"\nrho = 0.4', "utf-8-sig")
    monkeypatch.chdir(tmp_path / "city")
    scenario = Scenario.load("../mine.toml", seed=7)
    assert (scenario.records, scenario.friends) == (tmp_path / "city" / "r.csv", tmp_path / "f.csv")
    assert (scenario.rho, scenario.gamma, scenario.seed, scenario.start) == (
        0.4,
        0.1,
        7,
        datetime(2024, 5, 1),
    )


def test_a_file_extends_a_bundled_scenario_and_records_replace_its_profile(tmp_path):
    (tmp_path / "big.toml").write_text('base = "nyc"\npeople = 5')
    assert Scenario.load(tmp_path / "big.toml").profile == Scenario.load("nyc").profile
    assert Scenario.load(tmp_path / "big.toml", records="mine.csv").profile is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "nyc"\npoeple = 3', "'poeple'.*Did you mean 'people'"),
        ('base = "nyc"\nrho = 5', "rho = 5"),
        ('base = "nyc"\nrho = ', "TOML.*line 2|TOML.*end of document"),
        ('base = "mine.toml"', "own base"),
        ("", "no map"),
    ],
)
def test_a_mistake_in_a_file_names_the_file(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*({message})"):
        Scenario.load(tmp_path / "mine.toml")


def test_an_unknown_scenario_lists_the_bundled_ones():
    with pytest.raises(InputError, match=r"paris.*london, nyc"):
        Scenario.load("paris")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("rho", 5), ("alpha", -1), ("gamma", float("nan")), ("speed", 0), ("people", 0), ("people", 2.5)],
        *[("people", True), ("days", True), ("rho", False)],
        *[("days", -1), ("days", 1e9), ("seed", -1), ("tile_size", 0), ("model", "sts"), ("start", 2012)],
        *[
            ("start", "2012-13-01"),
            ("timezone", "Mars/Olympus"),
            ("grid_crs", "EPSG:4326"),
            ("scheduler", "x"),
        ],
    ],
)
def test_a_bad_value_is_refused_by_key_and_value(key, value):
    with pytest.raises(InputError) as refusal:
        Scenario(records="r.csv", **{key: value})
    assert f"{key} = {value!r}" in str(refusal.value)


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"profile": "nyc", "tile_size": 500}, "tile_size does not go with profile"),
        ({"profile": "nyc", "records": "r.csv"}, "records does not go with profile"),
        ({"tiles": "t.csv", "boundary": "b.zip"}, "boundary does not go with tiles"),
        ({"records": "r.csv", "coverage": "land"}, "needs boundary"),
        ({"records": "r.csv", "relevance_column": "jobs"}, "needs tiles"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(given_settings, message):
    with pytest.raises(InputError, match=message):
        Scenario(**given_settings)


VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | st.dates() | st.times()
)


@settings(max_examples=150)
@given(st.sampled_from(list(Scenario.model_fields)), VALUES | st.lists(VALUES, max_size=2))
def test_any_value_is_refused_or_can_be_written_down(key, value):
    with suppress(InputError):
        assert key in json.loads(
            json.dumps(Scenario(**{"records": "r.csv", key: value}).to_json(), allow_nan=False)
        )
