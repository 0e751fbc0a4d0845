"""Stays and contacts as the objects of trackintel, MovingPandas and Starsim, which the user installs."""

from importlib import import_module
from types import ModuleType
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.analysis.venues import ages_of, rows_of_people
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stays import MICROS, Stays, Trajectories
from stsepr_mesa.space.plane import DEGREES


def to_trackintel(trajectories: Trajectories) -> Any:
    """`trackintel.Staypoints`, a row a stay, with the tile as its `location_id`, and any `purpose`."""
    trackintel, stays = _library("trackintel"), Stays.read(trajectories)
    start, end = stays.times(stays.start), stays.times(stays.end)
    if stays.timezone is None:
        note("The trajectories have no time zone and trackintel needs one, so their clock is labelled UTC.")
        start, end = start.tz_localize("UTC"), end.tz_localize("UTC")
    columns = {
        "user_id": stays.people.take(stays.person),
        "started_at": start,
        "finished_at": end,
        "location_id": stays.tiles.index.take(stays.tile),
        **stays.labels,
    }
    return trackintel.Staypoints(_at_centres(stays, columns).rename_geometry("geom").rename_axis("id"))


def to_movingpandas(trajectories: Trajectories) -> Any:
    """A `movingpandas.TrajectoryCollection`, with a point for each arrival and each departure.

    Times are in UTC where a zone is known: MovingPandas drops zones, and would shuffle an hour that the
    clocks repeat. It also keeps one point for each instant, so a move that takes no time is given a second.
    """
    movingpandas, stays = _library("movingpandas"), Stays.read(trajectories)
    instant = np.roll(stays.continues, -1) & (stays.end == np.roll(stays.start, -1))
    leaving = stays.end - instant * MICROS
    shown = np.column_stack([~instant | (stays.end > stays.start), leaving > stays.start])
    time = np.column_stack([stays.start, leaving])[shown].view("datetime64[us]")
    at = stays.where(np.nonzero(shown)[0])
    points = _at_centres(
        at, {"uid": at.people.take(at.person), "t": time, "tile": at.tiles.index.take(at.tile), **at.labels}
    )
    return movingpandas.TrajectoryCollection(points.set_index("t"), "uid")


def to_starsim(network: pd.DataFrame, people: pd.DataFrame) -> dict[str, Any]:
    """Arguments for `starsim.Sim`: the people, a network for each setting, and steps of a day.

    `network` is a `daily_network`, and Starsim's agents are the rows of `people`. An edge's `beta` is its
    hours, so a disease's is the risk in an hour of contact. After the last day, the last week repeats.
    """
    starsim = _library("starsim")
    if network.empty:
        raise InputError("The network has no contacts.")
    dates = pd.to_datetime(network["date"])
    day, hours = (dates - dates.min()).dt.days.to_numpy(), network["hours"].to_numpy(np.float32)
    p1, p2 = (rows_of_people(network[name], people) for name in ("uid_a", "uid_b"))
    days = int(day.max()) + 1
    week = min(days, 7)

    class Daily(starsim.Network):  # type: ignore[name-defined]
        def __init__(self, name: str, rows: np.ndarray) -> None:
            super().__init__(name=name, label=name)
            rows = rows[np.argsort(day[rows], kind="stable")]
            self.days = np.split(rows, np.searchsorted(day[rows], np.arange(1, days)))

        def step(self) -> None:
            rows = self.days[self.ti if self.ti < days else days - week + (self.ti - days) % week]
            alive = self.sim.people.alive.raw
            rows = rows[alive[p1[rows]] & alive[p2[rows]]]
            self.edges.update(p1=starsim.uids(p1[rows]), p2=starsim.uids(p2[rows]), beta=hours[rows])

    agents, ages = starsim.People(len(people)), ages_of(people)
    if not np.isnan(ages).any():
        agents.age.default = lambda count: np.resize(ages, count)
    settings = network.groupby("setting", observed=True).indices
    return {
        "people": agents,
        "networks": [Daily(str(name), rows) for name, rows in settings.items()],
        "start": f"{dates.min():%Y-%m-%d}",
        "dt": starsim.days(1),
    }


def _at_centres(stays: Stays, columns: dict[str, Any]) -> gpd.GeoDataFrame:
    centres = gpd.points_from_xy(stays.tiles["lng"], stays.tiles["lat"], crs=DEGREES)
    return gpd.GeoDataFrame(columns, geometry=centres[stays.tile])


def _library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"{name} cannot be imported ({error}). Install it: pip install {name}") from None
