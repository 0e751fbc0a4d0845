"""Runs with whole days, of both kinds, and what must hold in any of them."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.schedulers.days import TOP_KMH
from stsepr_mesa.space.sphere import haversine_km
from tests.baseline.cases import TOWN

KINDS = ["around records", "survey"]
PERIOD = {"from": "2024-03-28T09:00", "until": "2024-04-03T15:00"}
# Twelve days that begin by day, and in which the clocks go forward.
_USUAL = {"people": 40, "start": "2024-03-25T08:30", "days": 12, "timezone": "Europe/Rome"}
_VARIANTS = {
    "plain": None,
    "clocks go back": lambda tiles: {"start": "2024-10-21T00:00"},
    "roads": lambda tiles: {"roads": _streets(tiles)},
    "speed": lambda tiles: {"speed": 1.0},
    "memory": lambda tiles: {"memory_days": 1.5},
    "closure": lambda tiles: {"closures": [{"area": west_of(tiles), **PERIOD}]},
    "curfew": lambda tiles: {"curfews": [{"hours": (12, 15), **PERIOD}, {"hours": (20, 5)}]},
    "reduced activity": lambda tiles: {"reduced_activity": [{"activity": 0.4, **PERIOD}]},
    "distance limit": lambda tiles: {"distance_limits": [{"km": 2, **PERIOD}]},
    "ties": lambda tiles: {"tie_formation": 0.5, "tie_fade_days": 3, "tie_kinds": True},
}
VARIANTS = list(_VARIANTS)


def west_of(tiles):
    return tiles.lng.min() - 1, tiles.lat.min() - 1, np.median(tiles.lng), tiles.lat.max() + 1


def _streets(tiles):
    graph = nx.MultiDiGraph(nx.grid_2d_graph(8, 8), crs="epsg:4326")
    x, y = (np.quantile(side, np.linspace(0, 1, 8)) for side in (tiles.lng, tiles.lat))
    for (east, north), node in graph.nodes.items():
        node.update(x=x[east], y=y[north])
    nx.set_edge_attributes(graph, "15", "maxspeed")
    return nx.convert_node_labels_to_integers(graph)


@cache
def _prepared(kind, variant):
    usual = Scenario.load("santiago", **_USUAL) if kind == "survey" else Scenario(**TOWN | _USUAL)
    if kind == "borrowed survey":  # on a small map, whose cells are quickly copied
        usual = usual.replace(scheduler="survey")
    if variant != "plain":
        usual = usual.replace(**_VARIANTS[variant](_prepared(kind, "plain")[1].profile.tiles))
    return usual, load_inputs(usual)


def living(kind, variant="plain", engine="compiled", **more):
    scenario, inputs = _prepared(kind, variant)
    model = MobilityModel(scenario, engine=engine, inputs=inputs, **more)
    setup = model.simulation.setup
    assert (setup.whole_days, setup.around_records) == (True, kind == "around records")
    return model


def assert_same_lives(one, other):
    for table in ("run", "stays", "population"):
        pd.testing.assert_frame_equal(getattr(one, table)(), getattr(other, table)(), check_exact=True)
    pd.testing.assert_frame_equal(one.friendships, other.friendships)
    pd.testing.assert_frame_equal(*(each.datacollector.get_model_vars_dataframe() for each in (one, other)))


def assert_records_lie_in_stays(records, stays):
    by_time = (table.sort_values("datetime", kind="stable") for table in (records, stays))
    both = pd.merge_asof(*by_time, on="datetime", by="uid", suffixes=("", "_stay"))
    assert (both["tile"] == both["tile_stay"]).all()
    assert (both["leaving_datetime"] == both["leaving_datetime_stay"]).all()
    assert (both["datetime"] <= both["leaving_datetime"]).all()


def assert_sound_lives(model):
    """Of the run so far: everyone is in one place at a time, and gets there as fast as their mode allows."""
    records, stays = model.trajectories(), model.stays()
    assert records["uid"].unique().tolist() == stays["uid"].unique().tolist() == model.ids.tolist()
    assert_records_lie_in_stays(records, stays)
    assert (stays["datetime"] <= stays["leaving_datetime"]).all()
    assert stays["leaving_datetime"].max() <= model.now
    assert stays["purpose"].notna().all()
    before = stays.groupby("uid")[["leaving_datetime", "lat", "lng"]].shift().dropna()
    trips = stays.loc[before.index]
    assert stays["mode"].notna().sum() == trips["mode"].notna().sum() == len(trips)
    hours = (trips["datetime"] - before["leaving_datetime"]) / pd.Timedelta(hours=1)
    km = haversine_km(*(side[name].to_numpy() for side in (before, trips) for name in ("lat", "lng")))
    assert (hours > 0).all()
    assert (km <= 1.001 * hours * np.take(TOP_KMH, pd.Index(MODES).get_indexer(trips["mode"]))).all()
    if not model.simulation.setup.around_records:
        assert len(records) >= len(stays)
