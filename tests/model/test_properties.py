"""Generated scenarios and tables end in a sound table or in a message, never in a traceback or a hang."""

from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import InputError, MobilityModel, Scenario, load_inputs
from stsepr_mesa.fitting.fitters import FITS
from stsepr_mesa.schedulers.hours import WEEKDAYS
from tests.helpers import EXACT, MONDAY, records_on, ring_of_friends, scattered, wanderers
from tests.model.test_small_cases import _no_hang, assert_sound, between  # noqa: F401

TOWN = scattered(40)
KINDS = ["friend", "colleague", "family"]
HOURS = st.lists(st.integers(0, 23), min_size=2, max_size=2, unique=True) | st.just([0, 24])
DAYS = st.lists(st.sampled_from(WEEKDAYS), max_size=7)
AREAS = st.sampled_from([(9, 45, 9.06, 45.1), (9, 45, 9.2, 45.04), (8, 44, 10, 46)])


def dated(**fields):
    def after(first, last):
        return st.integers(first, last).map(lambda hours: MONDAY + timedelta(hours=hours))

    one = st.fixed_dictionaries(fields, optional={"from": after(-5, 12), "until": after(13, 80)})
    return st.lists(one, min_size=1, max_size=2)


INTERVENTIONS = {
    "closures": dated(area=AREAS),
    "relevance_changes": dated(area=AREAS, factor=between(0, 1e9)),
    "curfews": dated(hours=HOURS),
    "distance_limits": dated(km=between(0, 20)),
    "reduced_activity": dated(share=between(0, 1), activity=between(0, 1)),
}
TIES = {
    "tie_formation": between(0, 1),
    "tie_fade_days": st.integers(1, 2),
    "tie_kinds": st.booleans(),
    "tie_shares": st.dictionaries(st.sampled_from(KINDS), st.floats(0.01, 9), min_size=1),
    "tie_hours": st.dictionaries(st.sampled_from(KINDS), HOURS),
    "tie_off_hours": between(0, 1),
    "alpha": between(0, 1),
}
WORKING_HOURS = {
    **dict.fromkeys(["work_hours", "opening_hours"], HOURS),
    **dict.fromkeys(["work_days", "opening_days"], DAYS),
    "employment": between(0, 1),
    "flexitime": between(0, 12),
    "commute_km": between(1e-6, 1000),
    "daily_visits": between(0, 48),
    "visit_hours": between(0.01, 24),
}
RUNS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(["sts-epr-plus", "sts-epr", "geosim", "d-epr", "timegeo", "where3", "levy"]),
        "days": between(0.6, 2.5),
        "seed": st.integers(0, 99),
    },
    optional=INTERVENTIONS | TIES | {"speed": between(0.01, 100), "people": st.integers(1, 12)},
)
SCHEDULERS = st.just({}) | st.fixed_dictionaries({"scheduler": st.just("hours")}, optional=WORKING_HOURS)
SIZES = st.sampled_from([1, 250, 3000, 1e6])
TILINGS = st.one_of(
    st.fixed_dictionaries({"tiling": st.sampled_from(["squares", "hexagons"]), "tile_size": SIZES}),
    st.fixed_dictionaries(
        {"tiling": st.just("adaptive"), "tile_size": SIZES, "tile_count": st.integers(1, 50)}
    ),
    st.fixed_dictionaries({"tiling": st.just("voronoi"), "tiles": st.just(TOWN), "cell_radius": SIZES}),
)
PEOPLE = st.sampled_from(["007", "7", "NA", "=1+1", "<script>"])
ROWS = st.lists(st.tuples(PEOPLE, st.floats(0, 200), st.integers(0, 7)), min_size=1, max_size=60)
FRIENDS = st.lists(st.tuples(PEOPLE, PEOPLE, st.sampled_from([*KINDS, ""])), max_size=6).map(
    lambda rows: pd.DataFrame(rows, columns=["source", "target", "kind"])
)


@pytest.fixture(scope="module")
def town():
    scenario = Scenario(records=wanderers(12, 7), friends=ring_of_friends(12))
    return scenario, load_inputs(scenario, FITS)


@pytest.mark.slow
@settings(max_examples=60)
@given(RUNS, SCHEDULERS)
def test_any_what_if_runs_alike_on_both_engines_or_is_refused(town, run, scheduler):
    scenario, inputs = town[0].replace(**run, **scheduler), town[1]
    try:
        compiled = MobilityModel(scenario, engine="compiled", inputs=inputs)
    except InputError as error:
        if "would do nothing" in str(error) or "moves at set times" in str(error):
            return
        raise
    assert_sound(compiled)
    assert MobilityModel(scenario, inputs=inputs).run().equals(compiled.trajectories())


@pytest.mark.slow
@settings(max_examples=15)
@given(ROWS, st.none() | FRIENDS, TILINGS, st.sampled_from([{}, EXACT]))
def test_any_table_on_any_tiling_runs_under_the_default_model_or_is_refused(rows, friends, tiling, exact):
    scenario = Scenario(records=records_on(TOWN, rows), friends=friends, tie_kinds=True, **tiling, **exact)
    try:
        model = MobilityModel(scenario, engine="compiled")
    except InputError:
        return
    assert_sound(model)
    real = {uid for uid, _, _ in rows}
    assert len(model.ids) >= len(real)
    assert real.intersection(model.ids) == (real if exact else set())
    assert model.compare().headline
