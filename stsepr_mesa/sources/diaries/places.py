"""Where a survey's trips end and its people live, from coordinates or zones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import note
from stsepr_mesa.data.coordinates import has_shapes, is_off_the_globe, read_positions
from stsepr_mesa.data.layers import read_zones
from stsepr_mesa.data.survey import PURPOSES
from stsepr_mesa.data.tables import Table, source_name
from stsepr_mesa.data.values import is_missing, unpadded
from stsepr_mesa.sources.columns import missing
from stsepr_mesa.sources.geography import check_axes
from stsepr_mesa.sources.settings import SourceSettings

AXES = ["lat", "lng"]


def zone_centres(settings: SourceSettings) -> pd.DataFrame | None:
    """`lat` and `lng` by zone. A zone that bends around its centre has a point inside it instead."""
    if settings.zones is None:
        return None
    zones = read_zones(settings.zones, settings.encoding)
    shapes = zones.geometry.to_numpy()
    points = shapely.centroid(shapes)
    points = np.where(shapely.intersects(shapes, points), points, shapely.point_on_surface(shapes))
    centres = pd.DataFrame({"lat": shapely.get_y(points), "lng": shapely.get_x(points)})
    if "places" not in settings.trust:
        check_axes(centres, settings, source_name(settings.zones))
    return centres.set_axis(unpadded(zones.index.to_series()))


def read_places(
    table: Table, side: str, centres: pd.DataFrame | None, settings: SourceSettings, is_main: bool = False
) -> pd.DataFrame:
    """The `lat`, `lng`, `zone_lat` and `zone_lng` of a `side` such as "home_", under that prefix.

    A table's points, if it has any, are its main places.
    """
    places = _coordinates(table, side, settings, is_main)
    by_zone = _by_zone(table, f"{side}zone", centres, places["lat"].isna())
    return places.join(by_zone.add_prefix("zone_")).add_prefix(side)


def find_homes(days: pd.DataFrame, trips: pd.DataFrame) -> pd.DataFrame:
    """For each day, the best that its household gives: a home, the end of a trip home, or a first origin."""
    is_home = trips["purpose"] == PURPOSES.index("home")
    returns = trips[is_home].set_index("person")
    firsts = trips[~trips["person"].duplicated() & ~is_home].set_index("person")
    homes = pd.DataFrame(np.nan, days.index, AXES)
    for rows, side in (
        (days, "home_"),
        (returns, ""),
        (days, "home_zone_"),
        (returns, "zone_"),
        (firsts, "origin_"),
        (firsts, "origin_zone_"),
    ):
        known = _pair(rows, side).dropna()
        known = known.assign(dwelling=days["dwelling"].to_numpy()[known.index])
        votes = known.groupby(["dwelling", *AXES])["lat"].transform("size").to_numpy()
        commonest = known.iloc[np.argsort(-votes, kind="stable")].drop_duplicates("dwelling")
        homes = homes.fillna(commonest.set_index("dwelling").reindex(days["dwelling"]).set_axis(days.index))
    return homes


def find_destinations(trips: pd.DataFrame, homes: pd.DataFrame) -> pd.DataFrame:
    """A trip without coordinates ends at home if it leads there, else in its zone or at the next's origin."""
    home = homes.iloc[trips["person"]].set_axis(trips.index).where(trips["purpose"] == PURPOSES.index("home"))
    following = _pair(trips, "origin_").groupby(trips["person"]).shift(-1)
    return trips[AXES].fillna(home).fillna(_pair(trips, "zone_")).fillna(following)


def _pair(rows: pd.DataFrame, side: str) -> pd.DataFrame:
    return rows[[side + axis for axis in AXES]].set_axis(AXES, axis="columns")


def _coordinates(table: Table, side: str, settings: SourceSettings, is_main: bool) -> pd.DataFrame:
    named = {axis: table.chosen[side + axis] for axis in AXES if side + axis in table.chosen}
    if len(named) == 1:
        absent = "lng" if "lat" in named else "lat"
        raise missing(table, side + absent, f"the coordinate that goes with {next(iter(named.values()))!r}")
    if not named and not (is_main and (has_shapes(table) or table.find("geometry"))):
        return pd.DataFrame(np.nan, table.frame.index, AXES)
    places = read_positions(replace(table, chosen=named))
    # Such as (0, 0) and (-9, -9) are codes for no answer.
    coded = (places["lat"] == places["lng"]) & (places["lat"] % 1 == 0)
    places = places.mask(coded | is_off_the_globe(places) | places.isna().any(axis=1))
    if "places" not in settings.trust and len(known := places.dropna()):
        check_axes(known, settings, table.name)
    return places


def _by_zone(table: Table, role: str, centres: pd.DataFrame | None, needed: pd.Series) -> pd.DataFrame:
    if centres is None or role not in table.chosen or not needed.any():
        return pd.DataFrame(np.nan, table.frame.index, AXES)
    zones = unpadded(table.ids(table.chosen[role]))
    named = zones[~is_missing(zones)]
    unlisted = named[~named.isin(centres.index)]
    if len(unlisted) * 2 > len(named):
        raise table.error(
            unlisted.index[0],
            f"the zone {unlisted.iloc[0]!r} is not in zones, nor are most others. "
            f"Those are called such as {centres.index[0]!r}.",
        )
    if len(unplaced := unlisted[needed]):
        note(
            f"{table.name}: {len(unplaced):,} of the rows have no coordinates, and a {table.chosen[role]!r} "
            f"that is not in zones (first at {table.row_name(unplaced.index[0])})."
        )
    return centres.reindex(zones).set_axis(zones.index)
