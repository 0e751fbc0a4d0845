"""Made-up censuses, and their people before the first tick."""

import geopandas as gpd
import numpy as np
import pandas as pd
from shapely import box

from stsepr_mesa import Scenario, load_inputs
from stsepr_mesa.populate import populate
from tests.helpers import KM


def town(side=6, km=0.8, seed=0, **columns):
    """Square zones on the equator, with unequal numbers of residents."""
    rng, (row, column) = np.random.default_rng(seed), np.divmod(np.arange(side**2), side)
    west, south = 10 + column * km * KM, row * km * KM
    table = {"zone": [f"z{n}" for n in range(side**2)], "population": rng.integers(1000, 6000, side**2)}
    return gpd.GeoDataFrame(
        table | columns, geometry=box(west, south, west + km * KM, south + km * KM), crs=4326
    )


def as_points(zones):
    west, south, east, north = zones.bounds.to_numpy().T
    return pd.DataFrame(zones.drop(columns="geometry")).assign(lat=(south + north) / 2, lng=(west + east) / 2)


def skewed(count, seed=1):
    return np.random.default_rng(seed).lognormal(6, 1.3, count).round()


def set_up(scenario=None, **settings):
    scenario = Scenario(**settings) if scenario is None else Scenario.load(scenario, **settings)
    return populate(scenario, load_inputs(scenario), None)


def census_of(zones, **settings):
    return load_inputs(Scenario(zones=zones, **settings)).profile.census


def misplaced(zones, counts):
    """The share of some people's zones that would have to change to match the counts."""
    made, counts = zones.value_counts(sort=False).to_numpy(), np.asarray(counts, float)
    return np.abs(made / made.sum() - counts / counts.sum()).sum() / 2


def workers(setup):
    return setup.people[setup.people["role"] == "worker"]
